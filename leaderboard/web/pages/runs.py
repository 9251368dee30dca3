"""A run's page, and the pages that upload, fuse and change runs."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.http import require_POST

from leaderboard.accounts.access import policy
from leaderboard.accounts.access.permission import signed_in
from leaderboard.boards.choices import DEFAULT_CHOICES, BoardChoices
from leaderboard.boards.leaderboard import BoardOptions, matching_runs
from leaderboard.boards.runs import read_run, read_submission_report, run_reports
from leaderboard.campaigns.reads.phases import still_published
from leaderboard.catalog.models import Dataset
from leaderboard.catalog.reads.find import get_dataset, get_task
from leaderboard.common.downloads import send
from leaderboard.common.errors import ConflictError
from leaderboard.common.wording import listing
from leaderboard.runs.jobs.expiry import KEPT_FAILURES
from leaderboard.runs.jobs.fusing import MAX_PARENTS
from leaderboard.runs.reads.find import (
    changeable,
    get_run,
    get_submission,
    run_download,
    runs_to_change,
    same_files,
    sealed_runs,
    ticked_runs,
)
from leaderboard.runs.reads.upload_checks import upload_terms
from leaderboard.runs.services import changes, fusion, uploads
from leaderboard.runs.shared.details import run_snapshot
from leaderboard.web.forms.base import form_id, ticked_ids
from leaderboard.web.forms.datasets import chosen_columns
from leaderboard.web.forms.runs import FusionForm, ReplaceFileForm, RunForm, SubmissionForm, UploadRunsForm
from leaderboard.web.rendering import (
    confirm_deletion,
    confirmation_page,
    render_page,
    render_report,
    upload_page,
    whole_page_redirect,
)

LISTED_RUNS = 100


def run(request: HttpRequest, run_id: int) -> HttpResponseBase:
    viewer, current = request.user, get_run(request.user, run_id)
    report = read_run(viewer, current, BoardChoices.parse(request.GET))
    is_theirs = policy.manage_upload(viewer, current)
    offered = {
        "edit_run": is_theirs,
        "disqualify": current.task.is_campaign and policy.organise(viewer, current.task),
        "delete_run": is_theirs and not report.locked_because,
        "replace_file": report.can_replace,
        "use_run_anyway": report.can_use_anyway,
    }
    links = {name: reverse(name, args=[run_id]) for name, is_offered in offered.items() if is_offered}
    if report.run.progress.errors and not report.can_replace and is_theirs:
        links["upload_runs"] = current.dataset.url("upload_runs")
    context = {
        "links": links,
        "kept_failures": KEPT_FAILURES,
        "published": still_published(viewer, current) if current.disqualified else [],
    }
    return render_report(request, "boards/run.html", report, run=report.run, dataset=current.dataset, **context)


def download_run(request: HttpRequest, run_id: int) -> HttpResponseBase:
    return send(run_download(request.user, get_run(request.user, run_id)))


def upload_runs(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    current = get_dataset(request.user, task, dataset)
    terms, form = upload_terms(request.user, current.task, current), UploadRunsForm(request, current.task)
    if form.is_valid():
        with form.showing_refusals():
            runs = uploads.add_runs(request.user, current, form.cleaned_data["uploads"], form_id(request))
            # No file has been read yet, and this stays on the page while some of them fail.
            messages.info(request, f"Received {len(runs):,} file{pluralize(runs)} to check and score.")
            if numbered := [run.system.name for run in runs if run.taken_name]:
                messages.warning(
                    request,
                    f"You already have a system here that is named like the file, so this has a row of its own: "
                    f"{listing(numbered)}. If it is a new run of that system, open it and say so.",
                )
            same = same_files(request.user, runs)
            if again := [f"{run.file_name} (run {same[run.id][0]})" for run in runs if same[run.id]]:
                messages.warning(request, f"Identical to a file that was uploaded before: {', '.join(again[:10])}.")
            is_sealed = sealed_runs(request.user, [current]).filter(id=runs[0].id).exists()
            return whole_page_redirect(request, current.task.url("team") if is_sealed else current.get_absolute_url())
    return upload_page(request, "runs/upload.html", form, dataset=current, task=current.task, tab="upload", terms=terms)


def replace_file(request: HttpRequest, run_id: int) -> HttpResponse:
    current, form = get_run(signed_in(request.user), run_id), ReplaceFileForm(request)
    policy.manage_upload.require(request.user, current, "replace a run's file")
    if form.is_valid():
        with form.showing_refusals():
            uploads.replace_file(request.user, current, form.cleaned_data["file"], form_id(request))
            return whole_page_redirect(request, current.get_absolute_url())
    context = {
        "report": read_run(request.user, current, DEFAULT_CHOICES),
        "terms": upload_terms(request.user, current.task, current.dataset),
    }
    return upload_page(request, "runs/replace.html", form, dataset=current.dataset, task=current.task, **context)


def submit(request: HttpRequest, task: str) -> HttpResponse:
    current = get_task(request.user, task)
    terms = upload_terms(request.user, current)
    form = SubmissionForm(request, terms.open_phases)
    if form.is_valid():
        with form.showing_refusals():
            sent = uploads.submit_archive(request.user, current, **form.cleaned_data, request_id=form_id(request))
            return whole_page_redirect(request, sent.get_absolute_url())
    return upload_page(request, "runs/submit.html", form, task=current, tab="submit", terms=terms)


def submission(request: HttpRequest, submission_id: int) -> HttpResponse:
    report = read_submission_report(request.user, get_submission(request.user, submission_id))
    return render_page(request, "runs/submission.html", {"task": report.task, "submission": report})


def edit_run(request: HttpRequest, run_id: int) -> HttpResponse:
    current = get_run(signed_in(request.user), run_id)
    policy.manage_upload.require(request.user, current, "edit a run")
    form = RunForm(request, run_snapshot(current))
    if form.is_valid():
        with form.showing_refusals():
            answers = {"rename": form.cleaned_data["rename"], "use_anyway": form.confirmed}
            for warning in changes.edit_run(request.user, current, form.values, form.seen, **answers):
                messages.warning(request, warning)
            return redirect(current)
    context = {"form": form, "run_id": run_id, "dataset": current.dataset}
    return render_page(request, "runs/edit.html", context, status=form.status_code)


def organise_runs(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    viewer, sent = signed_in(request.user), request.POST or request.GET
    current, ids, error = get_dataset(viewer, task, dataset), ticked_ids(sent, "runs"), ""
    if request.method == "GET" and "matching" in sent:
        ids = matching_runs(viewer, current, BoardChoices.parse(sent), BoardOptions.parse(sent))
    back, action, counted = _way_back(current, sent.get("back", "")), request.POST.get("action"), _runs(len(set(ids)))
    if action == "delete" and "confirmed" not in sent:
        listed = listing(f"{run.system} (run {run.id})" for run in runs_to_change(viewer, current, ids))
        loss = f"{listed}: the files and scores are deleted for good."
        loss += " That gives nothing back to a quota." if current.task.schedule else ""
        again = [("action", action), ("confirmed", 1), ("back", back), ("runs", ",".join(map(str, ids)))]
        return confirmation_page(request, current.task, f"Delete {counted}?", loss, "Delete", back, again)
    if action == "delete":
        changes.delete_runs(viewer, current, ids)
        messages.success(request, f"Deleted {counted}.")
        return redirect(_without_runs(current, back, ids))
    if request.method == "POST":
        try:
            changes.act_on_runs(viewer, current, ids, action or "")
        except ConflictError as conflict:
            error = str(conflict)
        else:
            still_visible = "An archived run stays visible under Archived, to all who can see this board."
            messages.success(
                request, f"Changed {counted}. {still_visible}" if action == "archive" else f"Changed {counted}."
            )
            return redirect(back)
    ticked = ticked_runs(viewer, current, ids)
    own = changeable(viewer, ticked)
    context: dict[str, object] = {
        "runs": run_reports(viewer, own[:LISTED_RUNS]),
        "others": len(ticked) - len(own),
        "error": error,
        "back": back,
    }
    context |= {"ids": [run.id for run in own], "unlisted": len(own[LISTED_RUNS:])}
    context["offers_baselines"] = policy.organise(viewer, current.task)
    return render_page(request, "runs/organise.html", {"dataset": current, **context})


def _runs(count: int) -> str:
    return f"{count:,} run{pluralize(count)}"


def _way_back(dataset: Dataset, url: str) -> str:
    """The view of the dataset in which the rows were ticked."""
    return url if url.startswith(dataset.get_absolute_url()) and url.isprintable() else dataset.get_absolute_url()


def _without_runs(dataset: Dataset, url: str, deleted: list[int]) -> str:
    """That view may rest on a run that is now gone: as its baseline, or as a system's last."""
    path, _, text = url.partition("?")
    query = QueryDict(text, mutable=True)
    if set(ticked_ids(query, "baseline")) & set(deleted):
        del query["baseline"]
    if query.pop("system", None):
        path = dataset.get_absolute_url()
    return f"{path}?{query.urlencode(safe='@,')}".removesuffix("?")


