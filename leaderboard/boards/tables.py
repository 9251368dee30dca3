"""Tables as data. Pages, the API and exports all render these same rows."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from metrics.arrays import Floats
from metrics.standing import settled

Value = float | int | str | datetime | tuple[float, float] | None

# Where a column appears. People read marks and ranges; programs want a column for each number.
FOR_PEOPLE = frozenset({"html", "md", "tex"})
FOR_PROGRAMS = frozenset({"csv", "json"})
EVERYWHERE = FOR_PEOPLE | FOR_PROGRAMS
NOT_IN_PRINT = FOR_PROGRAMS | {"html"}
ON_PAGE = frozenset({"html"})


class Style(StrEnum):
    TEXT = "text"
    SCORE = "score"
    DIFFERENCE = "difference"
    RANGE = "range"
    P = "p"
    TWO_DECIMALS = "coarse"
    COUNT = "count"
    GRADE = "grade"
    MOVE = "move"  # Places gained or lost.
    TIME = "time"
    MOMENT = "moment"
    NUMBER = "number"  # As it was given.
    ACTION = "action"  # A link with nothing to sort by.


@dataclass(frozen=True)
class Column:
    key: str
    label: str
    style: Style = Style.SCORE
    group: str = ""
    help: str = ""
    low_first: bool = False  # Whether the first click puts the lowest on top, as for names and ranks.
    heads_row: bool = False
    formats: frozenset[str] = EVERYWHERE


class Cell(NamedTuple):
    value: Value
    url: str = ""
    best: bool = False
    detail: str = ""  # Small print beside the value.
    mark: str = ""  # A sign that the table's notes explain. It follows the detail, if there is one.
    heat: float | None = None  # From 0 to 1, for its shade in a heat map.


class Row(NamedTuple):
    cells: list[Cell]
    key: int | str = ""


Filled = tuple[Column, Sequence[Cell]]


@dataclass(frozen=True)
class Table:
    name: str  # In URLs and file names.
    title: str
    columns: list[Column]
    rows: list[Row]
    notes: list[str] = field(default_factory=list)
    threshold: float | None = None  # The one that its binary scores are at, if there is just one.

    def position(self, key: str) -> int | None:
        return next((at for at, column in enumerate(self.columns) if column.key == key), None)

    def sorted_by(self, at: int, *, descending: bool) -> "Table":
        """Stable in both directions, with empty cells last."""
        filled = [row for row in self.rows if row.cells[at].value is not None]
        filled.sort(key=lambda row: _sort_key(row.cells[at].value), reverse=descending)
        return replace(self, rows=filled + [row for row in self.rows if row.cells[at].value is None])

    def shown_in(self, format_name: str) -> list[int]:
        return [at for at, column in enumerate(self.columns) if format_name in column.formats]


def table_of(
    name: str,
    title: str,
    filled: Sequence[Filled],
    *,
    keys: Sequence[int] = (),
    notes: Iterable[str] = (),
    threshold: float | None = None,
) -> Table:
    by_row = zip(*(cells for _, cells in filled), strict=True)
    rows = [Row(list(cells), keys[at] if keys else "") for at, cells in enumerate(by_row)]
    return Table(name, title, [column for column, _ in filled], rows, list(notes), threshold)


def _sort_key(value: Value) -> tuple[float, str]:
    if isinstance(value, str):
        return (len(value), value) if value.isdecimal() else (math.inf, value.casefold())
    if isinstance(value, datetime):
        return value.timestamp(), ""
    number = value[0] if isinstance(value, tuple) else value or 0
    return float(f"{number:.12g}"), ""


def name_column(key: str, label: str) -> Column:
    return Column(key, label, Style.TEXT, low_first=True, heads_row=True)


def cells_of(values: Iterable[Value] | np.ndarray) -> list[Cell]:
    """NaN is an empty cell."""
    listed = values.tolist() if isinstance(values, np.ndarray) else values
    return [Cell(None if value != value else value) for value in listed]


def score_cells(values: Floats) -> list[Cell]:
    """With the best marked, unless there is nothing to choose between. NaN is an empty cell."""
    level = settled(values)
    present = level[~np.isnan(level)]
    top = present.max() if len(present) and present.min() < present.max() else np.nan
    pairs = zip(values.tolist(), (level == top).tolist(), strict=True)
    return [Cell(None if value != value else value, best=is_best) for value, is_best in pairs]


def interval_columns(key: str, low: Floats, high: Floats, group: str = "", about: str = "") -> list[Filled]:
    ranges = [None if math.isnan(a) else (a, b) for a, b in zip(low.tolist(), high.tolist(), strict=True)]
    return [
        (Column(f"{key}_interval", "95% interval", Style.RANGE, group, about, formats=FOR_PEOPLE), cells_of(ranges)),
        (Column(f"{key}_low", "Interval, from", formats=FOR_PROGRAMS), cells_of(low)),
        (Column(f"{key}_high", "Interval, to", formats=FOR_PROGRAMS), cells_of(high)),
    ]


def show(value: Value, style: Style) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return value
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}" if style is Style.MOMENT else f"{value:%Y-%m-%d}"
    if isinstance(value, tuple):
        return f"{value[0]:z.4f} to {value[1]:z.4f}"
    if style is Style.P:
        return f"{value:.4f}" if value >= 0.001 else f"{value:.3e}" if value > 1e-300 else "< 1e-300"
    if style is Style.MOVE and not value:
        return "0"
    patterns = {
        Style.MOVE: "+,",
        Style.GRADE: "g",
        Style.NUMBER: "",
        Style.COUNT: ",",
        Style.DIFFERENCE: "+z.4f",
        Style.TWO_DECIMALS: "z.2f",
    }
    return format(value, patterns.get(style, ".4f"))
