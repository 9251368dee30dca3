"""Parts of the judged queries, from the further columns of a queries file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .arrays import Floats, Ints
from .conventions import check_choice
from .notes import Note

SMALL_SEGMENT = 10  # One with fewer queries is marked.


@dataclass(frozen=True, eq=False)
class Segment:
    column: str
    value: str  # Empty for a blank.
    queries: Ints  # Positions in the judgments' query ids, ascending. Never empty.

    @property
    def name(self) -> str:
        return f"{self.column}={self.value}"

    @property
    def label(self) -> str:
        return f"{self.column}={self.value or '(blank)'}"

    @property
    def is_small(self) -> bool:
        return len(self.queries) < SMALL_SEGMENT


@dataclass(frozen=True, eq=False)
class Segments:
    # Each column's segments cover all queries.
    by_column: Mapping[str, Sequence[Segment]] = field(default_factory=dict)
    weights: Floats | None = None  # For each judged query, from a column named "weight".
    notes: Sequence[Note] = ()

    @property
    def all(self) -> list[Segment]:
        return [segment for segments in self.by_column.values() for segment in segments]

    def named(self, name: str) -> Segment:
        by_name = {segment.name: segment for segment in self.all}
        return by_name[check_choice("segment", name, tuple(by_name))]

    def of_column(self, column: str) -> Sequence[Segment]:
        return self.by_column[check_choice("column of segments", column, tuple(self.by_column))]
