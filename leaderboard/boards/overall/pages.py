"""The reads of a task's or a benchmark's overall board: its ranking, and two of its systems."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from leaderboard.accounts.models import Viewer
from leaderboard.boards.choices import BoardChoices, Parameters
from leaderboard.boards.filters import Filters
from leaderboard.boards.overall import wording
from leaderboard.boards.overall.baseline import BaselineTests, Tested
from leaderboard.boards.overall.board import BEING_RESCORED, Measure, Overall
from leaderboard.boards.overall.pair import Pair
from leaderboard.boards.overall.report import AcrossReport, across
from leaderboard.boards.overall.systems import SystemOption, find_system, system_options
from leaderboard.boards.overall.tables import LICENCE, SIZE, Ranking, detail_columns
from leaderboard.boards.scores.entries import warning_notes
from leaderboard.boards.scores.scope import Level, OpenScope
from leaderboard.catalog.models import Benchmark, Task
from leaderboard.common.errors import InvalidError
from rankboard.metrics.analysis.statistics import known
from rankboard.metrics.measures.names import Metric
from rankboard.metrics.model.arrays import Floats
from rankboard.params import Flat
from rankboard.tables.forest import ForestPlot
from rankboard.tables.table import REPORTED, LazyList, Table

Scores = dict[str, float | None]
MOST_DETAILS = 30
_SIZES = {"1e8": "100 million", "5e8": "500 million", "1e9": "1 billion", "5e9": "5 billion", "1e10": "10 billion"}


@dataclass(frozen=True)
class OverallOptions:
    filters: Filters
    group: str
    metric: str | None
    metric_parameter: str  # The name under which the URL gives `metric`.
    baseline: str
    details: Sequence[str]  # More of the systems' details to show.
    trade_off: str  # The detail that the chart sets the mean against.

    @classmethod
    def parse(cls, parameters: Parameters, metric_parameter: str = "metric") -> "OverallOptions":
        group, metric, baseline, x = (str(parameters.get(n, "")) for n in ("group", metric_parameter, "baseline", "x"))
        details = parameters.getlist("col")[:MOST_DETAILS]
        return cls(Filters.parse(parameters), group, metric, metric_parameter, baseline, details, x or SIZE)


class RankedSystem(NamedTuple):
    rank: int | None  # None for an incomplete system, like its mean and its Borda rank.
    system: str
    system_id: int
    owner: str
    missing: Sequence[str]
    mean: float | None
    borda_rank: int | None
    could_be_best: bool | None  # None where there is no rank interval.
    rank_interval: tuple[int, int] | None
    params: Mapping[str, Flat]
    reported: bool
    warnings: list[str]
    breakdown: Mapping[str, Scores]  # By "scores" (metrics), "groups", "tasks", "datasets" and "reported_scores".
    against_baseline: Mapping[str, Tested]  # By dataset, where there is a test.


@dataclass(frozen=True, kw_only=True)
class MeasuredReport(AcrossReport):
    """What the ranking and the comparison of two systems share."""

    obstacle: str = ""  # Why there is nothing to average.
    is_consistent: bool = True  # False while its datasets are being scored again.
    metric: Measure = None
    metrics: Sequence[Metric] = ()
    has_own_metrics: bool = False  # Whether its tasks differ in their primary metrics.
    level: Level | None = None
    levels: Sequence[Level] = ()
    systems: Sequence[SystemOption] = ()  # Before the filters.


def _measured(whole: Overall, options: OverallOptions) -> tuple[Ranking | None, dict[str, Any]]:
    """Returns the ranking, if there can be one, and the fields of a `MeasuredReport`."""
    board, left_out = whole.narrowed(options.group), wording.left_out(whole)
    if not board.counted or not board.is_consistent:
        usual = "" if whole.is_benchmark else "No dataset counts towards an overall board yet."
        is_explained = whole.on_other_scale or whole.only_reported
        obstacle = BEING_RESCORED if board.counted else " ".join(left_out) if is_explained else usual
        fields = {"obstacle": obstacle, "findings": [obstacle] if obstacle else [], "is_consistent": not board.counted}
        return None, across(whole, options.group) | fields
    measure = board.measure(options.metric, options.metric_parameter)
    is_binary = any((measure or part.settings.primary).follows_threshold for part in board.parts)
    caveats = [*left_out, *wording.about_unused_reports(board, measure)]
    return Ranking(board, measure), across(whole, options.group, caveats) | {
        "subject": wording.subject(board),
        "metric": measure,
        "metrics": board.metrics,
        "has_own_metrics": board.usual_measure is None,
        "level": board.level if is_binary else None,
        "levels": board.levels if is_binary else [],
        "systems": system_options(board.systems),
    }


@dataclass(frozen=True, kw_only=True)
class OverallReport(MeasuredReport):
    table: Table | None = None
    heat_map: Table | None = None  # On a benchmark.
    pareto: Table | None = None
    chart: Mapping[str, Any] | None = None
    tasks: Sequence[Task] = ()
    rows: Sequence[RankedSystem] = ()
    method: str = ""
    top_two: str = ""  # The ids of the best two.
    why_unranked: str = ""  # A notice if a dataset that counts has no scores, or nothing relevant.
    unmet_condition: str = ""
    baseline: SystemOption | None = None
    offers_baseline: bool = False
    conditions: Mapping[str, Sequence[tuple[str, str]]] = field(default_factory=dict)  # To choose from, by a label.
    chosen_conditions: Sequence[str] = ()


def read_overall_board(
    viewer: Viewer, about: Task | Benchmark, choices: BoardChoices, options: OverallOptions
) -> OverallReport:
    return overall_board(Overall.of(viewer, about, choices), options)


def overall_board(whole: Overall, options: OverallOptions) -> OverallReport:
    ranking, shared = _measured(whole, options)
    if not ranking:
        return OverallReport(**shared, tasks=whole.tasks)
    board, measure, filters = ranking.board, ranking.measure, options.filters
    table = ranking.table([*ranking.other_metrics(), *detail_columns(board.rows, options.details)])
    table.notes.extend(filters.describe())
    heat_map, tests = ranking.heat_map() if board.is_benchmark else None, None
    if options.baseline:  # Of the whole board, so that it holds in every group.
        tests = BaselineTests.of(find_system(whole.systems, options.baseline, "baseline"), board, measure)
        shared["systems"] = system_options(whole.systems)
        if heat_map:
            heat_map = tests.marked(heat_map, board.rows)
            table.notes.append(f"The tests against {tests.baseline.name} are in the table of systems by datasets.")
        else:
            table = tests.marked(table, board.rows)
    shown = filters.keep(board.rows)
    shown_ids = {entry.system_id for entry in shown}
    order = [at for at in ranking.order if board.rows[at].system_id in shown_ids]
    pareto, chart = ranking.pareto(shown, options.trade_off) or (None, None)
    best = [at for at in ranking.order[:2] if ranking.averaged.complete[at]]
    pair = Pair(board, measure, *best) if len(best) == 2 and len(board.units) > 1 and not filters else None
    why_unranked, unmet = wording.why_no_mean(board, measure), filters.why_unmet(board.rows)
    findings = [*why_unranked, unmet, *ranking.about_differences, *(tests.notes if tests else ())]
    return OverallReport(
        **shared,
        verdict=pair.verdict if pair else None,
        findings=list(filter(None, findings)),
        warnings=warning_notes(board.rows),
        table=replace(table, order=order).sorted_by_default("mean", is_main=True),
        heat_map=replace(heat_map, order=order) if heat_map else None,
        pareto=pareto,
        chart=chart,
        tasks=whole.tasks,
        rows=_rows(ranking, order, tests),
        method=wording.method(board, measure),
        top_two=",".join(str(board.rows[at].system_id) for at in ranking.order[:2]),
        why_unranked=" ".join(why_unranked),
        unmet_condition=unmet,
        baseline=tests.baseline if tests else None,
        offers_baseline=len(board.rows) > 1 and any(isinstance(scope, OpenScope) for scope in board.scopes),
        conditions=_conditions(board),
        chosen_conditions=list(map("".join, filters.conditions)),
    )


def _conditions(board: Overall) -> dict[str, list[tuple[str, str]]]:
    licences = sorted({str(row.params[LICENCE]) for row in board.rows if LICENCE in row.params}, key=str.casefold)
    has_sizes = any(SIZE in row.params for row in board.rows)
    offered = {
        "Size": [(f"{SIZE}<={most}", f"Up to {words}") for most, words in _SIZES.items() if has_sizes],
        "Licence": [(f'{LICENCE}="{name}"', name) for name in licences if '"' not in name],
    }
    return {label: conditions for label, conditions in offered.items() if conditions}


def _rows(ranking: Ranking, order: Sequence[int], tests: BaselineTests | None) -> Sequence[RankedSystem]:
    """Gives the table's rows as typed values. A page never asks for them, so each is made on demand."""
    board, averaged, scores = ranking.board, ranking.averaged, ranking.board.scores(ranking.measure)

    @cache
    def breakdown() -> dict[str, tuple[list[str], Floats]]:
        slugs = list(map(board.slug_of, board.parts))
        tasks = [unit.slug for unit in board.units] if board.is_benchmark else []
        return {
            "scores": ([m.name for m in board.metrics], np.array([board.averaged(m).means for m in board.metrics])),
            "groups": (list(ranking.group_means), np.array(list(ranking.group_means.values()))),
            "tasks": (tasks, averaged.scores),
            "datasets": (slugs, scores.shown),
            "reported_scores": (slugs, scores.as_reported),
        }

    def row(number: int) -> RankedSystem:
        at = order[number]
        entry, ends = board.rows[at], averaged.rank_intervals[at]
        each = {
            by: dict(zip(names, map(known, values[:, at].tolist()), strict=True)) if names else {}
            for by, (names, values) in breakdown().items()
        }
        each["reported_scores"] = {name: value for name, value in each["reported_scores"].items() if value is not None}
        return RankedSystem(
            rank=averaged.ranks[at],
            system=entry.system,
            system_id=entry.system_id,
            owner=entry.owner,
            missing=[str(part.dataset) if board.is_benchmark else part.dataset.name for part in ranking.lacking(at)],
            mean=known(averaged.means[at]),
            borda_rank=averaged.borda_ranks[at],
            could_be_best=ends[0] == 1 if ends else None,
            rank_interval=ends,
            params=entry.params,
            reported=REPORTED in entry.marks,
            warnings=[warning.text for warning in entry.warnings],
            breakdown=each,
            against_baseline=tests.of_system(entry.system_id) if tests else {},
        )

    return LazyList(len(order), row)


