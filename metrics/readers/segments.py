"""Reads the further columns of a queries file, and sorts the judged queries into segments by them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import count, islice
from typing import Any

import numpy as np
import polars as pl

from ..model import limits
from ..model.arrays import Floats
from ..model.judgments import Judgments
from ..model.notes import SAMPLE_SIZE, InputError, Note, excerpt, note, refusal
from ..model.segments import Segment, Segments
from .columns.cells import clean_ids
from .columns.numbers import parse_numbers
from .formats.fields import LISTS, as_text, flattened
from .formats.records import Record
from .io.source import Source
from .raw_table import Columns, RawTable
from .texts import table_with_further_columns

MOST_VALUES = 50
MOST_COLUMNS = 50
LONGEST_VALUE = 100
_WEIGHT = "weight"
_BATCH_RECORDS = 20_000
_ROW_NUMBERS = re.compile(r"|Unnamed: [0-9]+|__index_level_[0-9]+__")  # As pandas and R write them.

_Cells = tuple[pl.Series, dict[str, pl.Series]]  # Some rows' ids, and their further columns.


def read_segment_columns(source: Source) -> pl.DataFrame:
    """The column "id", and each column that is not the id, the text or the title. All are text; a blank is null.

    The frame has up to one column and one character more than the limits, so that `segments_of` can tell that they
    were passed.
    """
    table, roles = table_with_further_columns(source)
    allowance, rows, frames = source.allowance(), 0, []
    for ids, further in _of_records(table, roles, table.records()) if table.records else _of_rows(table, roles):
        rows += len(ids)
        limits.ROWS.check(rows, table.file)
        allowance.check_held_rows(rows * (1 + len(further) // 5))
        frame = pl.DataFrame({"id": clean_ids(ids)} | {name: _tidy(cells) for name, cells in further.items()})
        frames.append(frame.filter(frame["id"] != ""))
    return pl.concat([pl.DataFrame(schema={"id": pl.String}), *frames], how="diagonal")


def _tidy(cells: pl.Series) -> pl.Series:
    short = clean_ids(cells.str.strip_chars().str.head(2 * LONGEST_VALUE))
    return short.str.replace_all(r"\p{Cc}", " ").str.head(LONGEST_VALUE + 1).replace("", None)


class _Names:
    """Gives each further column a distinct name, as long as there is room for it."""

    def __init__(self) -> None:
        self.given: dict[Any, str] = {}

    def of(self, key: Any, written: str) -> str | None:
        if key not in self.given:
            name = excerpt(written.strip(), LONGEST_VALUE)
            room = MOST_COLUMNS + 1 + _is_weight(name)
            if len(self.given) >= room or _ROW_NUMBERS.fullmatch(name):
                return None
            taken = {"id", *self.given.values()}
            spellings = (name if number == 1 else f"{name} ({number})" for number in count(1))
            self.given[key] = next(spelling for spelling in spellings if spelling not in taken)
        return self.given[key]


def _is_weight(name: str) -> bool:
    return name.casefold() == _WEIGHT


def _of_rows(table: RawTable, roles: Columns) -> Iterator[_Cells]:
    names = _Names()
    for at, name in enumerate(table.names):
        if table.has_header and at not in roles.values():
            names.of(at, name)
    for batch in table.read({"query": roles["query"]} | {str(at): at for at in names.given}):
        yield batch.rows["query"], {name: batch.rows[str(at)] for at, name in names.given.items()}


def _of_records(table: RawTable, roles: Columns, records: Iterable[Record]) -> Iterator[_Cells]:
    """A field may first appear in any record."""
    id_name, used = table.names[roles["query"]], {table.names[at] for at in roles.values()}
    names, remaining = _Names(), iter(records)
    while some := [record for _, record in islice(remaining, _BATCH_RECORDS)]:
        ids = [as_text(record[id_name] if id_name in record else flattened(record).get(id_name)) for record in some]
        rows = [
            {name: text for key, text in _fields(record, used) if (name := names.of(key, key[-1]))} for record in some
        ]
        further = {name: pl.Series([row.get(name) for row in rows], dtype=pl.String) for name in names.given.values()}
        yield pl.Series(ids, dtype=pl.String), further


def _fields(record: Mapping[Any, Any], used: set[str]) -> Iterator[tuple[tuple[str, ...], str]]:
    """Those of BEIR's `metadata` count too. A list or an object gives a blank, under the outer field's name."""
    for key, value in record.items():
        if (name := as_text(key)) in used:
            continue
        inner = value.items() if name == "metadata" and isinstance(value, Mapping) else [(None, value)]
        for part, cell in inner:
            if isinstance(cell, (Mapping, *LISTS)):
                yield (name,), ""
            else:
                text = str(cell).lower() if isinstance(cell, bool) else "" if cell != cell else as_text(cell)
                yield (name,) if part is None else (name, as_text(part)), text[: 2 * LONGEST_VALUE]


def segments_of(columns: pl.DataFrame, judgments: Judgments, file: str) -> Segments:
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
    weight = next(filter(_is_weight, names), None)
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


def _positions(ids: pl.Series, judgments: Judgments) -> pl.Series:
    """Each id's position among the judged queries, or null. As a run may, the file may name queries by their text."""
    known, texts = judgments.query_ids, judgments.query_names
    if texts is not None and not ids.is_in(known.implode()).any() and texts.is_unique().all():
        known = texts
    return ids.replace_strict(known, np.arange(len(known)), default=None, return_dtype=pl.Int64)


def _for_each_query(column: str, cells: pl.Series, query: pl.Series, ids: pl.Series) -> pl.Series:
    """In the judgments' order, with "" for a blank."""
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
    """In the order of their numbers or else of their texts, with the blank last."""
    numbers, blank = _numbers(cells), (cells == "").to_numpy()
    words, values = cells.filter(np.isnan(numbers) & ~blank), cells.filter(~blank).unique().to_list()
    if len(values) <= MOST_VALUES:
        found = [Segment(column, value, np.flatnonzero((cells == value).to_numpy())) for value in sorted(values)]
        found.sort(key=lambda segment: segment.value.casefold() if len(words) else numbers[segment.queries[0]])
    elif len(words):
        raise refusal("column_too_varied", column=column, count=len(values), most=MOST_VALUES, text=words[0])
    else:
        found = list(_quartiles(column, cells, numbers))
    return found + [Segment(column, "", np.flatnonzero(blank))] * bool(blank.any())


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
