"""Tables as data. Pages, the API and exports all render these same rows."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from itertools import groupby
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rankboard.metrics.analysis.ordering import rounded
from rankboard.metrics.model.arrays import Floats
from rankboard.metrics.model.scales import PLAIN, Scale

T = TypeVar("T")
Value = float | int | str | datetime | tuple[float, float] | None

# Where a column appears. People read marks and ranges; programs want a column for each number.
FOR_PEOPLE = frozenset({"html", "md", "tex"})
FOR_PROGRAMS = frozenset({"csv", "json"})
EVERYWHERE = FOR_PEOPLE | FOR_PROGRAMS
NOT_IN_PRINT = FOR_PROGRAMS | {"html"}
ON_PAGE = frozenset({"html"})
# The names of two columns for programs, which come last in a CSV file.
RELEVANCE, WARNINGS = "relevance", "warnings"
# The marks that a cell can have. A note that explains one starts with it.
WARNED, REPORTED, SIGNIFICANT = "!", "†", "*"
COULD_BE_BEST = "★"  # In print alone. A page fills the dot of the row's bar instead.
ON_DIFFERENCES = "Small figures are differences from"  # How the note on a baseline starts.


class Style(StrEnum):
    TEXT = "text"
    SCORE = "score"
    DIFFERENCE = "difference"
    RANGE = "range"
    P = "p"
    TWO_DECIMALS = "coarse"
    ONE_DECIMAL = "tenths"
    AMOUNT = "amount"  # Four significant digits, however small it is.
    COUNT = "count"
    GRADE = "grade"
    MOVE = "move"  # Places gained or lost.
    TIME = "time"
    MOMENT = "moment"
    NUMBER = "number"  # As it was given.
    ACTION = "action"  # A link with nothing to sort by.


@dataclass(frozen=True, slots=True)
class Column:
    name: str  # In URLs, CSV and JSON.
    label: str
    style: Style = Style.SCORE
    group: str = ""
    help: str = ""
    low_first: bool = False  # Whether the first click puts the lowest on top, as for names and ranks.
    heads_row: bool = False
    formats: frozenset[str] = EVERYWHERE
    is_paged: bool = False  # Whether it is one of a kind of which there can be hundreds, so that a page shows some.


class Cell(NamedTuple):
    value: Value
    url: str = ""
    best: bool = False
    detail: str = ""  # Small print beside the value.
    mark: str = ""  # A sign that the table's notes explain. It follows the detail, if there is one.
    heat: float | None = None  # From 0 to 1, for its shade in a heat map.
    sets: tuple[str, str] | None = None  # In place of `url`: a link to the same page with this parameter and value.
    detail_number: float | None = None  # The score that `detail` shows, for an export with other digits.


Decorate = Callable[[int, Cell], Cell]  # From a position and its cell so far.


class Row(NamedTuple):
    cells: Sequence[Cell]
    id: int | str = ""


class LazyList(Sequence[T]):
    """A page shows 50 rows of what may be thousands, so a cell or a row is made only when it is asked for."""

    def __init__(self, count: int, make: Callable[[int], T]) -> None:
        self._places, self._make = range(count), make

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, at: Any) -> Any:
        return list(map(self._make, self._places[at])) if isinstance(at, slice) else self._make(self._places[at])

    def __iter__(self) -> Iterator[T]:
        return map(self._make, self._places)


class Cells(LazyList[Cell]):
    """A column's values, and what makes a cell of each without changing its value. NaN is an empty cell."""

    def __init__(self, values: Iterable[Value] | np.ndarray, decorate: Decorate | None = None) -> None:
        self.numbers = values if isinstance(values, np.ndarray) and values.dtype.kind in "if" else None
        self._values: Sequence[Value]
        if self.numbers is not None:
            self._values = LazyList(len(self.numbers), self.numbers.item)
        elif isinstance(values, LazyList):
            self._values = values
        else:
            self._values = values.tolist() if isinstance(values, np.ndarray) else list(values)
        value_at = self._values.__getitem__ if self.numbers is None else self.numbers.item

        def make(at: int) -> Cell:
            value = value_at(at)
            cell = Cell(None if value != value else value)
            return decorate(at, cell) if decorate else cell

        super().__init__(len(self._values), make)

    def values_at(self, positions: Sequence[int]) -> list[Value]:
        """Returns these rows' values, which is much faster than making their cells."""
        found = map(self._values.__getitem__, positions) if self.numbers is None else self.numbers[positions].tolist()
        return [None if value != value else value for value in found]

    def decorated(self, decorate: Decorate) -> "Cells":
        """The same values, with more on each cell."""
        more, make = copy(self), self._make
        more._make = lambda at: decorate(at, make(at))
        return more


