from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import redirect, render

from leaderboard.boards.activity import activity
from leaderboard.boards.entries import scored_entries
from leaderboard.boards.exports import download_headers
from leaderboard.boards.presenting import present
from leaderboard.boards.readings import column_choice
from leaderboard.boards.scope import Scope
from leaderboard.boards.versions import changed_judgments, system_moves, unjudged_csv
from leaderboard.boards.views.pages import Page, page_of, scored_page
from leaderboard.catalog import access
from leaderboard.catalog.selectors import get_dataset, job_progress, shown_keys
from leaderboard.jobs.models import Status
from leaderboard.runs.scoring import TOP_RESULTS
from metrics import InputError
from metrics.model.notes import refusal


def versions(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    current = get_dataset(request.user, task, dataset)
    if current.shown_key is None:
        return redirect(current.url("dataset"))
    newest, keys = current.versions.latest("version"), list(shown_keys(current).select_related("judgments__uploader"))
    progress, target = job_progress(newest), current.target_key
    stalled = target.errors if target and target.status == Status.FAILED else []
    context = {
        "dataset": current,
        "tab": "versions",
        "keys": [Scope.of(current, key=key, viewer=request.user) for key in reversed(keys)],
        "newest": newest,
        "progress": progress,
        "activity": activity(request.user, current),
        "errors": access.shown_dataset_errors(request.user, current, progress.errors or stalled),
        "may_change": access.may_change_dataset(request.user, current),
        "may_delete": access.may_delete_dataset(request.user, current),
        "most_results": TOP_RESULTS,
        **column_choice("judgments", progress.errors, newest.columns),
    }
    return render(request, "boards/versions.html", context)


@scored_page
def changes(request: HttpRequest, scope: Scope) -> Page:
    scope.require_judgments()
    key = shown_keys(scope.dataset).filter(judgments__version__lt=scope.key.judgments.version).last()
    context: dict[str, Any] = {
        "notes": access.shown_dataset_notes(request.user, scope.dataset, scope.key.judgments.notes)
    }
    if key:
        shared = [metric for metric in scope.rules.stored_metrics if metric in key.rules.stored_metrics]
        metric = scope.metric(request.GET.get("metric"), shared)
        try:
            before = Scope.of(scope.dataset, scope.parameter, key, request.user)
            tau, moves = system_moves(before, scope, metric)
        except InputError:  # The earlier version's grid lacks this threshold.
            before, tau, moves = Scope.of(scope.dataset, key=key, viewer=request.user), None, None
        counts, table = changed_judgments(before, scope)
        context |= {
            "moves": moves and present(request, moves, "rank_after", main=True),
            "changes": present(request, table),
            "before": before,
            "counts": counts,
            "tau": tau,
            "metric": metric,
            "metrics": shared,
        }
    return page_of("changes", scope, tab="versions", **context)


@scored_page
def judge_next(request: HttpRequest, scope: Scope) -> HttpResponseBase:
    scope.require_judgments()
    depth = request.GET.get("k", "10")
    if not depth.isdecimal() or not 1 <= int(depth[:9]) <= TOP_RESULTS:
        raise refusal("failure", reason=f"k must be a whole number from 1 to {TOP_RESULTS}.")
    lines = unjudged_csv(scope, scored_entries(scope, all_runs=True), int(depth))
    return StreamingHttpResponse(lines, headers=download_headers(scope.subject, "judge-next", "csv"))
