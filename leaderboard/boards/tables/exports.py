"""Any table as CSV, JSON, Markdown or LaTeX: all its rows, a block at a time, with the conventions behind them."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from leaderboard.boards.tables.csv_text import UNICODE_MARK, csv_lines
from leaderboard.boards.tables.latex import LatexChoices, latex_columns
from leaderboard.boards.tables.table import (
    RELEVANCE,
    WARNINGS,
    Cell,
    Cells,
    Column,
    Style,
    Table,
    show,
    values_at,
)
from leaderboard.common.errors import blaming
from leaderboard.common.files import Download
from metrics.model.conventions import ANY_GRADE, check_choice, show_grade
from rankboard._escaping import markdown_text
from rankboard._latex import latex_table

CELLS_AT_ONCE = 50_000


class Subject(NamedTuple):
    """What a page's tables are about, as an export states it."""

    title: str
    file_stem: str
    identity: dict[str, Any]  # In JSON alone.
    provenance: dict[str, Any]  # Also as columns of a CSV file.
    conventions: str
    relevance: str = ""  # The words that follow "relevant".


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


def _cell_blocks(table: Table, format_name: str) -> Iterator[list[list[Cell]]]:
    shown = [table.cells[at] for at in table.shown_in(format_name)]
    return ([[cells[at] for cells in shown] for at in block] for block in _blocks(table))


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
    """For the whole table. A column of the same name says it for each row."""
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
    whole = " ".join(caveat for caveat in table.caveats if not caveat.startswith(("! ", "? ")))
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
        "columns": {column.name: _full_label(column) for column in _columns(table, "json")},
    }
    yield json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False).removesuffix("\n}") + ',\n "rows": ['
    # With `indent`, the json module gives up its fast encoder. A row is flat, so a separator does the same.
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",\n   ", ": ")).encode
    for number, rows in enumerate(plain_blocks(table)):
        yield "," * bool(number) + ",".join(f"\n  {{\n   {encode(row)[1:-1]}\n  }}" for row in rows)
    yield "\n ]\n}\n" if table.has_rows else "]\n}\n"


def _full_label(column: Column) -> str:
    return f"{column.label} ({column.group})" if column.group else column.label


def _caption(table: Table, subject: Subject) -> tuple[str, list[str]]:
    """The caption, and the notes that go under the table."""
    relevance = [] if table.threshold is None else [f"For binary metrics a document is relevant {subject.relevance}."]
    return f"{subject.title}: {table.title}.", [*table.all_notes, " ".join([*relevance, subject.conventions])]


def _markdown(table: Table, subject: Subject) -> Iterator[str]:
    columns = _columns(table, "md")

    def text(column: Column, cell: Cell) -> str:
        value = show(cell.value, column.style)
        value = markdown_text(value) if isinstance(cell.value, str) or "<" in value else value
        detail = f" ({markdown_text(cell.detail)})" if cell.detail else ""
        return (f"**{value}**" if cell.best else value) + detail + (cell.mark and markdown_text(cell.mark))

    def lines(rows: Iterable[Iterable[str]]) -> str:
        return "".join(f"| {' | '.join(row)} |\n" for row in rows)

    labels = [column.label for column in columns]
    head = [
        [markdown_text(c.label if labels.count(c.label) == 1 else _full_label(c)) for c in columns],
        ["---" if column.style is Style.TEXT else "--:" for column in columns],
    ]
    title, notes = _caption(table, subject)
    yield f"**{markdown_text(title)}**\n\n{lines(head)}"
    for rows in _cell_blocks(table, "md"):
        yield lines(map(text, columns, row) for row in rows)
    yield f"\n{markdown_text(' '.join(notes))}\n"


def _latex(table: Table, subject: Subject, choices: LatexChoices) -> Iterator[str]:
    """Not a generator, so that a wrong column is refused before anything is sent."""
    at = f"-from-{show_grade(table.threshold)}" if table.threshold and table.threshold > ANY_GRADE else ""
    label = f"tab:{subject.file_stem}-{table.name}{at}"
    return latex_table(latex_columns(table, choices), *_caption(table, subject), label)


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


def download_of(subject: Subject, name: str, ending: str, blocks: Iterable[str | bytes]) -> Download:
    return Download(f"{subject.file_stem}-{name}.{ending}", blocks, f"{FORMATS[ending].content_type}; charset=utf-8")


def export(table: Table, subject: Subject, format_name: str, latex_choices: LatexChoices | None = None) -> Download:
    with blaming("format"):
        ending = check_choice("format", _SPELLINGS.get(format_name, format_name), tuple(FORMATS))
    writers: dict[str, Callable[[Table, Subject], Iterator[str]]] = {
        "csv": _csv,
        "json": _json,
        "md": _markdown,
        "tex": partial(_latex, choices=latex_choices or LatexChoices()),
    }
    return download_of(subject, table.name, ending, writers[ending](table, subject))
