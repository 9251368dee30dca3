from typing import Any

from django.http import HttpRequest

from leaderboard.boards import tracking
from leaderboard.boards.activity import activity
from leaderboard.boards.entries import Entry, one_per_system, scored_entries
from leaderboard.boards.filters import Filters, only_rows
from leaderboard.boards.presenting import link, present
from leaderboard.boards.scope import Scope
from leaderboard.boards.standings import Standings
from leaderboard.boards.views.pages import Page, named_entries, page_of, run_numbers, scored_page
from metrics.measures.names import parse_metrics

MOST_COLUMNS = 30
TRACKING_PARAMETERS = ("metrics", "col", "where", "tag", "owner", "since", "until", "group", "x")


@scored_page
def board(request: HttpRequest, scope: Scope) -> Page:
    query = request.GET
    rows, group, filters = query.get("rows", ""), query.get("group"), Filters.of(query)
    # Before the scores: a run that ends between the two reads is then fetched by one more poll, and never missed.
    current = activity(request.user, scope.dataset) if scope.is_current else None
    every_run = scored_entries(scope, all_runs=True, archived=rows == "archived")
    entries = every_run if rows in ("all", "archived") or group else one_per_system(every_run)
    shown = filters.keep(entries)
    names = {metric.name: metric for metric in scope.rules.metrics}
    metric = names.get(query.get("sort", "")) or names.get(query.get("by", "")) or scope.rules.primary
    baseline = next(iter(named_entries(scope, run_numbers(request, "baseline"), 1)), None)
    wanted = parse_metrics([metric.name, *query.getlist("metrics", list(names))])
    metrics = [each for each in scope.grouped_metrics if each in wanted]
    if group:
        table = tracking.grouped_table(scope, shown, group, metrics)
    else:
        standings, columns = Standings(scope, entries, metric), list(dict.fromkeys(query.getlist("col")))[:MOST_COLUMNS]
        extra = tracking.extra_columns([entry for _, entry in standings.ranked], columns)
        table = only_rows(
            standings.table(baseline, "" if scope.means_only else link(request, baseline=""), extra, metrics), shown
        )
    table.notes.extend(filters.describe())
    # Sorting by name or date keeps the ranks that are on show.
    keep = {"by": None if metric == scope.rules.primary else metric.name}
    context: dict[str, Any] = {"table": present(request, table, metric.name, main=True, keep=keep)}
    if x := query.get("x"):
        front, context["chart"] = tracking.trade_off(scope, shown, metric, x, higher=query.get("better") == "higher")
        context["pareto"] = present(request, front)
    return page_of(
        "board",
        scope,
        **context,
        metric=metric,
        baseline=None if group else baseline,
        marked_baselines=[
            entry for entry in entries if entry.is_baseline and entry != baseline and not scope.means_only
        ][:5],
        entry_count=len(entries),
        earlier_runs=len(filters.keep(every_run)) - len(shown),
        unknown_params=filters.unknown_params(every_run),
        metrics=metrics,
        rows=rows,
        group=group,
        choices=_choices(request, every_run),
        activity=current,
    )


def _choices(request: HttpRequest, entries: list[Entry]) -> dict[str, Any]:
    query = request.GET
    return {
        "in_use": any(any(query.getlist(name)) for name in TRACKING_PARAMETERS),
        "params": tracking.param_names(entries),
        "numeric": tracking.param_names(entries, numeric=True),
        "tags": sorted({tag for entry in entries for tag in entry.tags}),
        "owners": sorted({entry.owner for entry in entries}),
        "columns": query.getlist("col"),
        "conditions": [*filter(None, query.getlist("where")), ""],
        "by_system": tracking.BY_SYSTEM,
    }
