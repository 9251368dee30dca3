"""A dataset's standings, with their intervals and significance marks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leaderboard.boards.scores.entries import Entry, mean_scores, warning_notes
from leaderboard.boards.scores.per_query import (
    StoredScores,
    against_first,
    possible_ranks,
    weighted_means,
)
from leaderboard.boards.scores.scope import OpenScope, Scope
from rankboard.metrics.analysis.ordering import places
from rankboard.metrics.analysis.statistics import ALPHA, RankIntervals, holm
from rankboard.metrics.measures.names import Metric
from rankboard.metrics.model.arrays import Ints
from rankboard.tables.table import (
    COULD_BE_BEST,
    FOR_PEOPLE,
    FOR_PROGRAMS,
    NOT_IN_PRINT,
    ON_DIFFERENCES,
    SIGNIFICANT,
    WARNINGS,
    Cell,
    Cells,
    Column,
    ColumnData,
    LazyList,
    Style,
    Table,
    interval_columns,
    name_column,
    score_cells,
    show,
    table_of,
)


def too_few_queries(count: int) -> str:
    return (
        f"With {'only one query' if count else 'no query'} in the mean, there is no interval and no significance test."
    )


def rank_columns(ranks: RankIntervals, group: str) -> list[ColumnData]:
    about = "The best and the worst rank that the system could have over all queries like these."
    ends = LazyList(len(ranks.low), lambda at: (ranks.low.item(at), ranks.high.item(at)))
    return [
        (Column("rank_interval", "Rank interval", Style.RANGE, group, about, True, formats=FOR_PEOPLE), Cells(ends)),
        (Column("could_be_best", "Could be best", formats=FOR_PROGRAMS), Cells(ranks.could_be_best)),
        (
            Column("rank_low", "Rank interval, from", Style.COUNT, low_first=True, formats=FOR_PROGRAMS),
            Cells(ranks.low),
        ),
        (
            Column("rank_high", "Rank interval, to", Style.COUNT, low_first=True, formats=FOR_PROGRAMS),
            Cells(ranks.high),
        ),
    ]


def against_best(
    scope: OpenScope, entries: Sequence[Entry], metric: Metric, scores: tuple[Column, Cells]
) -> tuple[list[ColumnData], list[str]]:
    """The first entry is the best. The marks say who could be best."""
    means, _ = against_first(StoredScores.of(scope, entries, metric))
    if means.queries < 2:
        return [scores], [too_few_queries(means.queries)]
    column, cells = scores
    about = f"Where the mean {metric.label} over all queries like these is likely to lie."
    interval = interval_columns(metric.name, means.low, means.high, column.group, about)
    if len(entries) == 1:
        return [scores, *interval], []
    ranks = possible_ranks(StoredScores.of(scope, entries, metric))
    marked = cells.decorated(lambda at, cell: cell._replace(mark=COULD_BE_BEST) if ranks.could_be_best[at] else cell)
    note = (
        f"{COULD_BE_BEST} Could be best by {metric.label}: {int(ranks.could_be_best.sum()):,} of {len(entries):,}. No "
        "other system is significantly better, and the truly best one is among these at least 95% of the time."
    )
    return [(column, marked), *interval, *rank_columns(ranks, column.group)], [note]


def against_baseline(
    scope: OpenScope, entries: Sequence[Entry], metric: Metric, scores: tuple[Column, Cells], baseline: Entry
) -> list[ColumnData]:
    _, test = against_first(StoredScores.of(scope, [baseline, *entries], metric))
    differences, others = test.difference.mean[1:], np.array([entry.run != baseline.run for entry in entries], np.bool_)
    p = np.full(len(entries), np.nan)
    p[others] = holm(test.p[1:][others])
    column, cells = scores

    def marked(at: int, cell: Cell) -> Cell:
        detail = show(differences[at], Style.DIFFERENCE) if others[at] else "baseline"
        number = differences[at] if others[at] else None
        return cell._replace(detail=detail, detail_number=number, mark=SIGNIFICANT if p[at] < ALPHA else "")

    return [
        (column, cells.decorated(marked)),
        (
            Column(f"{metric.name}_difference", "Difference from the baseline", formats=FOR_PROGRAMS),
            Cells(differences),
        ),
        (Column(f"{metric.name}_p_holm", "p, Holm-corrected", Style.P, formats=FOR_PROGRAMS), Cells(p)),
    ]


def baseline_note(scope: OpenScope, entries: Sequence[Entry], baseline: Entry) -> str:
    others = sum(entry.run != baseline.run for entry in entries)
    test = (
        f"{SIGNIFICANT} Significant (paired t-test at {ALPHA}, Holm-corrected for each column's {others:,} "
        f"comparison{'' if others == 1 else 's'})."
    )
    about = f"{ON_DIFFERENCES} {baseline.system} (run {baseline.run})."
    return f"{about} {test if scope.query_count > 1 else too_few_queries(1)}"


def weighted_column(scope: Scope, scorings: Sequence[int], metric: Metric, group: str) -> list[ColumnData]:
    """Returns no column where the queries have no weights."""
    if not (means := weighted_means(scope, scorings, metric)):
        return []
    about = f"{metric.label}, with each query counted by its weight. Ranks and tests use the plain mean."
    column = Column(
        f"{metric.name}_weighted", "Weighted", group=group, help=about, low_first=metric.scale.lower_is_better
    )
    return [(column, score_cells(np.array([means[scoring] for scoring in scorings]), metric.scale))]


MEANS_ONLY = "The judgments are hidden, so there are means alone, with no intervals or tests."


@dataclass(frozen=True)
class Standings:
    """Ranked by one metric. Sorting, searching and paging come afterwards, and never change a rank or a mark."""

    scope: Scope
    entries: Sequence[Entry]
    metric: Metric

    @cached_property
    def places(self) -> Ints:
        return places(self.metric.scale.sign * mean_scores(self.scope, self.entries, self.metric))

    @cached_property
    def ranked(self) -> list[tuple[int, Entry]]:
        ranks = self.places.tolist()
        return sorted(zip(ranks, self.entries, strict=True), key=lambda pair: (pair[0], pair[1].system.casefold()))

    @property
    def leaders(self) -> list[Entry]:
        first = np.flatnonzero(self.places == 1).tolist()
        return sorted((self.entries[at] for at in first), key=lambda entry: entry.system.casefold())

    @cached_property
    def rank_intervals(self) -> dict[int, tuple[int, int]]:
        """Maps each run's id to its best and worst possible rank. Empty where the judgments are hidden."""
        if not isinstance(self.scope, OpenScope):
            return {}
        entries = [entry for _, entry in self.ranked]
        low, high = possible_ranks(StoredScores.of(self.scope, entries, self.metric))
        return dict(zip((entry.run for entry in entries), zip(low.tolist(), high.tolist(), strict=True), strict=True))

    def table(
        self,
        baseline: Entry | None = None,
        extra: Sequence[ColumnData] = (),
        metrics: Sequence[Metric] = (),
    ) -> Table:
        """If `metrics` is empty, all are shown."""
        scope, entries = self.scope, [entry for _, entry in self.ranked]
        warnings = warning_notes(entries) if isinstance(scope, OpenScope) else [MEANS_ONLY]
        rank = Column("rank", "Rank", Style.COUNT, help=f"By {self.metric.label}.", low_first=True)
        columns: list[ColumnData] = [(rank, Cells(place for place, _ in self.ranked)), *system_columns(entries)]
        notes: list[str] = []
        for metric in metrics or scope.grouped_metrics:
            scores = score_column(scope, entries, metric)
            if baseline:
                columns += against_baseline(scope.opened(), entries, metric, scores, baseline)
            elif metric == self.metric and entries and isinstance(scope, OpenScope):
                tested, notes = against_best(scope, entries, metric, scores)
                columns += tested
            else:
                columns.append(scores)
            if metric == self.metric:
                columns += weighted_column(scope, [entry.scoring for entry in entries], metric, scope.group(metric))
        if baseline:
            notes = [baseline_note(scope.opened(), entries, baseline)]
        if any(entry.model_share is not None for entry in entries):
            about = "The share of its top 10 that rests on a model's grades, over all queries."
            share = Column("model_share", "Model's share", Style.TWO_DECIMALS, help=about, formats=NOT_IN_PRINT)
            columns.append((share, Cells(entry.model_share for entry in entries)))
        columns += [
            *extra,
            (
                Column("owner", "Owner", Style.TEXT, low_first=True, formats=NOT_IN_PRINT),
                Cells(e.owner for e in entries),
            ),
            (
                Column("uploaded", "Uploaded", Style.TIME, help="In UTC.", formats=NOT_IN_PRINT),
                Cells(e.created_at for e in entries),
            ),
        ]
        title, run_ids = f"ranked by {self.metric.label}", [entry.run for entry in entries]
        return table_of("board", title, columns, row_ids=run_ids, notes=notes + warnings, threshold=scope.threshold)


