"""Pages that change runs."""

from django.contrib import messages
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST

from leaderboard.catalog import access
from leaderboard.catalog.selectors import get_dataset
from leaderboard.catalog.services import ConflictError
from leaderboard.column_choice import ColumnsForm
from leaderboard.forms import upload_page, uploaded
from leaderboard.jobs.models import Status
from leaderboard.runs import services
from leaderboard.runs.forms import RenameForm, UploadRunsForm
from leaderboard.runs.models import Run
from leaderboard.runs.selectors import get_run, run_progress, shown_scoring


def upload_runs(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    current = get_dataset(request.user, task, dataset)
    user = access.signed_in(request.user)
    form = UploadRunsForm(request.POST, request.FILES) if request.method == "POST" else UploadRunsForm()
    if form.is_valid():
        try:
            runs = services.add_runs(user, current, form.cleaned_data["uploads"])
        except ConflictError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, f"Uploaded {len(runs)} run{pluralize(runs)}.")
            return uploaded(request, current.get_absolute_url())
    return upload_page(request, "runs/upload.html", form, dataset=current, tab="upload")


def _require_owner(request: HttpRequest, run: Run, action: str) -> None:
    allowed = access.may_change(request.user, run.dataset.task, run.owner_id)
    access.require(request.user, allowed, f"Only its owner and the task's organisers can {action}.")


def rename_run(request: HttpRequest, run_id: int) -> HttpResponse:
    run = get_run(request.user, run_id)
    _require_owner(request, run, "rename a run")
    form = RenameForm(request.POST if request.method == "POST" else None, initial={"system": run.system.name})
    if form.is_valid():
        services.rename_run(run, form.cleaned_data["system"])
        return redirect(run)
    return render(request, "runs/rename.html", {"form": form, "run": run})


@require_POST
def retry_run(request: HttpRequest, run_id: int) -> HttpResponse:
    run = get_run(request.user, run_id)
    _require_owner(request, run, "have a run read again")
    form = ColumnsForm("run", run_progress(run, shown_scoring(run)).errors, run.columns, request.POST)
    if form.is_valid():
        services.retry_run(run, form.columns)
    return redirect(run)


@require_POST
def cancel_run(request: HttpRequest, run_id: int) -> HttpResponse:
    run = get_run(request.user, run_id)
    _require_owner(request, run, "cancel a run")
    services.cancel_run(run)
    return redirect(run)


def delete_run(request: HttpRequest, run_id: int) -> HttpResponse:
    run = get_run(request.user, run_id)
    _require_owner(request, run, "delete a run")
    if request.method == "POST":
        services.delete_run(run)
        messages.success(request, f"Deleted run {run.id} of {run.system.name}.")
        return redirect(run.dataset)
    question, loss = f"Delete run {run.id} of {run.system.name}?", "Its file and its scores are deleted for good."
    return render(request, "confirm_delete.html", {"question": question, "loss": loss, "back": run.get_absolute_url()})


def download_run(request: HttpRequest, run_id: int) -> FileResponse:
    run = get_run(request.user, run_id)
    if not run.scorings.filter(status=Status.DONE).exists():  # It may be the wrong file, and a private one.
        _require_owner(request, run, "download a run that has not been scored")
    return run.download()
