"""How a page calms a table of ranked systems: it draws one interval as a bar, and leaves out what says little.

This works from the table alone, so a final board that was frozen long ago is drawn like any other.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

from rankboard.tables.table import COULD_BE_BEST, Column, Row, Style, Table, show, values_at

FILLED_DOT = "●"


class Bar(NamedTuple):
    """The places are in percent of the axis."""

    start: float
    dot: float
    end: float
    could_be_best: bool


@dataclass(frozen=True)
class Axis:
    """The scale of the bars on one page. Each column is given by its position."""

    low: float
    high: float
    intervals: int
    dots: int
    could_be_best: int | None
    is_of_ranks: bool

    @classmethod
    def of(cls, table: Table, intervals: int, positions: Collection[int]) -> "Axis | None":
        """Returns None if none of these rows has an interval."""
        ranges = [one for one in values_at(table.cells[intervals], list(positions)) if isinstance(one, tuple)]
        if not ranges:
            return None
        is_of_ranks = table.columns[intervals].name == "rank_interval"
        dots = cast(int, table.position("rank")) if is_of_ranks else intervals - 1
        low, high = min(low for low, _ in ranges), max(high for _, high in ranges)
        return cls(low, high, intervals, dots, table.position("could_be_best"), is_of_ranks)

    @property
    def ends(self) -> list[str]:
        return [show(end, Style.COUNT if isinstance(end, int) else Style.TWO_DECIMALS) for end in (self.low, self.high)]

    def bar(self, row: Row) -> Bar | None:
        interval, dot = row.cells[self.intervals].value, row.cells[self.dots].value
        if not isinstance(interval, tuple) or not isinstance(dot, int | float):
            return None
        could_be_best = self.could_be_best is not None and bool(row.cells[self.could_be_best].value)
        return Bar(self._place(interval[0]), self._place(dot), self._place(interval[1]), could_be_best)

    def _place(self, value: float) -> float:
        return 100 * (value - self.low) / (self.high - self.low) if self.high > self.low else 50


@dataclass(frozen=True)
class Layout:
    """Columns are given by their positions. The empty layout shows a table as it is."""

    drawn: int | None = None  # The column of intervals that become bars.
    optional: list[int] = field(default_factory=list)
    hidden: set[int] = field(default_factory=set)
    same_values: list[tuple[str, str]] = field(default_factory=list)  # The label and the text of each such column.


def is_ranking(table: Table) -> bool:
    return table.position("rank") is not None and table.position("system") is not None


def layout_of(table: Table, wanted: Collection[str]) -> Layout:
    """`wanted` names the columns that the reader asked for, which are never hidden."""
    if not is_ranking(table):
        return Layout()
    columns = {at: table.columns[at] for at in table.shown_in("html")}
    intervals = [at for at, column in columns.items() if column.style is Style.RANGE]
    optional = [at for at, column in columns.items() if at in intervals[1:] or column.name == "borda_rank"]
    main_score = next((column.name for column in columns.values() if column.style is Style.SCORE), "")
    needed = {*wanted, "rank", "system", main_score, table.default_sort}
    others = [
        at
        for at, column in columns.items()
        if not (at in optional or at in intervals or column.is_paged or column.name in needed)
    ]
    same = {at: text for at in others if (text := _same_text(table, at)) is not None}
    hidden = {*same, *(at for at in optional if columns[at].name not in wanted)}
    same_values = [(columns[at].label, text) for at, text in same.items() if text]
    return Layout(next(iter(intervals), None), optional, hidden, same_values)


def _same_text(table: Table, at: int) -> str | None:
    """Returns the text that a column has in every row, or None if its rows differ or have more than a text."""
    if len(table.order) < 2:
        return None
    cells, style = table.cells[at], table.columns[at].style
    values: set[Any] = set(values_at(cells, table.order))
    # Rounding keeps the order, so the ends are enough. Writing out every value would slow a large board.
    ends = {min(values), max(values)} if style in (Style.SCORE, Style.TIME) and None not in values else values
    if len(ends) > 2 or len(texts := {show(value, style) for value in ends}) > 1:
        return None
    has_more = any(cell.url or cell.detail or cell.mark for cell in map(cells.__getitem__, table.order))
    return None if has_more else texts.pop()


def notes_on_page(table: Table, hidden: Collection[Column]) -> tuple[list[str], list[str]]:
    """Returns the table's notes without those on hidden columns, and apart from them the note on the bars."""
    on_bars = [FILLED_DOT + note[1:] for note in table.notes if note.startswith(COULD_BE_BEST)]
    left_out = (COULD_BE_BEST, *(column.label for column in hidden))
    return [note for note in table.notes if not note.startswith(left_out)], on_bars
