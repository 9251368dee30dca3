"""The Leaderboard page of a dataset."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from leaderboard.accounts.models import Viewer
from leaderboard.boards import tracking
from leaderboard.boards.choices import BoardChoices, Parameters, row_numbers
from leaderboard.boards.filters import Filters, only_rows
from leaderboard.boards.forest import verdict_on_leader
from leaderboard.boards.queries import run_list
from leaderboard.boards.report import Activity, BoardReport, about, activity
from leaderboard.boards.reported import ReportedBoard, read_reported
from leaderboard.boards.scores.entries import (
    Entry,
    RunLink,
    named_entries,
    one_per_system,
    scored_entries,
    warning_notes,
)
from leaderboard.boards.scores.per_query import weighted_means
from leaderboard.boards.scores.scope import OpenScope, Scope
from leaderboard.boards.standings import Standings
from leaderboard.boards.tracking import Offered, offered
from leaderboard.catalog.models import Dataset
from leaderboard.common.errors import InvalidError, blaming
from leaderboard.common.wording import listing
from leaderboard.runs.reads.find import may_change_any, visible_runs
from rankboard.metrics.analysis.statistics import known
from rankboard.metrics.analysis.verdict import VerdictKind
from rankboard.metrics.measures.names import Metric, parse_metrics
from rankboard.metrics.model.notes import excerpt
from rankboard.params import Flat, as_number
from rankboard.tables.table import LazyList, Table, by_number

MOST_COLUMNS = 30
PARAMETER = "params."  # How the name of a parameter's column starts.


@dataclass(frozen=True)
class BoardOptions:
    """What only the leaderboard can be asked for."""

    rows: str  # "all", "archived", or else one for each system.
    filters: Filters
    ranked_by: Sequence[str]  # The first of these that names one of the board's metrics ranks it.
    metrics: Sequence[str]
    columns: Sequence[str]
    param_search: str  # Narrows the parameters that the page offers.
    baseline: Sequence[int]
    group: str
    trade_off: str  # A numeric parameter.
    higher_is_better: bool

    @property
    def params_in_use(self) -> set[str]:
        return {*self.columns, self.group, self.trade_off} - {"", tracking.BY_SYSTEM}

    @classmethod
    def parse(cls, parameters: Parameters) -> "BoardOptions":
        def text(name: str) -> str:
            return str(parameters.get(name, ""))

        sorted_by = [text("sort").removeprefix(PARAMETER)] if text("sort").startswith(PARAMETER) else []
        return cls(
            rows=text("rows"),
            filters=Filters.parse(parameters),
            ranked_by=[text("sort"), text("by"), text("metric")],
            metrics=parameters.getlist("metrics"),
            columns=list(dict.fromkeys([*parameters.getlist("col"), *sorted_by])),
            param_search=text("find").strip(),
            baseline=row_numbers(parameters, "baseline"),
            group=text("group"),
            trade_off=text("x"),
            higher_is_better=text("better") == "higher",
        )


class RankedRun(NamedTuple):
    rank: int
    system: str
    system_id: int
    run: int
    owner: str
    time: datetime
    params: Mapping[str, Flat]
    tags: list[str]
    scores: dict[str, float]
    warnings: list[str]
    could_be_best: bool | None  # None where the judgments are hidden.
    rank_interval: tuple[int, int] | None
    model_share: float | None
    weighted: float | None  # The mean of the metric that ranks it, where the queries have weights.


@dataclass(frozen=True, kw_only=True)
class Leaderboard(BoardReport):
    """The ranked rows. Filters hide rows, and change no rank."""

    metric: Metric
    rows: Sequence[RankedRun]
    reported: ReportedBoard | None
    run_count: int  # Before the filters.
    earlier_runs: int  # Those that match, but are not their system's row.
    unmet_condition: str  # A warning if no run could match one.


@dataclass(frozen=True, kw_only=True)
class FullLeaderboard(Leaderboard):
    """A leaderboard with intervals, tests and the other things that take per-query scores."""

    table: Table
    verdict_url: str  # Of the comparison of the best two.
    has_other_runs: bool  # Than each system's own row: earlier ones, or archived ones.
    pareto: Table | None
    reported_table: Table | None
    chart: Mapping[str, Any] | None
    shown_metrics: list[Metric]
    baseline: RunLink | None
    offers_baseline: bool
    marked_baselines: list[RunLink]
    offered: Offered
    activity: Activity
    has_own_runs: bool  # Whether the viewer may change any of them.
    matching_count: int  # Of all runs, if there are filters.

    @property
    def is_busy(self) -> bool:
        return bool(self.activity.waiting_count or (self.board.rescoring and not self.board.rescoring.has_failed))


class _Ranked(NamedTuple):
    leaderboard: Leaderboard
    standings: Standings
    every_run: list[Entry]
    matching: list[Entry]  # Those of every run that pass the filters.
    shown: list[Entry]


def read_leaderboard(
    viewer: Viewer, dataset: Dataset, choices: BoardChoices, options: BoardOptions, metric: str | None = None
) -> Leaderboard:
    scope = Scope.of(viewer, dataset, choices)
    return _rank(scope, options, scope.metric(metric, parameter="sort")).leaderboard


def read_full_leaderboard(
    viewer: Viewer, dataset: Dataset, choices: BoardChoices, options: BoardOptions
) -> FullLeaderboard:
    scope = Scope.of(viewer, dataset, choices)
    # Before the scores: a run that ends between the two reads is then fetched by one more poll, and never missed.
    waiting = activity(viewer, dataset, scope.judge) if scope.is_live else Activity()
    by_name = {metric.name: metric for metric in scope.settings.metrics}
    metric = next((by_name[name] for name in options.ranked_by if name in by_name), scope.settings.primary)
    leaderboard, standings, every_run, matching, shown = _rank(scope, options, metric)
    baseline = next(iter(named_entries(scope, options.baseline, 1, "baseline")), None)
    with blaming("metrics"):
        wanted = parse_metrics([metric.name, *(options.metrics or by_name)])
    metrics = [each for each in scope.grouped_metrics if each in wanted]
    offers_baseline = isinstance(scope, OpenScope) and not options.group and len(standings.entries) > 1
    if options.group:
        table = tracking.grouped_table(scope, shown, options.group, metrics)
    else:
        in_order = [entry for _, entry in standings.ranked]
        extra = [*tracking.usage_columns(in_order), *tracking.extra_columns(in_order, options.columns[:MOST_COLUMNS])]
        table = only_rows(standings.table(baseline, extra, metrics), shown)
        if left_out := options.columns[MOST_COLUMNS:]:
            table.notes.append(f"A board shows up to {MOST_COLUMNS} parameters, so it leaves out {listing(left_out)}.")
    table.notes.extend(options.filters.describe())
    pareto, chart = None, None
    if options.trade_off:
        pareto, chart = tracking.trade_off(scope, matching, metric, options.trade_off, higher=options.higher_is_better)
        on_front = [entry for entry in matching if entry.run in pareto.row_ids]
        pareto.notes.extend([*options.filters.describe(), *warning_notes(on_front)])
    is_whole = not (options.group or options.filters)  # Or the first two may not be among the rows.
    top_two = [entry for _, entry in standings.ranked[:2]]
    verdict = verdict_on_leader(scope, top_two, metric) if is_whole else None
    if verdict and verdict.kind is VerdictKind.TOO_CLOSE and not baseline:
        table.notes.extend(_on_one_sided_test(standings, top_two[1]))
    marked = [entry for entry in standings.entries if entry.is_baseline and entry != baseline]
    has_archived = visible_runs(viewer, [dataset]).filter(archived=True).exists()
    return FullLeaderboard(
        **vars(replace(leaderboard, verdict=verdict)),
        verdict_url=scope.url("compare", runs=run_list(top_two), metric=metric.name),
        has_other_runs=has_archived or len(every_run) > len(standings.entries),
        table=table.sorted_by_default(metric.name, is_main=True),
        pareto=pareto,
        reported_table=leaderboard.reported.table if leaderboard.reported else None,
        chart=chart,
        shown_metrics=metrics,
        baseline=baseline.link if baseline and not options.group else None,
        offers_baseline=offers_baseline,
        marked_baselines=[entry.link for entry in marked[:5]] if offers_baseline else [],
        offered=offered(every_run, options.param_search, options.params_in_use, options.filters.tags),
        activity=waiting,
        matching_count=len(matching) if options.filters and not leaderboard.unmet_condition else 0,
        has_own_runs=scope.is_live and may_change_any(viewer, dataset),
    )


def _on_one_sided_test(standings: Standings, second: Entry) -> list[str]:
    """Explains a second system that cannot be best, though the verdict on the first two is too close to call."""
    best_rank, _ = standings.rank_intervals.get(second.run, (1, 1))
    note = (
        f"{second.system} is not among those that could be best, since that test is one-sided. The verdict's test is "
        "two-sided, and needs more evidence."
    )
    return [note] if best_rank > 1 else []


def _rank(scope: Scope, options: BoardOptions, metric: Metric) -> _Ranked:
    filters = options.filters
    every_run = scored_entries(scope, all_runs=True, archived=options.rows == "archived")
    entries = every_run if options.rows in ("all", "archived") or options.group else one_per_system(every_run)
    standings, matching = Standings(scope, entries, metric), filters.keep(every_run)
    passing = {entry.run for entry in matching} if filters else set()
    shown = [entry for entry in entries if entry.run in passing] if filters else entries
    ranked = [pair for pair in standings.ranked if pair[1].run in passing] if filters else standings.ranked

    weighted = cache(lambda: weighted_means(scope, [entry.scoring for entry in entries], metric))

    def row(at: int) -> RankedRun:
        rank, e = ranked[at]
        ends = standings.rank_intervals.get(e.run)
        results = scope.scores(e.means), [warning.text for warning in e.warnings], ends[0] == 1 if ends else None, ends
        return RankedRun(
            rank,
            e.system,
            e.system_id,
            e.run,
            e.owner,
            e.time,
            e.params,
            e.tags,
            *results,
            e.model_share,
            known(weighted().get(e.scoring, math.nan)),
        )

    unmet = filters.why_unmet(every_run)
    shared = about(scope, (entry for _, entry in standings.ranked), shows_reported=True)
    reported = None
    if shared["board"].has_reported:
        reported = read_reported(scope.viewer, scope.dataset, scope.choices, filters, metric.name)
    leaderboard = Leaderboard(
        **shared,
        findings=[*filter(None, [unmet]), *(reported.all_findings if reported else ())],
        reported=reported,
        metric=metric,
        rows=LazyList(len(ranked), row),
        run_count=len(entries),
        earlier_runs=len(matching) - len(shown),
        unmet_condition=unmet,
    )
    return _Ranked(leaderboard, standings, every_run, matching, shown)


def read_sorted_leaderboard(
    viewer: Viewer, dataset: Dataset, choices: BoardChoices, options: BoardOptions, sort: str, *, descending: bool
) -> tuple[Leaderboard, str]:
    """With the full name of what it is sorted by. `sort` is a metric, `params.NAME`, or a NAME that no metric has."""
    name, not_a_metric = sort.removeprefix(PARAMETER), None
    if name == sort:
        try:
            board = read_leaderboard(viewer, dataset, choices, options, sort)
        except InvalidError as error:
            if error.field != "sort":
                raise
            not_a_metric = error
        else:
            return board, board.metric.name
    board = read_leaderboard(viewer, dataset, choices, options)
    rows = [(as_number(row.params.get(name)), row) for row in board.rows]
    if all(number is None for number, _ in rows):
        if not_a_metric and not any(name in row.params for _, row in rows):
            raise not_a_metric
        if rows:
            raise InvalidError(f'No run in these rows has a number for "{excerpt(name)}" to sort by.', field="sort")
    ordered = by_number(rows, lambda pair: pair[0], descending=descending)
    return replace(board, rows=[row for _, row in ordered]), PARAMETER + name


def matching_runs(viewer: Viewer, dataset: Dataset, choices: BoardChoices, options: BoardOptions) -> list[int]:
    """Lists the ids of all the scored runs that pass the filters, and not only of each system's latest."""
    if not options.filters:
        raise InvalidError("Give a filter, such as a tag, a search or a condition on a parameter.", field="where")
    scope = Scope.of(viewer, dataset, choices).with_unscored_runs()
    entries = scored_entries(scope, all_runs=True, archived=options.rows == "archived")
    if unmet := options.filters.why_unmet(entries):  # With "!=", a mistyped name would match every run.
        raise InvalidError(unmet, field="where")
    return [entry.run for entry in options.filters.keep(entries)]
