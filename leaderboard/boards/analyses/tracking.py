"""The board as a record of experiments: parameters as columns, groups and trade-offs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from leaderboard.boards.analyses.standings import distinct_names, metric_column, system_columns
from leaderboard.boards.filters import as_number
from leaderboard.boards.scores.entries import Entry, mean_scores, warning_notes
from leaderboard.boards.scores.scope import Scope
from leaderboard.boards.tables.table import (
    FOR_PROGRAMS,
    Cell,
    Cells,
    Column,
    ColumnData,
    Style,
    Table,
    name_column,
    score_cells,
    table_of,
)
from leaderboard.common.params import Flat
from metrics.analysis.ordering import pareto_front
from metrics.measures.names import Metric

BY_SYSTEM = "(system)"


def param_names(entries: Sequence[Entry], *, numeric: bool = False) -> list[str]:
    if not numeric:
        return sorted(set[str]().union(*(entry.params for entry in entries)))
    pairs = set[tuple[str, Flat]]().union(*(entry.params.items() for entry in entries))
    return sorted({name for name, value in pairs if as_number(value) is not None})


def param_column(name: str, values: Sequence[Flat], group: str = "Parameters") -> ColumnData:
    numeric = all(value is None or as_number(value) is not None for value in values)
    shown = [as_number(v) if numeric and isinstance(v, str) else v if numeric or v is None else str(v) for v in values]
    return Column(f"params.{name}", name, Style.NUMBER if numeric else Style.TEXT, group, low_first=True), Cells(shown)


def extra_columns(entries: Sequence[Entry], names: Sequence[str]) -> list[ColumnData]:
    columns = [param_column(name, [entry.params.get(name) for entry in entries]) for name in names]
    if any(entry.tags for entry in entries):
        columns.append(
            (Column("tags", "Tags", Style.TEXT, low_first=True), Cells(", ".join(e.tags) or None for e in entries))
        )
    return columns


def grouped_table(scope: Scope, entries: Sequence[Entry], by: str, metrics: Sequence[Metric] = ()) -> Table:
    groups: dict[Any, list[Entry]] = defaultdict(list)
    for entry in entries:
        value = entry.params.get(by)
        same = value if as_number(value) is None else as_number(value)
        groups[(entry.system_id, entry.system) if by == BY_SYSTEM else (0, same)].append(entry)
    label, values = "System" if by == BY_SYSTEM else by, [value for _, value in groups]
    column, cells = (
        (name_column("system", label), Cells(values)) if by == BY_SYSTEM else param_column(by, values, group="")
    )
    columns: list[ColumnData] = [
        (
            replace(column, heads_row=True),
            [cell if cell.value is not None else Cell(None, detail="not set") for cell in cells],
        ),
        (Column("runs", "Runs", Style.COUNT), Cells(map(len, groups.values()))),
    ]
    for metric in metrics or scope.grouped_metrics:
        scores = [mean_scores(scope, members, metric) for members in groups.values()]
        spreads = [float(values.std(ddof=1)) if len(values) > 1 else None for values in scores]
        means = score_cells(np.array([values.mean() for values in scores]))
        marked = [
            cell if sd is None else cell._replace(detail=f"± {sd:.4f}") for cell, sd in zip(means, spreads, strict=True)
        ]
        spread = Column(f"{metric.name}_sd", "Standard deviation", formats=FOR_PROGRAMS)
        columns += [(metric_column(scope, metric), marked), (spread, Cells(spreads))]
    notes = ["Each row is the mean of its runs, ± their standard deviation.", *warning_notes(entries)]
    return table_of("board", f"runs grouped by {label}", columns, notes=notes, threshold=scope.threshold)


def trade_off(
    scope: Scope, entries: Sequence[Entry], metric: Metric, name: str, *, higher: bool
) -> tuple[Table, dict[str, Any]]:
    """The runs on the Pareto front, and the chart's data."""
    entries = [entry for entry in entries if as_number(entry.params.get(name)) is not None]
    costs = np.array([as_number(entry.params[name]) for entry in entries], np.float64)
    scores = mean_scores(scope, entries, metric)
    front = pareto_front(-costs if higher else costs, scores)
    columns = [
        *system_columns([entries[at] for at in front]),
        param_column(name, [entries[at].params[name] for at in front], group=""),
        (Column(metric.name, metric.label), Cells(scores[front])),
    ]
    side = "higher" if higher else "lower"
    note = (
        f"The Pareto front: no other run has both a {side} {name} and a higher {metric.label}. "
        f"It is taken over all {len(entries):,} runs that have this parameter, not only each system's latest."
    )
    chart = {
        "x": costs.tolist(),
        "y": scores.tolist(),
        "names": distinct_names(entries),
        "links": [entry.url for entry in entries],
        "marked": front,
        "lineEnd": (min if higher else max)(costs.tolist(), default=None),
        "axes": [name, metric.label],
        "markedName": "Pareto front",
    }
    title, run_ids = f"{metric.label} against {name}", [entries[at].run for at in front]
    return table_of("pareto", title, columns, row_ids=run_ids, notes=[note], threshold=scope.threshold), chart


def differing_params(entries: Sequence[Entry]) -> Table:
    facts: list[dict[str, Flat]] = [
        entry.params | ({"(commit)": entry.commit} if entry.commit else {}) for entry in entries
    ]
    names = [name for name in sorted({n for one in facts for n in one}) if len({one.get(name) for one in facts}) > 1]
    columns: list[ColumnData] = [(name_column("parameter", "Parameter"), Cells(names))]
    for entry, label, one in zip(entries, distinct_names(entries), facts, strict=True):
        cells = [Cell(str(one[name])) if name in one else Cell(None, detail="not set") for name in names]
        columns.append((Column(f"run-{entry.run}", label, Style.TEXT, low_first=True), cells))
    return table_of("parameters", "parameters that differ", columns)
