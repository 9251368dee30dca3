"""Any table as CSV, JSON, Markdown or LaTeX: all its rows, a block at a time, with the conventions behind them."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from rankboard.escaping import markdown_text
from rankboard.metrics.model.conventions import ANY_GRADE, check_choice, show_grade
from rankboard.tables.csv_text import UNICODE_MARK
from rankboard.tables.latex import latex_table
from rankboard.tables.printed import PrintedCell, PrintedColumn, csv_lines, full_label, markdown_table
from rankboard.tables.table import (
    ON_DIFFERENCES,
    RELEVANCE,
    REPORTED,
    WARNED,
    WARNINGS,
    Cell,
    Cells,
    Column,
    LazyList,
    Style,
    Table,
    show,
    values_at,
)

CELLS_AT_ONCE = 50_000

DIGITS = tuple("123456")
USUAL_DIGITS = 4


class LatexChoices(NamedTuple):
    columns: Sequence[str] = ()  # By name. With none, the usual ones.
    digits: int = USUAL_DIGITS
    marks_only: bool = False  # Leaves out the differences from a baseline, and keeps the marks of significance.


class Subject(NamedTuple):
    """What a page's tables are about, as an export states it."""

    title: str
    file_stem: str
    identity: dict[str, Any]  # In JSON alone.
    provenance: dict[str, Any]  # Also as columns of a CSV file.
    conventions: str
    relevance: str = ""  # The words that follow "relevant".
    gain: str = ""  # The name of nDCG's gain. Empty where tasks differ in it.


def provenance(subject: Subject, threshold: float | None) -> dict[str, Any]:
    return ({} if threshold is None else {"threshold": threshold}) | subject.provenance


def _columns(table: Table, format_name: str) -> list[Column]:
    return [table.columns[at] for at in table.shown_in(format_name)]


def is_large(table: Table) -> bool:
    """Whether it is worth sending while it is being written."""
    return len(table.order) * len(table.columns) > CELLS_AT_ONCE


def _blocks(table: Table) -> Iterator[Sequence[int]]:
    """The positions of the rows."""
    size = max(CELLS_AT_ONCE // len(table.columns), 1)
    return (table.order[start : start + size] for start in range(0, len(table.order), size))


def _holds_numbers(cells: Sequence[Cell]) -> bool:
    return type(cells) is Cells and cells.numbers is not None


def plain_blocks(table: Table) -> Iterator[list[dict[str, Any]]]:
    """The rows as programs get them. No block is empty."""
    shown = table.shown_in("json")
    names = [table.columns[at].name for at in shown]

    def plain(cells: Sequence[Cell], block: Sequence[int]) -> list[Any]:
        values = values_at(cells, block)
        if _holds_numbers(cells):
            return values
        return [value.isoformat(timespec="seconds") if isinstance(value, datetime) else value for value in values]

    for block in _blocks(table):
        columns = [plain(table.cells[at], block) for at in shown]
        yield [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _in_words(table: Table, subject: Subject) -> dict[str, str]:
    """Returns what is said in words about the whole table. A column of the same name says it for each row."""
    has_relevance = table.threshold is not None or table.position(RELEVANCE) is not None
    return ({RELEVANCE: subject.relevance} if has_relevance else {}) | {WARNINGS: " ".join(table.caveats)}


def _has_accents(table: Table, words: Iterable[object]) -> bool:
    """Whether its cells or these words go beyond ASCII, which the start of a CSV file has to say."""
    texts = [table.cells[at] for at in table.shown_in("csv") if not _holds_numbers(table.cells[at])]
    values = chain(words, chain.from_iterable(values_at(cells, table.order) for cells in texts))
    return any(isinstance(value, str) and not value.isascii() for value in values)


def _csv(table: Table, subject: Subject) -> Iterator[str]:
    """The conventions are columns, not comment lines, so that any program reads the file as it is."""
    about, last = provenance(subject, table.threshold), _in_words(table, subject)
    header = dict.fromkeys(
        [*(table.columns[at].name for at in table.shown_in("csv") if table.columns[at].name not in last), *about, *last]
    )
    # A row's own warnings stand in for the notes on marks, but not for what is said of the whole board.
    whole = " ".join(caveat for caveat in table.caveats if not caveat.startswith((f"{WARNED} ", f"{REPORTED} ")))
    own = {column.name for column in _columns(table, "csv")}
    shared = {name: value for name, value in (about | last).items() if name not in own}
    said = [*shared.values(), whole] if table.has_rows else []
    yield UNICODE_MARK * _has_accents(table, [*header, *said]) + csv_lines([list(header)])
    for rows in plain_blocks(table):
        for row in rows:
            row.update(shared)
            if WARNINGS in own:
                row[WARNINGS] = ". ".join(filter(None, [row[WARNINGS], whole]))
        yield csv_lines([row[name] for name in header] for row in rows)


def _json(table: Table, subject: Subject) -> Iterator[str]:
    document = {
        "title": table.title,
        **subject.identity,
        **provenance(subject, table.threshold),
        **({} if table.threshold is None else {RELEVANCE: subject.relevance}),
        "conventions": subject.conventions,
        "notes": table.all_notes,
        "columns": {column.name: full_label(column.label, column.group) for column in _columns(table, "json")},
    }
    yield json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False).removesuffix("\n}") + ',\n "rows": ['
    # With `indent`, the json module gives up its fast encoder. A row is flat, so a separator does the same.
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",\n   ", ": ")).encode
    for number, rows in enumerate(plain_blocks(table)):
        yield ("," if number else "") + ",".join(f"\n  {{\n   {encode(row)[1:-1]}\n  }}" for row in rows)
    yield "\n ]\n}\n" if table.has_rows else "]\n}\n"


