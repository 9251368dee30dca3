"""The Compare page: two or more runs side by side."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from leaderboard.accounts.models import Viewer
from leaderboard.boards.choices import BoardChoices
from leaderboard.boards.forest import Forest, PairAtThresholds
from leaderboard.boards.queries import query_columns, query_ids, query_url, run_list, texts_of
from leaderboard.boards.report import BoardReport, about
from leaderboard.boards.scores.entries import MAX_COMPARED, Entry, RunLink, mean_scores, named_entries, scored_entries
from leaderboard.boards.scores.per_query import SCORES_AT_ONCE, StoredScores, gathered, paired, query_scores, randomised
from leaderboard.boards.scores.scope import OpenScope, Scope
from leaderboard.boards.standings import Standings, distinct_names, system_columns
from leaderboard.boards.tracking import differing_params, usage_table
from leaderboard.catalog.models import Dataset
from leaderboard.common.cache import cached
from leaderboard.common.long_ids import id_for_link
from rankboard.metrics.analysis.statistics import ALPHA, PERMUTATIONS, POWER, holm, paired_t, power_of
from rankboard.metrics.measures.names import Metric
from rankboard.metrics.model.arrays import Floats
from rankboard.tables.forest import ForestPlot
from rankboard.tables.table import (
    FOR_PROGRAMS,
    SIGNIFICANT,
    Cell,
    Cells,
    Column,
    ColumnData,
    Style,
    Table,
    interval_columns,
    name_column,
    score_cells,
    table_of,
)

HOVER_TEXT_LENGTH = 70
MOST_DRAWN = 2000
MOST_EXTREMES = 10


class QueryGap(NamedTuple):
    id: str
    text: str
    a: float
    b: float
    difference: float


@cached
def _every_pair(selection: StoredScores) -> Floats:
    """The p-value of each run against each later one, in the order of `np.triu_indices`."""
    values, size, found = gathered(selection), max(SCORES_AT_ONCE // selection.query_count, 1), []
    for at, row in enumerate(values):
        # With the row itself too, since NumPy adds up a lone row in another order, which changes the last digits.
        for start in range(at + 1, len(values), size):
            found.append(paired_t(values[start - 1 : start + size], row, selection.metric.scale).p[1:])
    return np.concatenate(found)


@dataclass(frozen=True)
class RunComparison:
    """The first two entries, A and B, are compared in full. Differences are A minus B."""

    scope: OpenScope
    entries: Sequence[Entry]
    metric: Metric

    @cached_property
    def names(self) -> list[str]:
        return distinct_names(self.entries)

    @cached_property
    def values(self) -> Floats:
        return query_scores(self.scope, self.entries, self.metric)

    def findings(self) -> list[str]:
        """Adds to the verdict: the queries won and lost, and the difference that these queries can detect."""
        test = paired(StoredScores.of(self.scope, self.entries[:2], self.metric))
        count, wins, losses, ties = test.difference.queries, test.wins[0], test.losses[0], test.ties[0]
        if count < 2:
            return []
        if not wins and not losses:
            return [f"They have the same {self.metric.label} on every query, so there is no difference to test."]
        counts = f"Of {count:,} queries, {self.names[0]} wins {wins:,}, ties {ties:,} and loses {losses:,}."
        if not (power := power_of(test)):
            return [f"{counts} The gap is the same on every query, so the test is a sign test."]
        size = f"{np.expm1(power.detectable):.0%}" if self.metric.scale.geometric else f"{power.detectable:.4f}"
        return [f"{counts} These queries can detect a difference of {size} with {POWER:.0%} power."]

    def extremes(self) -> dict[str, list[QueryGap]]:
        (a, b), ids, texts = self.values[:2], query_ids(self.scope), texts_of(self.scope)

        def largest(gains: Floats) -> list[QueryGap]:
            places = [at for at in np.argsort(-gains, kind="stable")[:MOST_EXTREMES].tolist() if gains[at] > 1e-12]
            return [
                QueryGap(ids[at], "" if texts is None else texts[at] or "", a[at], b[at], a[at] - b[at])
                for at in places
            ]

        gains, by = self.metric.scale.sign * (a - b), f"by {self.metric.label}"
        return {f"Where A gains most, {by}": largest(gains), f"Where A loses most, {by}": largest(-gains)}

    def pair_table(self) -> Table:
        scope, pair, metrics = self.scope, self.entries[:2], self.scope.grouped_metrics
        tests = [paired(StoredScores.of(scope, pair, metric)) for metric in metrics]
        means = [score_cells(mean_scores(scope, pair, metric), metric.scale) for metric in metrics]
        low, high = np.array([[test.difference.low[0], test.difference.high[0]] for test in tests]).T
        gap, p, wins = "A minus B", "p-value", "Queries, for A"
        effect = "Cohen's d for paired samples: the mean difference over its standard deviation."
        columns: list[ColumnData] = [
            (name_column("metric", "Metric"), Cells(metric.label for metric in metrics)),
            (Column("a", "A", group="Mean", help=self.names[0]), [cells[0] for cells in means]),
            (Column("b", "B", group="Mean", help=self.names[1]), [cells[1] for cells in means]),
            (
                Column("difference", "Difference", Style.DIFFERENCE, gap),
                Cells(np.concatenate([t.difference.mean for t in tests])),
            ),
            *interval_columns("difference", low, high, gap),
            (
                Column("effect", "Effect", Style.TWO_DECIMALS, gap, effect),
                Cells(np.concatenate([t.effect for t in tests])),
            ),
            (Column("p_t", "Paired t", Style.P, p, low_first=True), Cells(np.concatenate([t.p for t in tests]))),
            (
                Column("p_randomisation", "Randomisation", Style.SCORE, p, low_first=True),
                Cells(randomised(StoredScores.of(scope, pair, metric)) for metric in metrics),
            ),
            *(
                (Column(n, n.capitalize(), Style.COUNT, wins), Cells(int(getattr(t, n)[0]) for t in tests))
                for n in ("wins", "ties", "losses")
            ),
        ]
        columns += [
            (Column(f"{side}_system", side.upper(), formats=FOR_PROGRAMS), Cells([name] * len(metrics)))
            for side, name in zip("ab", self.names, strict=False)
        ]
        notes = [
            f"A is {self.names[0]} and B is {self.names[1]}. Tests are two-sided and not corrected for the number of "
            f"metrics or runs. The randomisation test uses up to {PERMUTATIONS:,} seeded sign flips."
        ]
        return table_of(
            "pair", f"{self.names[0]} against {self.names[1]}", columns, notes=notes, threshold=scope.threshold
        )

    def starting_with(self, a: Entry, b: Entry) -> str:
        """The same runs as a URL lists them, with these two as A and B."""
        return run_list([a, b, *(entry for entry in self.entries if entry not in (a, b))])

    def chart(self) -> dict[str, Any]:
        """The data that charts.js draws. Of very many queries, it takes some at even steps of the difference."""
        scope, (a, b) = self.scope, self.values[:2]
        ids, texts, count = query_ids(scope), texts_of(scope), int(np.count_nonzero(~np.isnan(a)))
        places = np.linspace(0, count - 1, min(count, MOST_DRAWN)).round().astype(np.int64)
        order = np.argsort(self.metric.scale.sign * (b - a), kind="stable")[places].tolist()
        return {
            "metric": self.metric.label,
            "names": self.names[:2],
            "sign": self.metric.scale.sign,
            "places": (places + 1).tolist(),
            "sample": f"{len(order):,} of the {count:,} queries" if len(order) < count else "",
            "ids": [ids[at] for at in order],
            "texts": [] if texts is None else texts.gather(order).fill_null("").str.head(HOVER_TEXT_LENGTH).to_list(),
            "a": np.round(a[order], 6).tolist(),
            "b": np.round(b[order], 6).tolist(),
            "url": f"{query_url(scope, self.metric)}{run_list(self.entries)}&id=",
            "long_ids": [[ids[at], short] for at in order if (short := id_for_link(ids[at])) != ids[at]],
        }

    def matrix_table(self) -> Table:
        count, upper = len(self.entries), np.triu_indices(len(self.entries), 1)
        means = mean_scores(self.scope, self.entries, self.metric)
        p = np.full((count, count), np.nan)
        p[upper] = p.T[upper] = holm(_every_pair(StoredScores.of(self.scope, self.entries, self.metric)))
        columns: list[ColumnData] = [
            (Column("number", "No.", Style.COUNT, low_first=True), Cells(range(1, count + 1))),
            *system_columns(self.entries),
            (Column(self.metric.name, self.metric.label), score_cells(means, self.metric.scale)),
        ]
        for at, other in enumerate(self.entries):
            cells = [
                Cell(
                    float(gap),
                    sets=("runs", self.starting_with(entry, other)),
                    mark=SIGNIFICANT if adjusted < ALPHA else "",
                )
                if entry != other
                else Cell(None)
                for entry, gap, adjusted in zip(self.entries, means - means[at], p[:, at], strict=True)
            ]
            columns += [
                (
                    Column(f"minus-{other.run}", str(at + 1), Style.DIFFERENCE, "Minus system no.", self.names[at]),
                    cells,
                ),
                (
                    Column(f"p_holm-{other.run}", f"p against {self.names[at]}", formats=FOR_PROGRAMS),
                    Cells(p[:, at]),
                ),
            ]
        pairs = math.comb(count, 2)
        note = f"{SIGNIFICANT} Significant (paired t-test at {ALPHA}, Holm-corrected for these {pairs:,} pairs)."
        return table_of(
            "matrix",
            f"pairwise differences in {self.metric.label}",
            columns,
            notes=[note],
            threshold=self.scope.threshold,
        )

    def queries_table(self) -> Table:
        runs = run_list(self.entries)
        columns = query_columns(self.scope, self.metric, lambda at: runs)
        worst_first = not self.metric.scale.lower_is_better
        difference = Column("difference", "A minus B", Style.DIFFERENCE, self.metric.label, low_first=worst_first)
        columns.append((difference, Cells(self.values[0] - self.values[1])))
        for at, (entry, name, values) in enumerate(zip(self.entries, self.names, self.values, strict=True)):
            label = f"{'AB'[at]}: {name}" if at < 2 else name
            columns.append((Column(f"run-{entry.run}", label, group=self.metric.label), Cells(values)))
        return table_of("per-query", f"{self.metric.label} on each query", columns, threshold=self.scope.threshold)


MOST_OFFERED = 60


class NamedRun(NamedTuple):
    name: str  # With the run's number, where two have the same system name.
    link: RunLink


@dataclass(frozen=True, kw_only=True)
class RunsToChoose(BoardReport):
    """The answer until two runs have been chosen."""

    metric: Metric
    offered: list[NamedRun]
    chosen: list[int]
    not_offered: int


@dataclass(frozen=True, kw_only=True)
class ComparisonReport(BoardReport):
    metric: Metric
    a: NamedRun
    b: NamedRun
    swapped: str  # The `runs` parameter that swaps A and B.
    pair: Table
    queries: Table
    matrix: Table | None
    parameters: Table
    usage: Table | None
    thresholds: Table | None
    choices: Table
    forest: ForestPlot
    extremes: Mapping[str, list[QueryGap]]  # By heading.
    chart: Mapping[str, Any]


def read_comparison(
    viewer: Viewer,
    dataset: Dataset,
    choices: BoardChoices,
    *,
    runs: Sequence[int],
    metric: str | None = None,
    choose_again: bool = False,
) -> ComparisonReport | RunsToChoose:
    scope = Scope.of(viewer, dataset, choices).opened()
    chosen, entries = scope.metric(metric), named_entries(scope, runs, MAX_COMPARED)
    if len(entries) < 2 or choose_again:
        ranked = [entry for _, entry in Standings(scope, scored_entries(scope), chosen).ranked]
        best = ranked[:MOST_OFFERED]
        offered = _named([entry for entry in entries if entry not in best] + best)
        return RunsToChoose(
            **about(scope), metric=chosen, offered=offered, chosen=list(runs), not_offered=len(ranked) - len(best)
        )
    comparison = RunComparison(scope, entries, chosen)
    findings, thresholds, forest = comparison.findings(), None, Forest(scope, entries[:2], chosen)
    if len(scope.all_levels) > 1:
        across = PairAtThresholds(
            scope, entries, chosen if chosen.follows_threshold else scope.settings.binary_metrics[0]
        )
        findings, thresholds = findings + across.findings(), across.table()
    a, b, *_ = _named(entries)
    return ComparisonReport(
        **about(scope, entries),
        verdict=forest.verdict(),
        findings=findings,
        choices=forest.table(),
        forest=forest.plot(),
        extremes=comparison.extremes(),
        metric=chosen,
        a=a,
        b=b,
        swapped=comparison.starting_with(entries[1], entries[0]),
        pair=comparison.pair_table(),
        queries=comparison.queries_table().sorted_by_default("difference", is_main=True),
        matrix=comparison.matrix_table() if len(entries) > 2 else None,
        parameters=differing_params(entries),
        usage=usage_table(entries),
        thresholds=thresholds,
        chart=comparison.chart(),
    )


def runs_to_choose(viewer: Viewer, dataset: Dataset) -> list[tuple[int, str]]:
    """The run and the name of each system on the board, the best first."""
    scope = Scope.of(viewer, dataset).with_unscored_runs()
    ranked = [entry for _, entry in Standings(scope, scored_entries(scope), scope.settings.primary).ranked]
    return [
        (entry.run, f"{name} {entry.marks}".strip()) for entry, name in zip(ranked, distinct_names(ranked), strict=True)
    ]


def _named(entries: Sequence[Entry]) -> list[NamedRun]:
    return [NamedRun(name, entry.link) for name, entry in zip(distinct_names(entries), entries, strict=True)]
