"""Tables from Python values: records whose cells may list documents, and nested `{query: documents}` mappings."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from collections.abc import Set as AbstractSet
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from metrics.notes import refusal
from metrics.readers.json_text import pairs_of
from metrics.readers.table import BATCH_ROWS, SAMPLE_ROWS, Batch, Columns, Table

Record = tuple[int, Mapping[Any, Any]]  # With its line or row number.

_SCALARS = frozenset({str, int, float, bool, type(None)})
_LISTS = (list, tuple, AbstractSet, np.ndarray)


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()  # JSON allows lone surrogates.
    if (
        isinstance(value, float | np.floating)
        and math.isfinite(value)
        and value == int(value)
        and abs(float(value)) < 2**53
    ):
        return str(int(value))  # Spreadsheets and pandas turn the id 7 into 7.0.
    return "" if value is None else as_text(str(value))


def _series(values: list[Any], role: str) -> pl.Series:
    kinds = set(map(type, values))
    try:
        if role in ("score", "rank") and kinds <= {float, int}:
            return pl.Series(np.array(values, np.float64))
        if kinds == {str}:
            return pl.Series(values, dtype=pl.String)
    except (OverflowError, UnicodeError, TypeError):
        pass
    return pl.Series([as_text(value) for value in values], dtype=pl.String)


def _spread(name: str, value: Any) -> dict[str, Any]:
    """A cell as columns: itself, or lists of equal length where it holds documents with their values."""
    if isinstance(value, Mapping):
        keys, values = pairs_of(value)
        if values and isinstance(values[0], Mapping) and all(isinstance(item, Mapping) for item in values):
            return _spread(name, values) | {name: keys}
        return {name: keys, "value": values} if keys else {name: []}
    if not isinstance(value, _LISTS):
        return {name: value}
    items = list(value)
    if items and all(isinstance(item, Mapping) for item in items):
        return {str(key): [item.get(key) for item in items] for key in {k: None for item in items for k in item}}
    if items and all(isinstance(item, list | tuple) and len(item) == len(items[0]) for item in items):
        names = {2: (name, "value"), 3: (name, "rank", "value")}.get(len(items[0]))
        if names:
            return {key: [item[at] for item in items] for at, key in enumerate(names)}
    return {name: items}


def flattened(record: Mapping[Any, Any]) -> dict[str, Any]:
    """A record as cells, each one value or a list with one for each document."""
    if _SCALARS.issuperset(map(type, record.values())) and all(type(name) is str for name in record):
        return record if type(record) is dict else dict(record)
    flat: dict[str, Any] = {}
    for name, value in record.items():
        for key, cell in _spread(as_text(name), value).items():
            flat[f"{name} {key}" if key != name and (key in record or key in flat) else key] = cell
    return flat


def records_table(file: str, format_name: str, records: Callable[[], Iterable[Record]], place: str) -> Table:
    head = [record for _, record in islice(records(), SAMPLE_ROWS // 10)]
    first = list(map(flattened, head))
    ordered = not any(isinstance(cell, set | frozenset) for record in head for cell in record.values())
    # An empty list says nothing about the columns of the others.
    filled = [flat for flat in first if not any(isinstance(cell, list) and not cell for cell in flat.values())]
    names = list({name: None for flat in filled + first for name, cell in flat.items() if not filled or _holds(cell)})
    lists = frozenset(at for at, name in enumerate(names) if any(isinstance(flat.get(name), list) for flat in first))

    def read(columns: Columns) -> Iterator[Batch]:
        return _batches(file, records(), {role: names[at] for role, at in columns.items()}, place)

    sample = [row for flat in first for row in _sample_rows([flat.get(name) for name in names])]
    return Table(file, format_name, names, sample[:SAMPLE_ROWS], read, place=place, list_columns=lists, ordered=ordered)


def _holds(cell: Any) -> bool:
    return not isinstance(cell, list) or bool(cell)


def _sample_rows(cells: list[Any]) -> Iterator[list[str]]:
    longest = max((len(cell) for cell in cells if isinstance(cell, list)), default=1)
    for at in range(max(1, min(longest, 10))):
        picked = ((cell[at] if at < len(cell) else None) if isinstance(cell, list) else cell for cell in cells)
        yield [as_text(cell) for cell in picked]


def _batches(file: str, records: Iterable[Record], names: Mapping[str, str], place: str) -> Iterator[Batch]:
    cells: dict[str, list[Any]] = {role: [] for role in names}
    lines: list[int] = []
    empty: list[str] = []
    entries = 0

    def flush() -> Batch:
        rows = pl.DataFrame({role: _series(values, role) for role, values in cells.items()})
        batch = Batch(rows.with_columns(line=pl.Series(lines, dtype=pl.Int64)), empty_queries=tuple(empty))
        for values in (*cells.values(), lines, empty):
            values.clear()
        return batch

    for number, record in records:
        flat = flattened(record)
        if flat is record and place != "entry":  # No lists, so one row.
            for role, name in names.items():
                cells[role].append(flat.get(name))
            lines.append(number)
            if len(lines) >= BATCH_ROWS:
                yield flush()
            continue
        docs, query = flat.get(names.get("doc", "")), as_text(flat.get(names["query"]))
        if docs == [] if isinstance(docs, list) else docs is None and "doc" in names and _has_empty_list(flat):
            empty.append(query)
            continue
        count = len(docs) if isinstance(docs, list) else 1
        at = f'query "{query}"' if place == "entry" else f"{place} {number}"
        for role, name in names.items():
            cells[role] += _aligned(flat.get(name), count, role, file, at, absent=name not in flat)
        if "value" in flat and isinstance(docs, list) and "value" not in names.values() and len(names) == 2:
            raise refusal("json_shape", file=file, at=at, expected="a plain list, as before", found="ids with values")
        lines += range(entries + 1, entries + count + 1) if place == "entry" else [number] * count
        entries += count
        if len(lines) >= BATCH_ROWS:
            yield flush()
    yield flush()


def _has_empty_list(flat: Mapping[str, Any]) -> bool:
    return not all(map(_holds, flat.values()))


def _aligned(cell: Any, count: int, role: str, file: str, at: str, *, absent: bool) -> list[Any]:
    values = cell if isinstance(cell, list) else [cell] * count
    if absent and role == "grade" and count > 1:
        raise refusal("json_shape", file=file, at=at, expected="ids with grades, as elsewhere", found="a plain list")
    if len(values) != count:
        raise refusal("json_shape", file=file, at=at, expected=f"a {role} for each of {count} ids", found=len(values))
    if any(issubclass(kind, (Mapping, *_LISTS)) for kind in set(map(type, values))):
        raise refusal("json_shape", file=file, at=at, expected=f"one {role}", found="a list or an object")
    return values


def nested_table(file: str, mapping: Mapping[Any, Any], format_name: str = "nested JSON") -> Table:
    queries, documents = pairs_of(mapping)

    def records() -> Iterator[Record]:
        for number, (query, docs) in enumerate(zip(queries, documents, strict=True), 1):
            yield number, {"query id": query, "doc id": [] if docs is None else docs}

    return records_table(file, format_name, records, "entry")
