"""How the standings move with the threshold."""

from collections.abc import Sequence

from leaderboard.boards.entries import Entry, mean_scores
from leaderboard.boards.scope import Scope
from leaderboard.boards.standings import system_cells
from leaderboard.boards.tables import Cell, Column, Row, Style, Table, name_column, score_cells
from metrics.names import Metric
from metrics.standing import places


def threshold_table(scope: Scope, entries: Sequence[Entry], metric: Metric) -> Table:
    columns, cells = [name_column("system", "System")], [system_cells(entries)]
    for level in scope.all_levels:
        scores, group = mean_scores(scope.at(level), entries, metric), f"Relevant {level.words}"
        columns += [
            Column(f"score-{level.parameter}", metric.label, group=group, help=metric.description),
            Column(f"rank-{level.parameter}", "Rank", Style.COUNT, group, low_first=True),
        ]
        cells += [score_cells(scores.tolist()), [Cell(place) for place in places(scores).tolist()]]
    rows = [Row(list(row), entry.run) for entry, *row in zip(entries, *cells, strict=True)]
    return Table(f"{metric.label} at every threshold", columns, rows)
