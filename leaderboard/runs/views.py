"""Pages that change runs."""

from django.contrib import messages
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST

from leaderboard.catalog import access
from leaderboard.catalog.receipts import ConflictError
from leaderboard.catalog.selectors import get_dataset
from leaderboard.column_choice import ColumnsForm
from leaderboard.forms import upload_page, uploaded
from leaderboard.jobs.models import Status
from leaderboard.runs import services
from leaderboard.runs.details import DetailsForm
from leaderboard.runs.forms import UploadRunsForm
from leaderboard.runs.models import Run
from leaderboard.runs.selectors import details_of, get_run, run_progress, runs_to_change, same_file_as, shown_scoring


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
            if again := [f"{run.file_name} (run {same[0]})" for run in runs if (same := same_file_as(run))]:
                messages.warning(request, f"Identical to a file that was uploaded before: {', '.join(again[:10])}.")
            return uploaded(request, current.get_absolute_url())
    return upload_page(request, "runs/upload.html", form, dataset=current, tab="upload")


def _require_owner(request: HttpRequest, run: Run, action: str) -> None:
    access.require_run_owner(request.user, run.dataset.task, run.owner_id, action)


def edit_run(request: HttpRequest, run_id: int) -> HttpResponse:
    run = get_run(request.user, run_id)
    _require_owner(request, run, "edit a run")
    form = DetailsForm(request.POST if request.method == "POST" else None, initial=details_of(run))
    if form.is_valid():
        # A field that was not sent stays, though a browser sends nothing for an unticked box.
        sent = {*request.POST, *(["dirty"] if "commit" in request.POST else [])}
        services.edit_run(run, {name: value for name, value in form.cleaned_data.items() if name in sent})
        return redirect(run)
    return render(request, "runs/edit.html", {"form": form, "run": run})


def organise_runs(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    current = get_dataset(request.user, task, dataset)
    ids = [int(text) for text in (request.POST or request.GET).getlist("runs") if text.isdecimal() and len(text) < 19]
    runs, error = runs_to_change(access.signed_in(request.user), current, ids), None
    if request.method == "POST":
        try:
            services.act_on_runs(current, runs, request.POST.get("action", ""))
        except ConflictError as conflict:
            error = str(conflict)
        else:
            messages.success(request, f"Changed {len(runs)} run{pluralize(runs)}.")
            return redirect(current)
    return render(request, "runs/organise.html", {"dataset": current, "runs": runs, "error": error})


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
