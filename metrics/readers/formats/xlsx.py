"""Excel workbooks. A sheet is converted to TSV, with a line for each row, and then read as text."""

import csv
import io
import re
import struct
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, islice, repeat
from typing import Any, NamedTuple
from xml.etree.ElementTree import iterparse
from xml.parsers.expat import ExpatError

from ...model import limits
from ...model.notes import refusal
from ..io.archives import Archive
from ..io.damage import reporting_damage
from ..io.source import Source
from ..options import choose_part
from .fields import as_text
from .layout import TITLE_LINES
from .xlsx_parts import MeasuredZip

_MOST_ROWS, _MOST_COLUMNS = 1 << 20, 200
# openpyxl has no error of its own for a damaged part. It fails with whatever the bad value leads to.
_SIGNS_OF_DAMAGE = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    ArithmeticError,
    AssertionError,
    SyntaxError,
    NotImplementedError,
    RecursionError,
    ExpatError,
    struct.error,
)


class _Sheet(NamedTuple):
    parent: Any  # The workbook, under the name by which a cell looks for its number format.
    reader: Any
    path: str
    is_visible: bool


@contextmanager
def _sheets(source: Source) -> Iterator[dict[str, _Sheet]]:
    """Load only what cells need. `load_workbook` would also parse every sheet that does not state its size."""
    from openpyxl.reader.excel import ExcelReader  # Here, since it is slow to import.
    from openpyxl.styles.stylesheet import apply_stylesheet

    with source.open() as stream, reporting_damage(source.name, "xlsx", *_SIGNS_OF_DAMAGE), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About styles and extensions, which are not read.
        reader = ExcelReader(stream, read_only=True, data_only=True, keep_links=False)
        reader.archive = MeasuredZip(stream, source)
        reader.read_manifest()
        reader.read_strings()
        reader.read_workbook()
        apply_stylesheet(reader.archive, reader.wb)
        yield {
            sheet.name: _Sheet(reader.wb, reader, link.target, sheet.state == "visible")
            for sheet, link in reader.parser.find_sheets()
            if link.target in reader.valid_files and "chartsheet" not in link.Type
        }


def _text(cell: Any) -> str:
    text = as_text(cell.value)
    if isinstance(cell.value, int) and re.fullmatch("0{2,}", cell.number_format or ""):
        return text.zfill(len(cell.number_format))  # The id 007, kept as a number with a format.
    return re.sub("[\t\r\n]+", " ", text)


def _rows(sheet: _Sheet, allowance: limits.Allowance) -> Iterator[list[str]]:
    """Each row up to its last filled cell. `iter_rows` would pad it to its last cell, and keep every row's style."""
    from openpyxl.cell.read_only import ReadOnlyCell
    from openpyxl.worksheet._reader import ROW_TAG, WorkSheetParser

    book, count = sheet.parent, 0
    formats = {"epoch": book.epoch, "date_formats": book._date_formats, "timedelta_formats": book._timedelta_formats}
    with sheet.reader.archive.open(sheet.path) as part:  # Opening it refuses entities.
        parser = WorkSheetParser(part, sheet.reader.shared_strings, data_only=True, **formats)
        for row in (element for _, element in iterparse(part) if element.tag == ROW_TAG):
            number, cells = parser.parse_row(row)
            row.clear()
            parser.row_dimensions.clear()
            if number > _MOST_ROWS:
                return
            filled = [cell for cell in cells if cell["value"] is not None and cell["column"] <= _MOST_COLUMNS]
            if number <= count or not filled:
                continue
            allowance.spend(sum(len(cell["value"]) for cell in filled if isinstance(cell["value"], str)))
            texts = {cell["column"]: _text(ReadOnlyCell(sheet, **cell)) for cell in filled}
            yield from repeat([], number - count - 1)
            yield [texts.get(column, "") for column in range(1, max(texts) + 1)]
            count = number


def _lines(rows: Iterator[list[str]]) -> Iterator[bytes]:
    head = list(islice(rows, 1000))
    # Empty columns on the left are a margin, and every line is as wide as the widest at the top.
    filled = [at for row in head for at, cell in enumerate(row) if cell]
    margin, width = min(filled, default=0), max(filled, default=0) + 1
    line = io.StringIO()
    writer = csv.writer(line, delimiter="\t", lineterminator="\n")
    for row in chain(head, rows):
        if not row:
            yield b"\n"
            continue
        padded = [*row, *[""] * (width - len(row))]
        writer.writerow(_without_empty_end(padded if any(row[:margin]) else padded[margin:], width - margin))
        yield line.getvalue().encode()
        line.seek(0)
        line.truncate()


def _without_empty_end(row: list[str], width: int) -> list[str]:
    return row if any(row[width:]) else row[:width]


def sheet_as_text(archive: Archive, part: str | None, is_header: Callable[[list[str]], bool]) -> tuple[Source, str]:
    """Returns a sheet as TSV, and its name. It is the one that `part` names, or else the only visible one with data."""
    file = archive.source.name
    in_memory = (member.size for member in archive.members if not member.path.startswith("xl/worksheets/"))
    limits.DOCUMENT_BYTES.check(sum(in_memory), file)
    allowance = archive.source.allowance()
    with _sheets(archive.source) as sheets:
        heads = {name: list(islice(_rows(s, allowance), TITLE_LINES)) for name, s in sheets.items() if s.is_visible}
        filled = [name for name, rows in heads.items() if any(map(any, rows))]
        candidates = [name for name in filled if any(map(is_header, heads[name]))] or filled
        if not candidates:
            raise refusal("empty", file=file)
        name = choose_part(file, "sheet", list(sheets) if part else candidates, part)
        text = Source.from_blocks(file, _lines(_rows(sheets[name], allowance.renewed())))
        return text, name
