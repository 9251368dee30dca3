"""Tables as data. Pages, the API and exports all render these same rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from metrics.standing import settled

Value = float | int | str | datetime | None


class Style(StrEnum):
    TEXT = "text"
    SCORE = "score"
    COUNT = "count"
    MOVE = "move"  # Places gained or lost.
    TIME = "time"


@dataclass(frozen=True)
class Column:
    key: str
    label: str
    style: Style = Style.SCORE
    group: str = ""
    help: str = ""
    low_first: bool = False  # Whether the first click puts the lowest on top, as for names and ranks.
    heads_row: bool = False


class Cell(NamedTuple):
    value: Value
    url: str = ""
    best: bool = False
    detail: str = ""  # Small print beside the value.


class Row(NamedTuple):
    cells: list[Cell]
    key: int | str = ""


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[Column]
    rows: list[Row] = field(default_factory=list)

    def position(self, key: str) -> int | None:
        return next((at for at, column in enumerate(self.columns) if column.key == key), None)

    def sorted_by(self, at: int, *, descending: bool) -> "Table":
        """Stable in both directions, with empty cells last."""
        filled = [row for row in self.rows if row.cells[at].value is not None]
        filled.sort(key=lambda row: _sort_key(row.cells[at].value), reverse=descending)
        return replace(self, rows=filled + [row for row in self.rows if row.cells[at].value is None])


def _sort_key(value: Value) -> tuple[float, str]:
    if isinstance(value, str):
        return (len(value), value) if value.isdecimal() else (np.inf, value.casefold())
    return value.timestamp() if isinstance(value, datetime) else round(value or 0, 12), ""


def name_column(key: str, label: str) -> Column:
    return Column(key, label, Style.TEXT, low_first=True, heads_row=True)


def score_cells(values: Sequence[float]) -> list[Cell]:
    """With the best marked, unless there is nothing to choose between."""
    level = settled(np.array(values))
    best = (level == level.max()) & (level.min() < level.max()) if len(values) else level
    return [Cell(value, best=is_best) for value, is_best in zip(values, best.tolist(), strict=True)]


def show(value: Value, style: Style) -> str:
    if value is None:
        return ""
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}"
    if isinstance(value, str):
        return value
    if style is Style.MOVE:
        return f"{value:+}" if value else "0"
    return f"{value:,}" if style is Style.COUNT else f"{value:.4f}"
