from django.http import HttpRequest, HttpResponse

from leaderboard.boards.entries import scored_entries
from leaderboard.boards.presenting import present
from leaderboard.boards.scope import Scope
from leaderboard.boards.thresholds import threshold_table
from leaderboard.boards.views.pages import render_scored, scored_page


@scored_page
def thresholds(request: HttpRequest, scope: Scope) -> HttpResponse:
    metric = scope.metric(request.GET.get("metric"), scope.rules.binary_metrics)
    table = threshold_table(scope, scored_entries(scope), metric)
    return render_scored(
        request, "thresholds", scope, metric=metric, table=present(request, table, table.columns[1].key)
    )
