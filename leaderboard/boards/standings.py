"""A dataset's standings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from leaderboard.boards.entries import Entry, mean_scores
from leaderboard.boards.scope import Scope
from leaderboard.boards.tables import Cell, Column, Row, Style, Table, name_column, score_cells
from metrics.names import Metric
from metrics.standing import places


@dataclass(frozen=True)
class Standings:
    """Ranked by one metric. Sorting, searching and paging come afterwards, and never change a rank."""

    scope: Scope
    entries: Sequence[Entry]
    metric: Metric

    @cached_property
    def ranked(self) -> list[tuple[int, Entry]]:
        ranks = places(mean_scores(self.scope, self.entries, self.metric)).tolist()
        return sorted(zip(ranks, self.entries, strict=True), key=lambda pair: (pair[0], pair[1].system.casefold()))

    def table(self) -> Table:
        scope, entries = self.scope, [entry for _, entry in self.ranked]
        metrics = scope.grouped_metrics
        columns = [
            Column("rank", "Rank", Style.COUNT, help=f"By {self.metric.label}.", low_first=True),
            name_column("system", "System"),
            *(metric_column(scope, metric) for metric in metrics),
            Column("owner", "Owner", Style.TEXT, low_first=True),
            Column("uploaded", "Uploaded", Style.TIME, help="In UTC."),
        ]
        scores = [score_cells([scope.mean(entry.means, metric) for entry in entries]) for metric in metrics]
        rows = [
            Row([Cell(rank), name, *cells, Cell(entry.owner), Cell(entry.created_at)], entry.run)
            for (rank, entry), name, *cells in zip(self.ranked, system_cells(entries), *scores, strict=True)
        ]
        return Table(f"{scope.task.name}, {scope.dataset.name}: ranked by {self.metric.label}", columns, rows)


def metric_column(scope: Scope, metric: Metric) -> Column:
    return Column(metric.name, metric.label, group=scope.group(metric), help=metric.description)


def system_cells(entries: Sequence[Entry]) -> list[Cell]:
    """Rows of one name are told apart by their run's number."""
    seen: dict[str, int] = {}
    for entry in entries:
        seen[entry.system] = seen.get(entry.system, 0) + 1
    return [Cell(e.system, e.url, detail=f"run {e.run}" if seen[e.system] > 1 else "") for e in entries]


def matching(table: Table, entries: Sequence[Entry], search: str) -> Table:
    """The rows whose system or owner has every word of the search."""
    words = search.casefold().split()
    if not words:
        return table
    found = {e.run for e in entries if all(word in f"{e.system} {e.owner}".casefold() for word in words)}
    return replace(table, rows=[row for row in table.rows if row.key in found])
