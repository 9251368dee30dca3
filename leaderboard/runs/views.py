"""Pages that change runs."""

from typing import Any

from django.contrib import messages
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.utils import timezone
from django.views.decorators.http import require_POST

from leaderboard.accounts.models import User
from leaderboard.catalog import access
from leaderboard.catalog.models import Dataset, Task
from leaderboard.catalog.receipts import ConflictError
from leaderboard.catalog.selectors import get_dataset, get_task, job_progress
from leaderboard.jobs.messages import worded
from leaderboard.runs import services, submissions
from leaderboard.runs.access import is_sealed, may_read_file, require_holder, require_unfixed
from leaderboard.runs.admission import phases_apply, standings
from leaderboard.runs.details import DetailsForm
from leaderboard.runs.entrants import Entrant
from leaderboard.runs.forms import SubmissionForm, UploadRunsForm
from leaderboard.runs.selectors import (
    details_of,
    get_run,
    get_submission,
    outcome,
    run_progress,
    run_to_change,
    runs_to_change,
    same_files,
    shown_scoring,
)
from leaderboard.web.column_choice import ColumnsForm
from leaderboard.web.forms import confirm_deletion, posted, row_ids, sent, upload_page, uploaded


def _phase_context(user: User, task: Task, dataset: Dataset | None = None) -> dict[str, Any]:
    """What an upload form says before a file is chosen."""
    found = standings(user, task, timezone.now(), dataset)
    open_now = [standing for standing in found if standing.is_open][: 1 if dataset else None]
    is_closed = not open_now and phases_apply(user, task)
    is_spent = bool(open_now) and all(standing.shortfall() for standing in open_now)
    return {
        "standings": found if is_closed else open_now,
        "is_closed": is_closed,
        "may_upload": not (is_closed or is_spent),
        "team": Entrant.of(user, task).team,
    }


def upload_runs(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    current = get_dataset(request.user, task, dataset)
    user = access.require_submitter(request.user, current.task)
    form = UploadRunsForm(
        *sent(request), offer_baseline=current.task.is_campaign and access.organises(user, current.task)
    )
    if form.is_valid():
        try:
            runs = services.add_runs(user, current, form.cleaned_data["uploads"])
        except ConflictError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, f"Uploaded {len(runs)} run{pluralize(runs)}.")
            same = same_files(user, current, runs)
            if again := [f"{run.file_name} (run {same[run.id][0]})" for run in runs if same[run.id]]:
                messages.warning(request, f"Identical to a file that was uploaded before: {', '.join(again[:10])}.")
            return uploaded(
                request, current.task.url("team") if is_sealed(user, runs[0]) else current.get_absolute_url()
            )
    context = _phase_context(user, current.task, current)
    return upload_page(request, "runs/upload.html", form, dataset=current, tab="upload", **context)


def submit(request: HttpRequest, task: str) -> HttpResponse:
    current = get_task(request.user, task)
    user = access.require_submitter(request.user, current)
    context = _phase_context(user, current)
    phases = [standing.phase for standing in context["standings"] if standing.is_open]
    form = SubmissionForm(*sent(request), phases=phases)
    if form.is_valid():
        try:
            return uploaded(request, submissions.submit(user, current, **form.cleaned_data).get_absolute_url())
        except ConflictError as error:
            form.add_error(None, str(error))
    datasets = [d for d in current.datasets.all() if not phases or any(phase.covers(d) for phase in phases)]
    return upload_page(request, "runs/submit.html", form, task=current, tab="submit", datasets=datasets, **context)


def submission(request: HttpRequest, submission_id: int) -> HttpResponse:
    current = get_submission(request.user, submission_id)
    progress, outcomes = job_progress(current), [outcome(request.user, run) for run in current.runs.order_by("dataset")]
    context = {
        "task": current.task,
        "submission": current,
        "progress": progress,
        "errors": worded(progress.errors, may_read_judgments=False),
        "notes": worded(progress.notes, may_read_judgments=False),
        "outcomes": outcomes,
        "in_vain": not progress.pending and all(found.errors for found in outcomes),
        "busy": progress.pending or any(found.progress.pending for found in outcomes),
    }
    return render(request, "runs/submission.html", context)


def edit_run(request: HttpRequest, run_id: int) -> HttpResponse:
    run = run_to_change(request.user, run_id, "edit a run")
    form = DetailsForm(posted(request), initial=details_of(run))
    if form.is_valid():
        # A field that was not sent stays, though a browser sends nothing for an unticked box.
        given = {*request.POST, *(["dirty"] if "commit" in request.POST else [])}
        changes = {name: value for name, value in form.cleaned_data.items() if name in given}
        services.edit_run(run, changes, request.user)
        return redirect(run)
    return render(request, "runs/edit.html", {"form": form, "run": run})


def organise_runs(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    current = get_dataset(request.user, task, dataset)
    ids = row_ids(request.POST or request.GET, "runs")
    runs, error = runs_to_change(access.signed_in(request.user), current, ids), None
    if request.method == "POST":
        try:
            services.act_on_runs(current, runs, request.POST.get("action", ""), request.user)
        except ConflictError as conflict:
            error = str(conflict)
        else:
            messages.success(request, f"Changed {len(runs)} run{pluralize(runs)}.")
            return redirect(current)
    return render(request, "runs/organise.html", {"dataset": current, "runs": runs, "error": error})


@require_POST
def retry_run(request: HttpRequest, run_id: int) -> HttpResponse:
    run = run_to_change(request.user, run_id, "have a run read again")
    form = ColumnsForm("run", run_progress(run, shown_scoring(run)).errors, run.columns, request.POST)
    if form.is_valid():
        services.retry_run(run, form.columns, request.user)
    return redirect(run)


@require_POST
def cancel_run(request: HttpRequest, run_id: int) -> HttpResponse:
    run = run_to_change(request.user, run_id, "cancel a run")
    services.cancel_run(run, request.user)
    return redirect(run)


def delete_run(request: HttpRequest, run_id: int) -> HttpResponse:
    run = run_to_change(request.user, run_id, "delete a run")
    require_unfixed(request.user, run)
    if request.method == "POST":
        services.delete_run(run, request.user)
        messages.success(request, f"Deleted run {run.id} of {run.system.name}.")
        return redirect(run.dataset)
    loss = "Its file and its scores are deleted for good."
    loss += " That gives nothing back to the quota." * bool(run.charge_id)
    return confirm_deletion(request, f"run {run.id} of {run.system.name}", loss, run.get_absolute_url())


def download_run(request: HttpRequest, run_id: int) -> FileResponse:
    run = get_run(request.user, run_id)
    if not may_read_file(request.user, run):
        require_holder(request.user, run, "download this run")
    return run.download()
