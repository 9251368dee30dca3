"""A run's page, and the pages that upload and change runs."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.http import require_POST

from leaderboard.accounts.access import policy
from leaderboard.accounts.access.permission import signed_in
from leaderboard.boards.choices import BoardChoices
from leaderboard.boards.reads.runs import read_run, read_submission_report, run_reports
from leaderboard.catalog.selectors import get_dataset, get_task
from leaderboard.common.downloads import send
from leaderboard.common.errors import ConflictError
from leaderboard.runs.details import run_snapshot
from leaderboard.runs.selectors import get_run, get_submission, run_download, runs_to_change, same_files, sealed_runs
from leaderboard.runs.services import changes, uploads
from leaderboard.runs.upload_checks import upload_terms
from leaderboard.web.forms.base import form_id, ticked_ids
from leaderboard.web.forms.columns import chosen_columns
from leaderboard.web.forms.runs import RunForm, SubmissionForm, UploadRunsForm
from leaderboard.web.rendering import after_upload, confirm_deletion, render_report, upload_page


def run(request: HttpRequest, run_id: int) -> HttpResponse:
    viewer, current = request.user, get_run(request.user, run_id)
    report = read_run(viewer, current, BoardChoices.parse(request.GET))
    is_theirs = policy.manage_upload(viewer, current)
    offered = {
        "edit_run": is_theirs,
        "disqualify": current.task.is_campaign and policy.organise(viewer, current.task),
        "delete_run": is_theirs and not report.locked_because,
    }
    links = {name: reverse(name, args=[run_id]) for name, is_offered in offered.items() if is_offered}
    if not report.locked_because:
        links["upload_runs"] = current.dataset.url("upload_runs")
    return render_report(request, "boards/run.html", report, run=report.run, dataset=current.dataset, links=links)


def download_run(request: HttpRequest, run_id: int) -> HttpResponseBase:
    return send(run_download(request.user, get_run(request.user, run_id)))


def upload_runs(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    current = get_dataset(request.user, task, dataset)
    terms, form = upload_terms(request.user, current.task, current), UploadRunsForm(request, current.task)
    if form.is_valid():
        with form.showing_refusals():
            runs = uploads.add_runs(request.user, current, form.cleaned_data["uploads"], form_id(request))
            messages.success(request, f"Uploaded {len(runs)} run{pluralize(runs)}.")
            same = same_files(request.user, runs)
            if again := [f"{run.file_name} (run {same[run.id][0]})" for run in runs if same[run.id]]:
                messages.warning(request, f"Identical to a file that was uploaded before: {', '.join(again[:10])}.")
            is_sealed = sealed_runs(request.user, [current]).filter(id=runs[0].id).exists()
            return after_upload(request, current.task.url("team") if is_sealed else current.get_absolute_url())
    return upload_page(request, "runs/upload.html", form, dataset=current, task=current.task, tab="upload", terms=terms)


def submit(request: HttpRequest, task: str) -> HttpResponse:
    current = get_task(request.user, task)
    terms = upload_terms(request.user, current)
    form = SubmissionForm(request, terms.open_phases)
    if form.is_valid():
        with form.showing_refusals():
            sent = uploads.submit_archive(request.user, current, **form.cleaned_data, request_id=form_id(request))
            return after_upload(request, sent.get_absolute_url())
    return upload_page(request, "runs/submit.html", form, task=current, tab="submit", terms=terms)


def submission(request: HttpRequest, submission_id: int) -> HttpResponse:
    report = read_submission_report(request.user, get_submission(request.user, submission_id))
    return render(request, "runs/submission.html", {"task": report.task, "submission": report})


def edit_run(request: HttpRequest, run_id: int) -> HttpResponse:
    current = get_run(signed_in(request.user), run_id)
    policy.manage_upload.require(request.user, current, "edit a run")
    form = RunForm(request, run_snapshot(current))
    if form.is_valid():
        with form.showing_refusals():
            changes.edit_run(request.user, current, form.values, form.seen)
            return redirect(current)
    context = {"form": form, "run_id": run_id, "dataset": current.dataset}
    return render(request, "runs/edit.html", context, status=form.status_code)


def organise_runs(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    current, ids, error = get_dataset(request.user, task, dataset), ticked_ids(request.POST or request.GET, "runs"), ""
    if request.method == "POST":
        try:
            changes.act_on_runs(request.user, current, ids, request.POST.get("action", ""))
        except ConflictError as conflict:
            error = str(conflict)
        else:
            messages.success(request, f"Changed {len(set(ids))} run{pluralize(set(ids))}.")
            return redirect(current)
    runs = run_reports(request.user, runs_to_change(request.user, current, ids))
    return render(request, "runs/organise.html", {"dataset": current, "runs": runs, "error": error})


@require_POST
def retry_run(request: HttpRequest, run_id: int) -> HttpResponse:
    current = get_run(signed_in(request.user), run_id)
    [report] = run_reports(request.user, [current])
    changes.retry_run(request.user, current, chosen_columns(request, report.progress.retry))
    return redirect(current)


@require_POST
def cancel_run(request: HttpRequest, run_id: int) -> HttpResponse:
    current = get_run(signed_in(request.user), run_id)
    changes.cancel_run(request.user, current)
    return redirect(current)


def delete_run(request: HttpRequest, run_id: int) -> HttpResponse:
    current = get_run(signed_in(request.user), run_id)
    what = f"run {current.id} of {current.system.name}"
    if request.method == "POST":
        changes.delete_run(request.user, current)
        messages.success(request, f"Deleted {what}.")
        return redirect(current.dataset)
    runs_to_change(request.user, current.dataset, [run_id])
    loss = "Its file and its scores are deleted for good."
    loss += " That gives nothing back to the quota." * bool(current.charge_id)
    return confirm_deletion(request, what, loss, current.get_absolute_url())
