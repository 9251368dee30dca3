"""The way to read small TREC files without Polars, which takes longer to import than they take to score.

It takes only files in which the general readers would clean, note and refuse nothing. For others it raises
`UnusualError`, and those readers take over.
"""

import string
from collections.abc import Sequence
from itertools import groupby, islice
from pathlib import Path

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

# No quote, bracket, comma or the like, by which a file could be of another format.
_PLAIN = (string.ascii_letters + string.digits + "_-+.:/#@=%~").encode()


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
            room, lines = room - len(data), lines + int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
            if room < 0 or lines > MOST_LINES:
                raise UnusualError
    except (InputError, OSError):
        raise UnusualError from None
    return contents


def small_judgments(data: bytes) -> JudgedIds:
    query_cells, _, doc_cells, grade_cells = _columns(data, 4)
    grade = _numbers(grade_cells)
    queries, _, lengths = _by_query(query_cells, doc_cells, grade)
    query = np.repeat(np.arange(len(queries)), lengths)
    ideal = np.lexsort((-grade, query))
    docs = np.array(doc_cells, object)[ideal]
    judgments = ListedJudgments(queries, query, docs.tolist(), grade[ideal])
    if judgments.has_grades_like_scores:
        raise UnusualError
    return JudgedIds(judgments, queries, docs)


def small_run(data: bytes) -> DictBlock:
    """A run of one system, whose lines are in the order of both its scores and its ranks."""
    query_cells, _, doc_cells, rank_cells, score_cells, tags = _columns(data, 6)
    if tags.count(tags[0]) < len(tags) or not "".join(rank_cells).isdecimal():
        raise UnusualError
    rank, score = _numbers(rank_cells), _numbers(score_cells)
    queries, dicts, lengths = _by_query(query_cells, doc_cells, score)
    is_out_of_order = (score[1:] > score[:-1]) | (rank[1:] < rank[:-1])
    is_out_of_order[np.cumsum(lengths)[:-1] - 1] = False  # Where the next query starts.
    if is_out_of_order.any():
        raise UnusualError
    return DictBlock(queries, dicts, lengths, score, has_float32=False)


def _columns(data: bytes, width: int) -> list[list[str]]:
    """The cells, if every line has this many with one space or one tab between them, and 0 or Q0 as the second."""
    data = data if data.endswith(b"\n") else data + b"\n"
    gaps = data.translate(None, _PLAIN)
    if gaps[:1] not in (b" ", b"\t") or gaps != (gaps[:1] * (width - 1) + b"\n") * (len(gaps) // width):
        raise UnusualError
    cells = data.decode().split()
    columns = [cells[at::width] for at in range(width)]
    if len(cells) < len(gaps) or set(columns[1]) not in ({"0"}, {"Q0"}):
        raise UnusualError
    return columns


def _numbers(cells: list[str]) -> Floats:
    try:
        numbers = np.fromiter(map(float, cells), np.float64, len(cells))
    except ValueError:
        raise UnusualError from None
    if not np.isfinite(numbers).all() or "_" in "".join(cells):  # Python reads 1_0 as 10.
        raise UnusualError
    return numbers


def _by_query(cells: list[str], docs: list[str], values: Floats) -> tuple[list[str], list[dict[str, float]], Ints]:
    """The queries, each one's `{document: value}`, and how many it has."""
    pairs = zip(docs, values.tolist(), strict=True)
    by_query = {query: dict(islice(pairs, len(list(rows)))) for query, rows in groupby(cells)}
    lengths = np.fromiter(map(len, by_query.values()), np.int64, len(by_query))
    # Rows are lost where a document repeats or a query comes back. A line that starts with # is a comment.
    if lengths.sum() < len(cells) or any(query.startswith("#") for query in by_query):
        raise UnusualError
    return list(by_query), list(by_query.values()), lengths