def metric_column(scope: Scope, metric: Metric) -> Column:
    low_first = metric.scale.lower_is_better
    return Column(metric.name, metric.label, group=scope.group(metric), help=metric.description, low_first=low_first)


def score_column(scope: Scope, entries: Sequence[Entry], metric: Metric) -> tuple[Column, Cells]:
    return metric_column(scope, metric), score_cells(mean_scores(scope, entries, metric), metric.scale)


def distinct_names(entries: Sequence[Entry]) -> list[str]:
    """Runs of one name are told apart by their number."""
    uses = Counter(entry.system for entry in entries)
    return [e.system if uses[e.system] == 1 else f"{e.system} (run {e.run})" for e in entries]


def name_cells(entries: Sequence[Entry]) -> Cells:
    systems = [entry.system for entry in entries]
    uses = Counter(systems)

    def detail(entry: Entry) -> str:
        labels = {f"run {entry.run}": uses[entry.system] > 1, "pinned": entry.pinned, "baseline": entry.is_baseline}
        return ", ".join(label for label, applies in labels.items() if applies)

    return Cells(
        systems, lambda at, cell: Cell(cell.value, entries[at].url, detail=detail(entries[at]), mark=entries[at].marks)
    )


def warnings_column(entries: Sequence[Entry]) -> tuple[Column, Cells]:
    """What the marks say, for CSV and JSON."""
    texts = Cells(entry.warning_text if entry.warnings else None for entry in entries)
    return Column(WARNINGS, "Warnings", Style.TEXT, formats=FOR_PROGRAMS), texts


def system_columns(entries: Sequence[Entry]) -> list[tuple[Column, Cells]]:
    run = Column("run", "Run", Style.COUNT, formats=FOR_PROGRAMS)
    return [
        (name_column("system", "System"), name_cells(entries)),
        (run, Cells(entry.run for entry in entries)),
        warnings_column(entries),
    ]
