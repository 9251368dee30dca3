"""Excel workbooks. A sheet is converted to TSV, with a line for each row, and then read as text."""

import csv
import errno
import io
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from ...model import limits
from ...model.notes import InputError, refusal
from ..io.archives import Archive
from ..io.source import Source
from ..options import choose_part
from .fields import as_text
from .layout import TITLE_LINES

_MOST_ROWS, _MOST_COLUMNS = 1 << 20, 200


@contextmanager
def _workbook(archive: Archive) -> Iterator[Any]:
    import openpyxl  # Here, since it is slow to import. It parses through defusedxml, which refuses entities.

    try:
        with archive.source.open() as stream, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About styles and extensions, which are not read.
            yield openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl has no error of its own for a damaged part.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):  # EINVAL: a bad offset.
            raise
        raise refusal("damaged", file=archive.source.name, kind="xlsx") from None


def _text(cell: Any) -> str:
    text = as_text(cell.value)
    if isinstance(cell.value, int) and re.fullmatch("0{2,}", cell.number_format or ""):
        return text.zfill(len(cell.number_format))  # The id 007, kept as a number with a format.
    return re.sub("[\t\r\n]+", " ", text)


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # Some programs write a wrong size, which would cut the sheet short.
    return ([_text(cell) for cell in row[:_MOST_COLUMNS]] for row in islice(sheet.iter_rows(), _MOST_ROWS))


def _lines(sheet: Any) -> Iterator[bytes]:
    rows = _rows(sheet)
    head = list(islice(rows, 1000))
    # Empty columns on the left are a margin, and every line is as wide as the widest at the top.
    filled = [at for row in head for at, cell in enumerate(row) if cell]
    margin, width = min(filled, default=0), max(filled, default=0) + 1
    while head:
        text = io.StringIO()
        padded = ([*row, *[""] * (width - len(row))] for row in head)
        kept = ((row if any(row[:margin]) else row[margin:]) for row in padded)
        csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
            _without_empty_end(row, width - margin) for row in kept
        )
        yield text.getvalue().encode()
        head = list(islice(rows, 1000))


def _without_empty_end(row: list[str], width: int) -> list[str]:
    return row if any(row[width:]) else row[:width]


def _check_cell_lengths(archive: Archive) -> None:
    """A sheet is read as a stream, but each of its cells is held whole."""
    most = limits.LINE_BYTES.value
    for member in archive.members:
        if member.path.startswith("xl/worksheets/") and member.size > most:
            since_tag = 0
            for block in member.source.blocks():
                since_tag = 0 if b"<" in block else since_tag + len(block)
                limits.LINE_BYTES.check(since_tag, archive.source.name)


def sheet_as_text(archive: Archive, part: str | None, is_header: Callable[[list[str]], bool]) -> tuple[Source, str]:
    """Returns a sheet as TSV, and its name. It is the one that `part` names, or else the only visible one with data."""
    file = archive.source.name
    in_memory = (member.size for member in archive.members if not member.path.startswith("xl/worksheets/"))
    limits.DOCUMENT_BYTES.check(sum(in_memory), file)
    _check_cell_lengths(archive)
    with _workbook(archive) as workbook:
        sheets = {sheet.title: sheet for sheet in workbook.worksheets}
        heads = {name: list(islice(_rows(s), TITLE_LINES)) for name, s in sheets.items() if s.sheet_state == "visible"}
        filled = [name for name, rows in heads.items() if any(map(any, rows))]
        candidates = [name for name in filled if any(map(is_header, heads[name]))] or filled
        if not candidates:
            raise refusal("empty", file=file)
        name = choose_part(file, "sheet", list(sheets) if part else candidates, part)
        return Source.from_blocks(file, _lines(sheets[name])), name
