"""Two judges against each other: on the grades, and on the order of the systems."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl
from django.contrib.humanize.templatetags.humanize import ordinal

from leaderboard.boards.analyses.queries import query_ids
from leaderboard.boards.analyses.standings import distinct_names
from leaderboard.boards.scores.entries import Entry, mean_scores, scored_entries
from leaderboard.boards.scores.judges import judge_label
from leaderboard.boards.scores.per_query import StoredScores, paired
from leaderboard.boards.scores.scope import Scope
from leaderboard.boards.tables.table import NOT_IN_PRINT, Cells, Column, ColumnData, Style, Table, name_column, table_of
from leaderboard.catalog.stored import arrays_named, document_texts, judgment_arrays, query_texts
from leaderboard.common.wording import listing
from metrics.analysis.agreement import Agreement, agreement, shared_pairs
from metrics.analysis.ordering import places
from metrics.analysis.statistics import ALPHA
from metrics.measures.names import Metric
from metrics.model.arrays import Floats
from metrics.model.conventions import show_grade
from metrics.model.levels import MAX_EXACT_LEVELS

MOST_DISAGREEMENTS = 500


class Point(NamedTuple):
    """A system in the scatter. Its place is in percent of the plot, from the bottom left."""

    title: str
    url: str
    x: float
    y: float
    is_best: bool


class Scatter(NamedTuple):
    points: list[Point]
    ends: list[str]  # Of the two axes: left, right, bottom, top.


@lru_cache(maxsize=2)
def _shared(first: str, second: str) -> pl.DataFrame:
    return shared_pairs(arrays_named(first), arrays_named(second))


@dataclass(frozen=True)
class TwoJudges:
    first: Scope
    second: Scope
    metric: Metric

    @property
    def labels(self) -> list[str]:
        return [judge_label(scope.judge_name, scope.key.judgments) for scope in (self.first, self.second)]

    @cached_property
    def pairs(self) -> pl.DataFrame:
        pairs = _shared(str(self.first.key.judgments.arrays), str(self.second.key.judgments.arrays))
        return pairs.filter(pl.col("query").is_in(query_ids(self.first))) if self.first.segment else pairs

    @cached_property
    def figures(self) -> Agreement:
        return agreement(self.pairs["a"].to_numpy(), self.pairs["b"].to_numpy(), self.first.threshold)

    def figures_table(self, tau: float | None) -> Table:
        labels = {
            "pairs": "Pairs that both judged",
            "exact": "Same grade",
            "kappa": "Cohen's kappa",
            "binary_kappa": "Binary kappa",
            "alpha": "Krippendorff's alpha",
            "tau": "Kendall's tau-b",
        }
        values = self.figures._asdict() | {"tau": tau}
        columns: list[ColumnData] = [
            (
                Column(name, label, Style.COUNT if name == "pairs" else Style.SCORE, heads_row=name == "pairs"),
                Cells([values[name]]),
            )
            for name, label in labels.items()
        ]
        note = (
            f"{' against '.join(self.labels)}. For the kappas and alpha (ordinal), 1 is full agreement and 0 is "
            f"chance. The binary kappa takes a document as relevant {self.first.relevance}. Tau is between the two "
            f"orders of the systems by {self.metric.label}, each on all of that judge's grades."
        )
        return table_of("agreement", "agreement of two judges", columns, notes=[note], threshold=self.first.threshold)

    def grades_table(self) -> Table | None:
        """None where the grades are too many for a table."""
        down, across = (self.pairs[side].unique().sort().to_list() for side in "ab")
        if not 0 < max(len(down), len(across)) <= MAX_EXACT_LEVELS:
            return None
        counts = {(a, b): count for a, b, count in self.pairs.group_by("a", "b").len().iter_rows()}
        task, most, (first, second) = self.first.task, max(counts.values()), self.labels
        columns: list[ColumnData] = [(name_column("grade", first), Cells(map(task.grade_name, down)))]
        for b in across:
            cells = Cells(counts.get((a, b), 0) for a in down)
            marked = [
                cell._replace(heat=counts.get((a, b), 0) / most, best=a == b)
                for a, cell in zip(down, cells, strict=True)
            ]
            columns.append((Column(show_grade(b), task.grade_name(b), Style.COUNT, second), marked))
        return table_of(
            "grades", "pairs by the two judges' grades", columns, notes=["Where they agree, it is in bold."]
        )

    def disagreements_table(self) -> Table:
        gap, version = (pl.col("a") - pl.col("b")).abs(), self.first.key.judgments
        differing = self.pairs.select((gap > 0).sum()).item()
        # Sorting every pair by its ids takes much memory.
        widest = self.pairs.filter((gap > 0) & (gap >= gap.top_k(MOST_DISAGREEMENTS).min()))
        rows, texts = widest.sort(-gap, "query", "doc").head(MOST_DISAGREEMENTS), query_texts(version)
        queries = {} if texts is None else dict(zip(judgment_arrays(version).query_ids, texts, strict=True))
        docs, printed = document_texts(version, rows["doc"].to_list()), NOT_IN_PRINT | {"md"}
        columns: list[ColumnData] = [(name_column("query", "Query"), Cells(rows["query"]))]
        if queries:
            columns.append(
                (Column("query_text", "Its text", Style.TEXT, formats=printed), Cells(map(queries.get, rows["query"])))
            )
        columns += [
            (Column("first", self.labels[0], Style.GRADE, "Grade"), Cells(rows["a"])),
            (Column("second", self.labels[1], Style.GRADE, "Grade"), Cells(rows["b"])),
            (Column("doc", "Document", Style.TEXT, low_first=True), Cells(rows["doc"])),
        ]
        if docs:
            columns.append(
                (Column("doc_text", "Its text", Style.TEXT, formats=printed), Cells(map(docs.get, rows["doc"])))
            )
        notes = [f"These are the widest {rows.height:,} of {differing:,}."] * (rows.height < differing)
        return table_of("disagreements", "the widest disagreements", columns, notes=notes)

    @cached_property
    def entries(self) -> tuple[list[Entry], list[Entry]]:
        """The systems that have scores under both, in one order."""
        first = scored_entries(self.first)
        second = {entry.run: entry for entry in scored_entries(self.second, runs=[entry.run for entry in first])}
        kept = [entry for entry in first if entry.run in second]
        return kept, [second[entry.run] for entry in kept]

    @cached_property
    def scores(self) -> Floats:
        sides = zip((self.first, self.second), self.entries, strict=True)
        return np.array([mean_scores(scope, entries, self.metric) for scope, entries in sides])

    @cached_property
    def ranks(self) -> list[list[int]]:
        return [places(self.metric.scale.sign * row).tolist() for row in self.scores]

    def verdict(self) -> list[str]:
        names, (first, second) = distinct_names(self.entries[0]), self.labels
        if len(names) < 2:
            return []
        best = [[at for at, rank in enumerate(own) if rank == 1] for own in self.ranks]
        if both := [at for at in best[0] if at in best[1]]:
            found = [f"The winner holds: by {self.metric.label}, {names[both[0]]} is best under both judges."]
        else:
            old, new = best[0][0], best[1][0]
            p = paired(StoredScores.of(self.second, [self.entries[1][new], self.entries[1][old]], self.metric)).p[0]
            found = [
                f"The winner changes: by {self.metric.label}, {names[old]} is best under {first}, and {names[new]} "
                f"under {second}.",
                f"There, {names[old]} is {ordinal(self.ranks[1][old])}."
                + f" The gap between the two is {'' if p < ALPHA else 'not '}significant (uncorrected p = {p:.2g})."
                * (not np.isnan(p)),
            ]
        moves = np.abs(np.subtract(self.ranks[0], self.ranks[1]))
        movers = [at for at in np.argsort(-moves, kind="stable")[:3].tolist() if moves[at]]
        moved = [f"{names[at]} ({ordinal(self.ranks[0][at])} to {ordinal(self.ranks[1][at])})" for at in movers]
        return [*found, f"Moved most: {listing(moved)}." if moved else "No system moves."]

    def scatter(self) -> Scatter | None:
        entries: Sequence[Entry] = self.entries[1]
        if len(entries) < 2:
            return None
        low, high = self.scores.min(axis=1, keepdims=True), self.scores.max(axis=1, keepdims=True)
        shares = np.divide(self.scores - low, high - low, out=np.full_like(self.scores, 0.5), where=high > low)
        points = [
            Point(f"{name}: {a:.4f} and {b:.4f}", entry.url, x, y, 1 in ranks)
            for name, entry, (a, b), (x, y), ranks in zip(
                distinct_names(entries),
                entries,
                self.scores.T.tolist(),
                (100 * shares.T).round(1).tolist(),
                zip(*self.ranks, strict=True),
                strict=True,
            )
        ]
        return Scatter(points, [f"{end:.3f}" for end in np.hstack([low, high]).ravel()])
