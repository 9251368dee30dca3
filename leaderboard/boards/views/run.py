from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from leaderboard.boards.presenting import present
from leaderboard.boards.queries import run_queries_table
from leaderboard.boards.readings import column_choice, describe_reading
from leaderboard.boards.scope import Scope
from leaderboard.boards.threshold_tables import means_table
from leaderboard.boards.views.pages import named_entries, page_of
from leaderboard.catalog import access
from leaderboard.catalog.selectors import get_key
from leaderboard.jobs.models import Status
from leaderboard.params import flat_params
from leaderboard.runs.selectors import get_run, run_progress, same_file_as, shown_scoring


def run(request: HttpRequest, run_id: int) -> HttpResponse:
    current = get_run(request.user, run_id)
    dataset, version = current.dataset, request.GET.get("version")
    key = get_key(dataset, version) if version else None
    scoring = shown_scoring(current, key)
    progress = run_progress(current, scoring)
    context = {
        "run": current,
        "dataset": dataset,
        "progress": progress,
        **column_choice("run", progress.errors, current.columns),
        "errors": access.shown_errors(request.user, dataset.task, current.owner_id, progress.errors),
        "notes": access.shown_notes(request.user, dataset.task, progress.notes),
        "may_change": access.may_change(request.user, dataset.task, current.owner_id),
        "params": sorted(flat_params(current.params).items()),
        "same_file_as": same_file_as(current),
    }
    if not scoring or scoring.status != Status.DONE:
        return render(request, "boards/run.html", context)
    scope = Scope.of(dataset, request.GET.get("threshold"), key)
    [entry] = named_entries(scope, [current.id], 1)
    return page_of(
        "run",
        scope,
        **context,
        depth=entry.depth,
        reading=describe_reading(current.stored_ranks.get(judgments=scope.key.judgments).reading),
        means=present(request, means_table(scope, entry)),
        queries=present(request, run_queries_table(scope, entry), "query", main=True),
    ).response(request)
