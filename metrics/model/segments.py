"""Parts of the judged queries, from the further columns of a queries file."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from rankboard.metrics.model.arrays import Floats, Ints, Mask
from rankboard.metrics.model.conventions import check_choice
from rankboard.metrics.model.judgments import JudgmentArrays
from rankboard.metrics.model.notes import SAMPLE_SIZE, InputError, Note, note, refusal
from rankboard.metrics.model.numbers import parse_numbers

MOST_VALUES = 50
MOST_COLUMNS = 50
LONGEST_VALUE = 100
WEIGHT = "weight"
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


def judged_so_far(segments: Sequence[Segment], waiting: Mask) -> list[Segment]:
    """Keeps only the judged queries, so that a segment's size is that of its mean, and none has an empty mean."""
    narrowed = (replace(one, queries=one.queries[~waiting[one.queries]]) for one in segments)
    return [one for one in narrowed if len(one.queries)]


def is_weight(name: str) -> bool:
    return name.casefold() == WEIGHT


def segments_of(columns: pl.DataFrame, judgments: JudgmentArrays, file: str) -> Segments:
    """`columns` is from `read_segment_columns`. Nothing is refused: what cannot be used gets a note about `file`."""
    names = [name for name in columns.columns if name != "id"]
    if not names:
        return Segments()
    query, ids = _positions(columns["id"], judgments), judgments.query_ids
    rows, query = columns.filter(query.is_not_null()), query.drop_nulls()
    if not rows.height:
        samples = {"ids": columns["id"].head(SAMPLE_SIZE).to_list(), "judged_ids": ids.head(SAMPLE_SIZE).to_list()}
        return Segments(notes=[note("segments_of_others", file=file, **samples)])

    notes: list[Note] = []
    if len(missing := ids.gather(np.setdiff1d(np.arange(len(ids)), query.to_numpy()))):
        sample = missing.head(SAMPLE_SIZE).to_list()
        notes.append(note("segments_missing", count=len(missing), total=len(ids), ids=sample))
    weight = next(filter(is_weight, names), None)
    others = [name for name in names if name != weight]
    if len(names) > MOST_COLUMNS:
        notes.append(note("too_many_columns", most=MOST_COLUMNS))
    by_column, weights = {}, None
    for name in others[:MOST_COLUMNS] + ([weight] if weight else []):
        try:
            # Polars takes a name such as ^a$ for a pattern, so the cells go without theirs.
            cells = _for_each_query(name, rows.get_column(name).alias("cell"), query, ids)
            if name == weight:
                weights = _weights(name, cells, ids)
            else:
                by_column[name] = _segments(name, cells)
        except InputError as unused:
            notes += unused.faults
    return Segments(by_column, weights, [found.about(file) for found in notes])


def _positions(ids: pl.Series, judgments: JudgmentArrays) -> pl.Series:
    """Each id's position among the judged queries, or null. As a run may, the file may name queries by their text."""
    known, texts = judgments.query_ids, judgments.query_names
    if texts is not None and not ids.is_in(known.implode()).any() and texts.is_unique().all():
        known = texts
    return ids.replace_strict(known, np.arange(len(known)), default=None, return_dtype=pl.Int64)


def _for_each_query(column: str, cells: pl.Series, query: pl.Series, ids: pl.Series) -> pl.Series:
    """Returns a column's values in the judgments' order, with "" for a blank."""
    filled = pl.DataFrame({"query": query, "cell": cells}).drop_nulls().unique(maintain_order=True)
    if not filled.height:
        raise refusal("column_blank", column=column)
    if (filled["cell"].str.len_chars() > LONGEST_VALUE).any():
        raise refusal("column_too_long", column=column, most=LONGEST_VALUE)
    if len(repeated := filled["query"].filter(filled["query"].is_duplicated())):
        raise refusal("column_conflicts", column=column, query=ids[repeated[0]])
    every = pl.int_range(len(ids), eager=True)
    return every.replace_strict(filled["query"], filled["cell"], default="")


def _numbers(cells: pl.Series) -> Floats:
    """NaN for a cell that is not clearly a finite number."""
    parsed, unclear = parse_numbers(cells.replace("", None))
    values = parsed.to_numpy()
    return np.where(np.isfinite(values) & ~unclear.to_numpy(), values, np.nan)


def _weights(column: str, cells: pl.Series, ids: pl.Series) -> Floats:
    weights = _numbers(cells)
    if len(bad := np.flatnonzero(~(weights >= 0))):
        raise refusal("bad_weights", column=column, query=ids[int(bad[0])], text=cells[int(bad[0])])
    if not weights.any():
        raise refusal("zero_weights", column=column)
    return weights


def _segments(column: str, cells: pl.Series) -> list[Segment]:
    """Lists a column's segments in the order of their numbers or else of their texts, with the blank last."""
    numbers, blank = _numbers(cells), (cells == "").to_numpy()
    words, values = cells.filter(np.isnan(numbers) & ~blank), cells.filter(~blank).unique().to_list()
    if len(values) <= MOST_VALUES:
        found = [Segment(column, value, np.flatnonzero((cells == value).to_numpy())) for value in sorted(values)]
        found.sort(key=lambda segment: segment.value.casefold() if len(words) else numbers[segment.queries[0]])
    elif len(words):
        raise refusal("column_too_varied", column=column, count=len(values), most=MOST_VALUES, text=words[0])
    else:
        found = list(_quartiles(column, cells, numbers))
    return [*found, Segment(column, "", np.flatnonzero(blank))] if blank.any() else found


def _quartiles(column: str, cells: pl.Series, numbers: Floats) -> Iterator[Segment]:
    """Each is named by its range. Equal numbers stay together, so there may be fewer than four."""
    filled = numbers[~np.isnan(numbers)]
    tops = np.quantile(filled, [0.25, 0.5, 0.75], method="inverted_cdf")
    tops = np.minimum(tops, np.nextafter(filled.max(), -np.inf))  # Or a very common highest number would take in all.
    quartile = np.where(np.isnan(numbers), -1, np.searchsorted(tops, numbers))
    for queries in (np.flatnonzero(quartile == at) for at in range(4)):
        if len(queries):
            ends = (cells[int(queries[pick(numbers[queries])])] for pick in (np.argmin, np.argmax))
            yield Segment(column, " to ".join(dict.fromkeys(ends)), queries)