class SparseCells(Sequence[Cell]):
    """A column that may be nearly empty. It is small, since a table can have very many."""

    __slots__ = ("_count", "numbers", "values")

    def __init__(self, count: int, values: Mapping[int, Value], numbers: Mapping[int, float] | None = None) -> None:
        """`numbers` are those of the values that are written as text, but sorted as numbers."""
        self._count, self.values, self.numbers = count, values, numbers

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, at: Any) -> Any:
        return Cell(self.values.get(range(self._count)[at]))


ColumnData = tuple[Column, Sequence[Cell]]


def values_at(cells: Sequence[Cell], positions: Sequence[int]) -> list[Value]:
    """Returns these rows' values, with None for an empty cell."""
    if type(cells) is Cells:  # isinstance is slow for an abstract class, and there may be very many columns.
        return cells.values_at(positions)
    if type(cells) is SparseCells:
        return list(map(cells.values.get, positions))
    return [None if (value := cells[at].value) != value else value for at in positions]


@dataclass(frozen=True)
class Table:
    name: str  # In URLs and file names.
    title: str
    columns: list[Column]
    cells: list[Sequence[Cell]]  # For each column.
    row_ids: Sequence[int | str]  # The run at each position in those, if the rows are runs.
    order: Sequence[int]  # The positions that are shown as rows, in order.
    notes: list[str] = field(default_factory=list)
    threshold: float | None = None  # The one that its binary scores are at, if there is just one.
    default_sort: str = ""  # A column's name.
    is_main: bool = False  # A page's main table is sorted by `sort`, and each other one by `NAME-sort`.
    ranks_teams: bool = False  # As a final board does, so that it needs its owners even in a paper.
    caveats: Sequence[str] = ()  # What its page says above all its tables, for an export to repeat.

    @property
    def all_notes(self) -> list[str]:
        return list(dict.fromkeys([*self.notes, *self.caveats]))

    def sorted_by_default(self, column: str, *, is_main: bool = False) -> "Table":
        return replace(self, default_sort=column, is_main=is_main)

    @property
    def has_rows(self) -> bool:
        return bool(self.order)

    @property
    def rows(self) -> Sequence[Row]:
        def row(number: int) -> Row:
            at = self.order[number]
            return Row(
                LazyList(len(self.cells), lambda column: self.cells[column][at]),
                self.row_ids[at] if self.row_ids else "",
            )

        return LazyList(len(self.order), row)

    def position(self, name: str) -> int | None:
        return next((at for at, column in enumerate(self.columns) if column.name == name), None)

    def sorted_by(self, column: int, *, descending: bool) -> "Table":
        """Stable in both directions, with empty cells last."""
        cells = self.cells[column]
        if isinstance(cells, Cells) and cells.numbers is not None:
            order = np.array(self.order, np.int64)
            digits, exponent = np.frexp(cells.numbers[order])
            level = np.ldexp(rounded(digits), exponent)
            return replace(self, order=order[np.argsort(-level if descending else level, kind="stable")].tolist())
        values = values_at(cells, range(len(cells)))
        keys = list(map(_sort_key, values))
        present = sorted((at for at in self.order if values[at] is not None), key=keys.__getitem__, reverse=descending)
        if isinstance(cells, SparseCells) and cells.numbers:
            present = by_number(present, cells.numbers.get, descending=descending)
        return replace(self, order=present + [at for at in self.order if values[at] is None])

    def shown_in(self, format_name: str) -> list[int]:
        return [at for at, column in enumerate(self.columns) if format_name in column.formats]


def table_of(
    name: str,
    title: str,
    columns: Sequence[ColumnData],
    *,
    row_ids: Sequence[int | str] = (),
    notes: Iterable[str] = (),
    threshold: float | None = None,
) -> Table:
    [length] = {len(cells) for _, cells in columns}
    headings, cells = [column for column, _ in columns], [cells for _, cells in columns]
    return Table(name, title, headings, cells, row_ids, range(length), list(notes), threshold)


