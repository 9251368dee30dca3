from django.http import HttpRequest, HttpResponse

from leaderboard.boards.entries import activity, scored_entries
from leaderboard.boards.presenting import present
from leaderboard.boards.scope import Scope
from leaderboard.boards.standings import Standings, matching
from leaderboard.boards.views.pages import render_scored, scored_page


@scored_page
def board(request: HttpRequest, scope: Scope) -> HttpResponse:
    all_runs, search, sort = request.GET.get("rows") == "all", request.GET.get("q", ""), request.GET.get("sort")
    # Before the scores: a run that ends between the two reads is then fetched by one more poll, and never missed.
    current = activity(request.user, scope.dataset)
    entries = scored_entries(scope, all_runs=all_runs)
    names = {metric.name: metric for metric in scope.rules.metrics}
    metric = names.get(sort or "") or names.get(request.GET.get("by", "")) or scope.rules.primary
    rows = matching(Standings(scope, entries, metric).table(), entries, search)
    # Sorting by name or date keeps the ranks that are on show.
    table = present(request, rows, metric.name, keep={"by": None if metric == scope.rules.primary else metric.name})
    return render_scored(
        request,
        "board",
        scope,
        table=table,
        metric=metric,
        entry_count=len(entries),
        all_runs=all_runs,
        search=search,
        activity=current,
    )