@dataclass(frozen=True, kw_only=True)
class PairReport(MeasuredReport):
    table: Table | None = None
    forest: ForestPlot | None = None
    pair: Sequence[SystemOption] = ()  # A and B.


def read_overall_pair(
    viewer: Viewer, about: Task | Benchmark, choices: BoardChoices, options: OverallOptions, systems: Sequence[str]
) -> PairReport:
    """`systems` are two ids or names, or one text with both. Without them, it compares the best two."""
    ranking, shared = _measured(Overall.of(viewer, about, choices), options)
    if not ranking:
        return PairReport(**shared)
    board = ranking.board
    if len(board.rows) < 2:
        obstacle = "A comparison needs two systems."
        return PairReport(**shared, obstacle=obstacle, findings=[obstacle])
    wanted = systems[0].split(",") if len(systems) == 1 else systems
    wanted = wanted or [str(board.rows[at].system_id) for at in ranking.order[:2]]
    chosen = [find_system(board.rows, one, "systems") for one in wanted[:3]]
    if len(chosen) != 2:
        raise InvalidError("Choose two systems.", field="systems")
    if chosen[0] == chosen[1]:
        obstacle = "Choose two different systems."
        return PairReport(**shared, obstacle=obstacle, findings=[obstacle], pair=chosen)
    a, b = np.searchsorted(board.system_ids, [one.system_id for one in chosen]).tolist()
    pair = Pair(board, ranking.measure, a, b)
    return PairReport(
        **shared,
        verdict=pair.verdict if pair.is_complete else None,
        findings=[pair.wins] if pair.is_complete else ["No verdict, since not both systems have a mean.", pair.wins],
        warnings=warning_notes([board.rows[a], board.rows[b]]),
        table=pair.table(),
        forest=pair.plot(),
        pair=chosen,
    )