def by_number(items: Iterable[T], number: Callable[[T], float | None], *, descending: bool) -> list[T]:
    """Stable in both directions. Those without a number come last."""

    def key(item: T) -> tuple[bool, float]:
        value = number(item)
        return value is None, (value or 0) * (-1 if descending else 1)

    return sorted(items, key=key)


def _sort_key(value: Value) -> tuple[float, str]:
    if isinstance(value, str):
        return (len(value), value) if value.isdecimal() else (math.inf, value.casefold())
    if isinstance(value, datetime):
        return value.timestamp(), ""
    number = value[0] if isinstance(value, tuple) else value or 0
    return float(f"{number:.12g}"), ""


def column_groups(columns: Sequence[Column]) -> list[tuple[str, int]]:
    """The labels and spans of the upper header row. Empty if no column has a group."""
    spans = [(group, len(list(members))) for group, members in groupby(column.group for column in columns)]
    return spans if any(group for group, _ in spans) else []


def name_column(name: str, label: str) -> Column:
    return Column(name, label, Style.TEXT, low_first=True, heads_row=True)


def score_cells(values: Floats, scale: Scale = PLAIN) -> Cells:
    """The best score is marked, unless all are equal."""
    level = rounded(scale.sign * values)
    present = level[~np.isnan(level)]
    top = present.max() if len(present) and present.min() < present.max() else np.nan
    best = set(np.flatnonzero(level == top).tolist())
    return Cells(values, lambda at, cell: cell._replace(best=True) if at in best else cell)


def shaded(cells: Cells, scores: Floats) -> Cells:
    """Shades cells for a heat map, from the lowest score to the highest."""
    present = scores[~np.isnan(scores)]
    if not len(present):
        return cells
    heat = (scores - present.min()) / np.ptp(present) if np.ptp(present) > 1e-12 else np.full(len(scores), 0.5)
    return cells.decorated(lambda at, cell: cell if cell.value is None else cell._replace(heat=heat.item(at)))


def interval_columns(name: str, low: Floats, high: Floats, group: str = "", about: str = "") -> list[ColumnData]:
    ranges = LazyList(len(low), lambda at: None if math.isnan(low[at]) else (low.item(at), high.item(at)))
    return [
        (Column(f"{name}_interval", "95% interval", Style.RANGE, group, about, formats=FOR_PEOPLE), Cells(ranges)),
        (Column(f"{name}_low", "Interval, from", formats=FOR_PROGRAMS), Cells(low)),
        (Column(f"{name}_high", "Interval, to", formats=FOR_PROGRAMS), Cells(high)),
    ]


def show(value: Value, style: Style, digits: int = 4) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return value
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}" if style is Style.MOMENT else f"{value:%Y-%m-%d}"
    if isinstance(value, tuple):
        return " to ".join(format(end, "," if isinstance(end, int) else f"z.{digits}f") for end in value)
    if style is Style.P:
        return f"{value:.4f}" if value >= 0.001 else f"{value:.3e}" if value > 1e-300 else "< 1e-300"
    if style is Style.MOVE and not value:
        return "0"
    if style is Style.AMOUNT:
        return str(np.format_float_positional(value, 4, fractional=False, trim="-"))
    patterns = {
        Style.ONE_DECIMAL: ",.1f",
        Style.MOVE: "+,",
        Style.GRADE: "g",
        Style.NUMBER: "",
        Style.COUNT: ",",
        Style.DIFFERENCE: f"+z.{digits}f",
        Style.TWO_DECIMALS: "z.2f",
    }
    return format(value, patterns.get(style, f".{digits}f"))


class Sorted(NamedTuple):
    table: Table
    column: int | None  # The position of the column that it is sorted by.
    descending: bool


def parameter_name(table: Table, name: str) -> str:
    """The name under which a URL gives "sort", "dir" or "page" for this table."""
    return name if table.is_main else f"{table.name}-{name}"


def sort_table(table: Table, parameters: Mapping[str, Any]) -> Sorted:
    at = table.position(parameters.get(parameter_name(table, "sort"), ""))
    at = table.position(table.default_sort) if at is None else at
    if at is None:
        return Sorted(table, None, False)
    direction = parameters.get(parameter_name(table, "dir"), "")
    descending = {"asc": False, "desc": True}.get(direction, not table.columns[at].low_first)
    return Sorted(table.sorted_by(at, descending=descending), at, descending)
