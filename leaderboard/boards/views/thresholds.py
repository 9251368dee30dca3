from dataclasses import replace
from typing import Any

from django.http import HttpRequest

from leaderboard.boards import threshold_tables as tables
from leaderboard.boards import verdicts
from leaderboard.boards.charts import movement_data
from leaderboard.boards.entries import scored_entries
from leaderboard.boards.presenting import present
from leaderboard.boards.scope import Level, Scope
from leaderboard.boards.thresholds import Movement
from leaderboard.boards.views.pages import Page, page_of, run_numbers, scored_page
from leaderboard.runs.measuring import CUT_DEPTHS
from metrics.model.conventions import check_choice, parse_threshold
from metrics.model.notes import refusal

ALL_HIGHLIGHTED_UP_TO = 7


@scored_page
def thresholds(request: HttpRequest, scope: Scope) -> Page:
    metric, entries = scope.metric(request.GET.get("metric"), scope.rules.binary_metrics), scored_entries(scope)
    context: dict[str, Any] = {"metric": metric, "entry_count": len(entries)}
    if len(scope.all_levels) > 1 and len(entries) > 1:
        depth = request.GET.get("depth") if metric.k is None and not scope.means_only else None
        cut = int(check_choice("depth", depth, tuple(map(str, CUT_DEPTHS)))) if depth else 0
        context |= _lab(request, Movement(scope, entries, metric, cut))
    elif len(entries) == 1:
        context |= {"only": entries[0], "means": present(request, tables.means_table(scope, entries[0]))}
    judgments = None if scope.means_only else present(request, tables.judgments_table(scope))
    return page_of("thresholds", scope, **context, judgments=judgments)


def movement_context(request: HttpRequest, movement: Movement) -> dict[str, Any]:
    """What a dataset's lab and a task's have in common."""
    entries, highlighted = movement.entries, _highlighted(request, movement)
    table = present(request, tables.movement_table(movement), f"score-{movement.levels[0].parameter}", main=True)
    on_page = {row.key for row in table.page}
    headline, verdict = verdicts.headline(movement), verdicts.verdict(movement)
    return {
        "table": table,
        "agreement": present(request, tables.agreement_table(movement)),
        "movement": movement,
        "headline": headline,
        "verdict": verdict,
        "findings": [headline, *verdict],
        "chart": movement_data(movement, highlighted),
        "highlighted": [entries[at].run for at in highlighted],
        "highlighted_elsewhere": [entries[at].run for at in highlighted if entries[at].run not in on_page],
    }


def _lab(request: HttpRequest, movement: Movement) -> dict[str, Any]:
    scope, entries, levels = movement.scope, movement.entries, movement.levels
    pair = _level(scope, request.GET.get("a"), levels[0]), _level(scope, request.GET.get("b"), levels[-1])
    if pair[0] == pair[1]:
        pair = pair[0], levels[0] if pair[0].position else levels[-1]
    winners, head_to_head = tables.head_to_head_tables(scope, entries, pair)
    context: dict[str, Any] = movement_context(request, movement) | {
        "winners": present(request, winners),
        "head_to_head": present(request, head_to_head, head_to_head.columns[2].key),
        "pair": pair,
        "pair_in_use": any(name == "a" or name.startswith(("winners-", "head-to-head-")) for name in request.GET),
    }
    if movement.common_depth and not movement.cut:
        even = replace(movement, cut=movement.common_depth)
        context["depth_warning"] = verdicts.depth_warning(movement)
        context["even_headline"] = verdicts.headline(even)
        context["even_verdict"] = verdicts.verdict(even, movement.notable)
        context["findings"] += [context["depth_warning"], context["even_headline"], *context["even_verdict"]]
    return context


def _level(scope: Scope, threshold: str | None, default: Level) -> Level:
    if not threshold:
        return default
    position = scope.levels.find(parse_threshold(threshold))
    if position is None:
        raise refusal("off_grid", value=threshold, levels=scope.levels.choices)
    return scope.all_levels[position]


def _highlighted(request: HttpRequest, movement: Movement) -> list[int]:
    if "highlight" in request.GET:
        positions = {entry.run: at for at, entry in enumerate(movement.entries)}
        return [positions[run] for run in run_numbers(request, "highlight") if run in positions]
    count = len(movement.entries)
    return list(range(count)) if count <= ALL_HIGHLIGHTED_UP_TO else movement.notable[:ALL_HIGHLIGHTED_UP_TO]
