"""The way to read small TREC files without Polars, which takes longer to import than they take to score.

It takes only files in which the general readers would clean, note and refuse nothing. For others it raises
`UnusualError`, and those readers take over.
"""

import io
import string
import sys
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..model import limits
from ..model.arrays import Floats, Ints
from ..model.dicts import DictBlock, JudgedIds, UnusualError
from ..model.judgments import ListedJudgments
from ..model.notes import InputError
from .io.compression import decompressed
from .io.source import Source

# For all the files together. From about here on, Polars wins back the time of its import.
MOST_BYTES = 16 << 20
MOST_LINES = 250_000
PIECE_BYTES = 1 << 16  # Small, so that the next piece reuses the memory of the cells that are not kept.

_QRELS_WIDTH, _RUN_WIDTH = 4, 6

# No quote, bracket, comma or the like, by which a file could be of another format.
_PLAIN = (string.ascii_letters + string.digits + "_-+.:/#@=%~").encode()


class _Rows(NamedTuple):
    queries: list[str]
    docs: list[str]
    values: Floats  # Grades or scores.
    ranks: Floats  # Empty for judgments.


def small_contents(paths: Sequence[str]) -> list[bytes]:
    """Each file's bytes, without compression. A pipe is left unread, since it can be read only once."""
    if limits.any_changed():
        raise UnusualError
    contents, room = [], MOST_BYTES
    try:
        files = list(map(Path, paths))
        if not all(map(Path.is_file, files)) or sum(file.stat().st_size for file in files) > room:
            raise UnusualError
        lines = 0
        for file in files:
            contents.append(data := decompressed(Source.from_path(file)).head(room + 1))
            room, lines = room - len(data), lines + _count_lines(data)
            if room < 0 or lines > MOST_LINES:
                raise UnusualError
    except (InputError, OSError):
        raise UnusualError from None
    return contents


def small_judgments(data: bytes) -> JudgedIds:
    rows = _read(data, _QRELS_WIDTH)
    queries, _, lengths = _by_query(rows)
    query = np.repeat(np.arange(len(queries)), lengths)
    ideal = np.lexsort((-rows.values, query))
    docs = np.array(rows.docs, object)[ideal]
    judgments = ListedJudgments(queries, query, docs, rows.values[ideal])
    if judgments.has_grades_like_scores:
        raise UnusualError
    return JudgedIds(judgments, queries, docs)


def small_run(data: bytes) -> DictBlock:
    """A run of one system, whose lines are in the order of both its scores and its ranks."""
    rows = _read(data, _RUN_WIDTH)
    queries, dicts, lengths = _by_query(rows)
    is_out_of_order = (rows.values[1:] > rows.values[:-1]) | (rows.ranks[1:] < rows.ranks[:-1])
    is_out_of_order[np.cumsum(lengths)[:-1] - 1] = False  # Where the next query starts.
    if is_out_of_order.any():
        raise UnusualError
    return DictBlock(queries, dicts, lengths, rows.docs, rows.values, has_float32=False)


def _read(data: bytes, width: int) -> _Rows:
    """Every line has 0 or Q0 as its second field, as the first line does. In a run, it has the same tag too."""
    is_run, first = width == _RUN_WIDTH, list[str]()
    queries, docs, values, ranks = list[str](), list[str](), [], [np.empty(0)]
    for cells in _pieces(data, width):
        first = first or cells[:width]
        is_steady = all(cells[at::width].count(first[at]) * width == len(cells) for at in ((1, 5) if is_run else (1,)))
        if not is_steady or first[1] not in ("0", "Q0"):
            raise UnusualError
        queries += map(sys.intern, cells[::width])
        docs += cells[2::width]
        values.append(_numbers(cells[4 if is_run else 3 :: width]))
        if is_run:
            if not "".join(cells[3::width]).isdecimal():
                raise UnusualError
            ranks.append(_numbers(cells[3::width]))
    return _Rows(queries, docs, np.concatenate(values), np.concatenate(ranks))


def _pieces(data: bytes, width: int) -> Iterator[list[str]]:
    """The cells of some lines at a time. Each line must have `width` of them, with one space or one tab between."""
    data = data if data.endswith(b"\n") else data + b"\n"
    gaps = data.translate(None, _PLAIN)
    if gaps[:1] not in (b" ", b"\t") or gaps != (gaps[:1] * (width - 1) + b"\n") * (len(gaps) // width):
        raise UnusualError
    stream = io.BytesIO(data)
    while piece := stream.read(PIECE_BYTES) + stream.readline():
        cells = piece.decode().split()
        if len(cells) < _count_lines(piece) * width:
            raise UnusualError
        yield cells


def _count_lines(data: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))


def _numbers(cells: list[str]) -> Floats:
    try:
        numbers = np.fromiter(map(float, cells), np.float64, len(cells))
    except ValueError:
        raise UnusualError from None
    if not np.isfinite(numbers).all() or "_" in "".join(cells):  # Python reads 1_0 as 10.
        raise UnusualError
    return numbers


def _by_query(rows: _Rows) -> tuple[list[str], list[dict[str, float]], Ints]:
    """The queries, each one's `{document: value}`, and how many it has."""
    pairs = zip(rows.docs, rows.values.tolist(), strict=True)
    by_query = {query: dict(islice(pairs, len(list(same)))) for query, same in groupby(rows.queries)}
    lengths = np.fromiter(map(len, by_query.values()), np.int64, len(by_query))
    # Rows are lost where a document repeats or a query comes back. A line that starts with # is a comment.
    if lengths.sum() < len(rows.docs) or any(query.startswith("#") for query in by_query):
        raise UnusualError
    return list(by_query), list(by_query.values()), lengths
