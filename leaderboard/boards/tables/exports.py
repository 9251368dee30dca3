"""Any table as CSV, JSON, Markdown or LaTeX: all its rows, with the conventions behind them."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from leaderboard.boards.tables.table import RELEVANCE, WARNINGS, Cell, Column, Style, Table, Value, column_groups, show
from leaderboard.common.errors import blaming
from leaderboard.common.escaping import latex_text, markdown_text, spreadsheet_text
from leaderboard.common.files import Download
from metrics.model.conventions import ANY_GRADE, check_choice, show_grade

LINES_ON_A_PAGE = 52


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


def _content(table: Table, format_name: str) -> tuple[list[Column], list[list[Cell]]]:
    shown = table.shown_in(format_name)
    return [table.columns[at] for at in shown], [[row.cells[at] for at in shown] for row in table.rows]


def _plain(value: Value) -> Any:
    return value.isoformat(timespec="seconds") if isinstance(value, datetime) else value


def csv_lines(rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([spreadsheet_text(v) if isinstance(v, str) else v for v in row] for row in rows)
    return text.getvalue()


def _in_words(table: Table, subject: Subject) -> dict[str, str]:
    """For the whole table. A column of the same name says it for each row."""
    has_relevance = table.threshold is not None or table.position(RELEVANCE) is not None
    return ({RELEVANCE: subject.relevance} if has_relevance else {}) | {WARNINGS: " ".join(table.caveats)}


def _csv(table: Table, subject: Subject) -> str:
    """The conventions are columns, not comment lines, so that any program reads the file as it is."""
    about, last = provenance(subject, table.threshold), _in_words(table, subject)
    header = dict.fromkeys(
        [*(table.columns[at].name for at in table.shown_in("csv") if table.columns[at].name not in last), *about, *last]
    )
    # A row's own warnings stand in for the notes on marks, but not for what is said of the whole board.
    whole = " ".join(caveat for caveat in table.caveats if not caveat.startswith(("! ", "? ")))
    rows = [about | last | row for row in plain_rows(table)]
    for row in rows if table.position(WARNINGS) is not None else ():
        row[WARNINGS] = ". ".join(filter(None, [row[WARNINGS], whole]))
    text = csv_lines([list(header), *([row[name] for name in header] for row in rows)])
    return text if text.isascii() else f"\ufeff{text}"  # Without the mark, Excel garbles accents.


def plain_rows(table: Table) -> list[dict[str, Any]]:
    columns, rows = _content(table, "json")
    return [{column.name: _plain(cell.value) for column, cell in zip(columns, row, strict=True)} for row in rows]


def _json(table: Table, subject: Subject) -> str:
    columns = [table.columns[at] for at in table.shown_in("json")]
    document = {
        "title": table.title,
        **subject.identity,
        **provenance(subject, table.threshold),
        **({} if table.threshold is None else {RELEVANCE: subject.relevance}),
        "conventions": subject.conventions,
        "notes": table.all_notes,
        "columns": {column.name: _full_label(column) for column in columns},
        "rows": plain_rows(table),
    }
    return json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def _full_label(column: Column) -> str:
    return f"{column.label} ({column.group})" if column.group else column.label


def _caption(table: Table, subject: Subject) -> tuple[str, str]:
    relevance = [] if table.threshold is None else [f"For binary metrics a document is relevant {subject.relevance}."]
    return f"{subject.title}: {table.title}.", " ".join([*table.all_notes, *relevance, subject.conventions])


def _markdown(table: Table, subject: Subject) -> str:
    columns, rows = _content(table, "md")

    def text(column: Column, cell: Cell) -> str:
        value = markdown_text(show(cell.value, column.style))
        detail = f" ({markdown_text(cell.detail)})" if cell.detail else ""
        return (f"**{value}**" if cell.best else value) + detail + markdown_text(cell.mark)

    labels = [column.label for column in columns]
    lines = [
        [markdown_text(c.label if labels.count(c.label) == 1 else _full_label(c)) for c in columns],
        ["---" if column.style is Style.TEXT else "--:" for column in columns],
        *([text(*pair) for pair in zip(columns, row, strict=True)] for row in rows),
    ]
    title, notes = map(markdown_text, _caption(table, subject))
    return f"**{title}**\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines) + f"\n{notes}\n"


def _latex_cell(column: Column, cell: Cell) -> str:
    def typeset(text: str) -> str:
        escaped = latex_text(text)
        return escaped if column.style is Style.TEXT or "e-" in text else escaped.replace("-", "$-$")

    value = typeset(show(cell.value, column.style))
    detail = rf" {{\scriptsize ({typeset(cell.detail)})}}" if cell.detail else ""
    mark = rf"\rlap{{\textsuperscript{{{latex_text(cell.mark)}}}}}" if cell.mark else ""
    text = rf"\textbf{{{value}}}" if cell.best else value
    if detail and column.style is Style.SCORE:  # Side by side, they would make the table wider than a page.
        return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{text}\\{detail}{mark}\end{{tabular}}"
    return text + detail + mark


def _latex_head(columns: list[Column]) -> list[str]:
    spans, rules, first = [], [], 1
    for group, span in column_groups(columns):
        spans.append(rf"\multicolumn{{{span}}}{{c}}{{{latex_text(group)}}}")
        rules += [rf"\cmidrule(lr){{{first}-{first + span - 1}}}"] if group else []
        first += span
    upper = [" & ".join(spans) + r" \\", " ".join(rules)] if spans else []
    return [r"\toprule", *upper, " & ".join(latex_text(column.label) for column in columns) + r" \\", r"\midrule"]


def _latex(table: Table, subject: Subject) -> str:
    columns, rows = _content(table, "tex")
    align = "".join("l" if column.style is Style.TEXT else "r" for column in columns)
    caption = rf"\caption{{{latex_text(' '.join(_caption(table, subject)))}}}"
    at = f"-from-{show_grade(table.threshold)}" if table.threshold and table.threshold > ANY_GRADE else ""
    caption += rf"\label{{tab:{subject.file_stem}-{table.name}{at}}}"
    body = [" & ".join(_latex_cell(*pair) for pair in zip(columns, row, strict=True)) + r" \\" for row in rows]
    compact = r"\footnotesize\setlength{\tabcolsep}{4pt}"
    if len(rows) * (2 if any(cell.detail for row in rows for cell in row) else 1) > LINES_ON_A_PAGE:
        head = _latex_head(columns)
        start = [
            r"% Needs \usepackage{booktabs,longtable}",
            r"\begingroup" + compact,
            rf"\begin{{longtable}}{{{align}}}",
            caption + r" \\",
        ]
        lines = [
            *start,
            *head,
            r"\endfirsthead",
            *head,
            r"\endhead",
            *body,
            r"\bottomrule",
            r"\end{longtable}\endgroup",
        ]
    else:
        start = [r"% Needs \usepackage{booktabs}", r"\begin{table}", r"\centering" + compact, caption]
        start += [r"\smallskip", rf"\begin{{tabular}}{{{align}}}"]
        lines = [*start, *_latex_head(columns), *body, r"\bottomrule", r"\end{tabular}", r"\end{table}"]
    return "\n".join(lines) + "\n"


class Format(NamedTuple):
    label: str
    content_type: str
    write: Callable[[Table, Subject], str]


FORMATS = {
    "csv": Format("CSV", "text/csv", _csv),
    "json": Format("JSON", "application/json", _json),
    "md": Format("Markdown", "text/markdown", _markdown),
    "tex": Format("LaTeX", "application/x-tex", _latex),
}
_SPELLINGS = {"markdown": "md", "latex": "tex"}


def download_of(subject: Subject, name: str, ending: str, blocks: Iterable[str]) -> Download:
    return Download(f"{subject.file_stem}-{name}.{ending}", blocks, f"{FORMATS[ending].content_type}; charset=utf-8")


def export(table: Table, subject: Subject, format_name: str) -> Download:
    with blaming("format"):
        ending = check_choice("format", _SPELLINGS.get(format_name, format_name), tuple(FORMATS))
    return download_of(subject, table.name, ending, [FORMATS[ending].write(table, subject)])