@require_POST
def use_run_anyway(request: HttpRequest, run_id: int) -> HttpResponse:
    current = get_run(signed_in(request.user), run_id)
    changes.use_run_anyway(request.user, current)
    return redirect(current)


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
    loss += " That gives nothing back to the quota." if current.charge_id else ""
    return confirm_deletion(request, current.task, what, loss, current.get_absolute_url())


def fuse_runs(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    viewer = signed_in(request.user)
    current = get_dataset(viewer, task, dataset)
    terms = upload_terms(viewer, current.task, current)
    ids = list(dict.fromkeys(ticked_ids(request.POST or request.GET, "runs")))
    ticked = ticked_runs(viewer, current, ids) if len(ids) <= MAX_PARENTS else []
    usable = [run for run in ticked if policy.download_run(viewer, run) and run.was_on_a_board]
    # What is sent is fused whole or not at all, so only the first showing leaves runs out.
    form = FusionForm(
        request, ids[: MAX_PARENTS + 1] if request.method == "POST" else [run.id for run in usable], usable
    )
    if form.is_valid():
        with form.showing_refusals():
            return redirect(fusion.fuse_runs(viewer, current, ids, **form.choices, request_id=form_id(request)))
    context = {"form": form, "terms": terms, "left_out": len(ids) - len(usable), "most": MAX_PARENTS}
    context |= {"dataset": current, "task": current.task, "is_too_many": len(ids) > MAX_PARENTS}
    return render_page(request, "runs/fuse.html", context, status=form.status_code)
