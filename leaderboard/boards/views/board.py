from django.http import HttpRequest, HttpResponse

from leaderboard.boards.entries import activity, scored_entries
from leaderboard.boards.presenting import link, present
from leaderboard.boards.scope import Scope
from leaderboard.boards.standings import Standings, matching
from leaderboard.boards.views.pages import named_entries, respond, run_numbers, scored_page


@scored_page
def board(request: HttpRequest, scope: Scope) -> HttpResponse:
    all_runs, search = request.GET.get("rows") == "all", request.GET.get("q", "")
    # Before the scores: a run that ends between the two reads is then fetched by one more poll, and never missed.
    current = activity(request.user, scope.dataset) if scope.is_current else None
    entries = scored_entries(scope, all_runs=all_runs)
    names = {metric.name: metric for metric in scope.rules.metrics}
    metric = names.get(request.GET.get("sort", "")) or names.get(request.GET.get("by", "")) or scope.rules.primary
    baseline = next(iter(named_entries(scope, run_numbers(request, "baseline"), 1)), None)
    table = Standings(scope, entries, metric).table(baseline, link(request, baseline=""))
    # Sorting by name or date keeps the ranks that are on show.
    keep = {"by": None if metric == scope.rules.primary else metric.name}
    return respond(
        request,
        "board",
        scope,
        table=present(request, matching(table, entries, search), metric.name, main=True, keep=keep),
        metric=metric,
        baseline=baseline,
        entry_count=len(entries),
        all_runs=all_runs,
        search=search,
        activity=current,
    )