def _caption(table: Table, subject: Subject) -> tuple[str, list[str]]:
    """The caption, and the notes that go under the table."""
    relevance = [] if table.threshold is None else [f"For binary metrics a document is relevant {subject.relevance}."]
    return f"{subject.title}: {table.title}.", [*table.all_notes, " ".join([*relevance, subject.conventions])]


def _markdown(table: Table, subject: Subject) -> Iterator[str]:
    def print_cell(cell: Cell, style: Style) -> PrintedCell:
        return PrintedCell(show(cell.value, style), cell.best, cell.detail, cell.mark)

    title, notes = _caption(table, subject)
    yield f"**{markdown_text(title)}**\n\n"
    yield from markdown_table([_printed(table, at, print_cell) for at in table.shown_in("md")])
    yield f"\n{markdown_text(' '.join(notes))}\n"


def _latex(table: Table, subject: Subject, choices: LatexChoices) -> Iterator[str]:
    """Writes LaTeX. It is no generator, so that a wrong column is refused before anything is sent."""
    if choices.marks_only and has_differences(table):
        table = _without_differences(table)
    at = f"-from-{show_grade(table.threshold)}" if table.threshold and table.threshold > ANY_GRADE else ""
    label = f"tab:{subject.file_stem}-{table.name}{at}"
    return latex_table(latex_columns(table, choices), *_caption(table, subject), label)


def has_differences(table: Table) -> bool:
    return any(note.startswith(ON_DIFFERENCES) for note in table.notes)


def _without_differences(table: Table) -> Table:
    cells = [
        [cell._replace(detail="", detail_number=None) for cell in own] if column.style is Style.SCORE else own
        for column, own in zip(table.columns, table.cells, strict=True)
    ]
    notes = [note.replace(ON_DIFFERENCES, "The baseline is", 1) for note in table.notes]
    return replace(table, cells=cells, notes=notes)


class Format(NamedTuple):
    label: str
    content_type: str


FORMATS = {
    "csv": Format("CSV", "text/csv"),
    "json": Format("JSON", "application/json"),
    "md": Format("Markdown", "text/markdown"),
    "tex": Format("LaTeX", "application/x-tex"),
}
_SPELLINGS = {"markdown": "md", "latex": "tex"}


def check_format(name: str) -> str:
    """The format's key in `FORMATS`, which is also its files' ending."""
    return check_choice("format", _SPELLINGS.get(name, name), tuple(FORMATS))


def export(table: Table, subject: Subject, ending: str, latex_choices: LatexChoices | None = None) -> Iterator[str]:
    if ending == "tex":
        return _latex(table, subject, latex_choices or LatexChoices())
    return {"csv": _csv, "json": _json, "md": _markdown}[ending](table, subject)


def offered_columns(table: Table) -> list[tuple[Column, bool]]:
    """Each with whether it is printed by default. As in papers, a ranking leaves out intervals and needless owners."""
    columns = [table.columns[at] for at in table.shown_in("tex")]
    if table.position("rank") is None:
        return [(column, True) for column in columns]
    needs_owners = table.ranks_teams or _has_namesakes(table)
    return [(c, needs_owners if c.name == "owner" else not c.name.endswith("_interval")) for c in columns]


def _has_namesakes(table: Table) -> bool:
    """Whether two owners have systems of the same name."""
    system, owner = table.position("system"), table.position("owner")
    if system is None or owner is None:
        return False
    pairs = {(table.cells[system][at].value, table.cells[owner][at].value) for at in table.order}
    return len({name for name, _ in pairs}) < len(pairs)


def latex_columns(table: Table, choices: LatexChoices) -> list[PrintedColumn]:
    """The names of the rows are always there, since they carry the marks of warnings."""
    offered = offered_columns(table)
    names = tuple(column.name for column, _ in offered)
    chosen = {check_choice("column", name, names) for name in choices.columns}
    chosen = chosen or {column.name for column, is_usual in offered if is_usual}
    shown = [at for at in table.shown_in("tex") if table.columns[at].name in chosen or table.columns[at].heads_row]
    return [_printed(table, at, partial(_latex_cell, digits=choices.digits)) for at in shown]


def _printed(table: Table, at: int, print_cell: Callable[[Cell, Style], PrintedCell]) -> PrintedColumn:
    column, cells = table.columns[at], table.cells[at]
    texts = LazyList(len(table.order), lambda row: print_cell(cells[table.order[row]], column.style))
    return PrintedColumn(column.label, texts, column.style is Style.TEXT, column.group, column.heads_row)


def _latex_cell(cell: Cell, style: Style, digits: int) -> PrintedCell:
    text, detail = show(cell.value, style, digits), cell.detail
    if cell.detail_number is not None:  # From the number itself, since rounding twice can change the last digit.
        number = show(cell.detail_number, Style.DIFFERENCE if detail[0] in "+-" else Style.SCORE, digits)
        detail = re.sub(r"[+-]?\d+\.\d+", number, detail)
    if style is not Style.TEXT:
        text, detail = _with_minus(text), _with_minus(detail)
    return PrintedCell(text, cell.best, detail, cell.mark)


def _with_minus(text: str) -> str:
    return re.sub(r"(?<!\w)-(?=\d)", "\u2212", text) if "-" in text else text
