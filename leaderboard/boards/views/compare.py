from typing import Any

from django.http import HttpRequest

from leaderboard.boards.charts import comparison_data
from leaderboard.boards.comparison import Comparison
from leaderboard.boards.entries import Entry, scored_entries
from leaderboard.boards.pair_thresholds import PairAtThresholds
from leaderboard.boards.presenting import link, present
from leaderboard.boards.queries import run_list
from leaderboard.boards.scope import Scope
from leaderboard.boards.standings import Standings, distinct_names
from leaderboard.boards.tracking import differing_params
from leaderboard.boards.views.pages import Page, named_entries, page_of, run_numbers, scored_page

MAX_COMPARED = 50
MOST_OFFERED = 60


@scored_page
def compare(request: HttpRequest, scope: Scope) -> Page:
    scope.require_judgments()
    metric = scope.metric(request.GET.get("metric"))
    entries = named_entries(scope, run_numbers(request, "runs"), MAX_COMPARED)
    context: dict[str, Any] = {"metric": metric, "ticked": [entry.run for entry in entries]}

    def pair_url(a: Entry, b: Entry) -> str:
        return link(request, runs=run_list([a, b, *(entry for entry in entries if entry not in (a, b))]))

    if len(entries) < 2 or "choose" in request.GET:
        ranked = [entry for _, entry in Standings(scope, scored_entries(scope), metric).ranked]
        best = ranked[:MOST_OFFERED]
        offered = [entry for entry in entries if entry not in best] + best
        return page_of(
            "choose_runs",
            scope,
            tab="compare",
            not_offered=len(ranked) - len(best),
            choices=list(zip(offered, distinct_names(offered), strict=True)),
            **context,
        )
    comparison = Comparison(scope, entries, metric)
    context |= {
        "pair": present(request, comparison.pair_table()),
        "queries": present(request, comparison.queries_table(), "difference", main=True),
        "matrix": present(request, comparison.matrix_table(pair_url)) if len(entries) > 2 else None,
        "parameters": present(request, differing_params(entries)),
        "findings": [comparison.summary()],
        "comparison": comparison,
        "swap_url": pair_url(entries[1], entries[0]),
        "chart": comparison_data(comparison),
    }
    if len(scope.all_levels) > 1:
        across = PairAtThresholds(scope, entries, metric if metric.is_binary else scope.rules.binary_metrics[0])
        context["thresholds"] = present(request, across.table())
        context["findings"] += across.findings()
    return page_of("compare", scope, **context)
