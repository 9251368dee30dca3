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
from leaderboard.common.params import flat_params
from leaderboard.runs.access import holds, may_read_file, why_fixed
from leaderboard.runs.selectors import get_run, outcome, same_file_as


def run(request: HttpRequest, run_id: int) -> HttpResponse:
    viewer, current = request.user, get_run(request.user, run_id)
    dataset, version = current.dataset, request.GET.get("version")
    key = get_key(dataset, version) if version else None
    found, may_change = outcome(viewer, current, key), holds(viewer, current)
    context = {
        "run": current,
        "dataset": dataset,
        **found._asdict(),
        "status": found.status,
        **column_choice("run", found.progress.errors, current.columns),
        "may_change": may_change,
        "why_fixed": may_change and why_fixed(viewer, current),
        "may_read_file": may_read_file(viewer, current),
        "may_disqualify": dataset.task.is_campaign and access.organises(viewer, dataset.task),
        "params": sorted(flat_params(current.params).items()),
        "same_file_as": same_file_as(current, viewer),
    }
    if not found.scoring:
        return render(request, "boards/run.html", context)
    scope = Scope.of(dataset, request.GET.get("threshold"), key, viewer)
    [entry] = named_entries(scope, [current.id], 1)
    context["means"] = present(request, means_table(scope, entry))
    if context["may_read_file"]:
        reading = describe_reading(current.stored_ranks.get(judgments=scope.key.judgments).reading)
        context["reading"] = reading | ({"queries": None} if scope.means_only else {})
    if not scope.means_only:
        context |= {
            "depth": entry.depth,
            "queries": present(request, run_queries_table(scope, entry), "query", main=True),
        }
    return page_of("run", scope, **context).response(request)
