"""Draws tables, and the other values that reads return."""

from collections import Counter
from collections.abc import Collection, Mapping
from datetime import datetime
from html import escape
from typing import Any

from django import template
from django.http import HttpRequest
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe

from leaderboard.common.wording import in_utc
from leaderboard.jobs.queue import Retry
from leaderboard.web.forms.datasets import ColumnsForm
from leaderboard.web.presenting import Heading, Presented, link, present
from leaderboard.web.ranking import Axis
from rankboard.metrics.readers.columns.cells import ROLE_NAMES
from rankboard.tables import exports
from rankboard.tables.exports import FORMATS
from rankboard.tables.table import COULD_BE_BEST, REPORTED, SIGNIFICANT, WARNED, Cell, Row, Style, Table, show

register = template.Library()

_MARKS = {WARNED: "has a warning in the notes", REPORTED: "reported, not computed", SIGNIFICANT: "significant"}


@register.inclusion_tag("parts/table.html", takes_context=True)
def table(context: template.RequestContext, shown: Table | Presented, **options: Any) -> dict[str, Any]:
    """Options: `first` puts the notes above it; `tick` names a parameter for tick boxes, with `tick_label`.

    `no_export` is for a table that is not one of its page's report, so that an exported page has no file of it.
    """
    presented = present(context.request, shown) if isinstance(shown, Table) else shown
    if presented.is_exported:  # The other options are for tick boxes.
        options = {name: options.get(name) for name in ("first", "no_export")}
    return {"request": context.request, "table": presented, **options}


@register.simple_tag
def export_links(request: HttpRequest, table: Table) -> SafeString:
    links = ((link(request, table=table.name, format=ending), f.label) for ending, f in FORMATS.items())
    return format_html_join(" ", '<a href="{}" rel="nofollow">{}</a>', links)


@register.inclusion_tag("parts/latex_options.html")
def latex_options(request: HttpRequest, table: Table) -> dict[str, Any]:
    offered = exports.offered_columns(table)
    uses = Counter(column.label for column, _ in offered)
    columns = [(c, is_usual, c.group if uses[c.label] > 1 else "") for c, is_usual in offered]
    digits = {"digits": exports.DIGITS, "usual_digits": str(exports.USUAL_DIGITS)}
    about = {"name": table.name, "columns": columns, "has_differences": exports.has_differences(table)}
    return {"request": request, **about, **digits}


@register.simple_tag
def tick_box(presented: Presented, row: Row, name: str, ticked: Collection[int]) -> SafeString:
    label = presented.name_of(row).value
    box = '<td class="tick"><input type="checkbox" form="ticks" name="{}" value="{}" aria-label="Tick {}"{}></td>'
    values = (escape(str(value)) for value in (name, row.id, label))
    return mark_safe(box.format(*values, " checked" if row.id in (ticked or ()) else ""))


@register.simple_tag
def cells(presented: Presented, row: Row) -> SafeString:
    """Draws a row's cells in plain Python, since a template loop over every cell takes several times as long."""
    return mark_safe("".join(_cell(presented, heading, row) for heading in presented.headings))


def _cell(presented: Presented, heading: Heading, row: Row) -> str:
    column, cell = heading.column, row.cells[heading.at]
    content, mark = escape(show(cell.value, column.style)), _marks(cell)
    if presented.axis and heading.at == presented.axis.intervals:
        content = _bar(presented.axis, row, content)
    if cell.best:
        content = f"<b>{content}</b>"
    if url := presented.link_setting(*cell.sets) if cell.sets else cell.url:
        content = f'<a href="{escape(url)}">{content}</a>'
    content = f"{content} <small>{escape(cell.detail)}{mark}</small>" if cell.detail else content + mark
    if column.style is Style.TEXT:
        content = f"<span>{content}</span>"
    classes = f"{column.style}{' sorted' if heading.order else ''}{' gap' if heading.starts_group else ''}"
    exact = _exact_value(cell) if presented.is_exported else ""
    if cell.heat is not None:
        return f'<td class="{classes} heat" style="--heat: {cell.heat:.2f}"{exact}>{content}</td>'
    if column.heads_row:
        return f'<th scope="row" class="{classes}"{exact}>{content}</th>'
    return f'<td class="{classes}"{exact}>{content}</td>'


@register.filter
def mark_key(presented: Presented) -> str:
    """Says in a few words what each mark on this page of a table means."""
    found = {mark for row in presented.page for one in presented.headings for mark in row.cells[one.at].mark}
    return "; ".join(f"{mark}\N{NO-BREAK SPACE}{words}" for mark, words in _MARKS.items() if mark in found)


def _marks(cell: Cell) -> str:
    if not (marks := cell.mark.replace(COULD_BE_BEST, "")):
        return ""
    titles = "; ".join(_MARKS[mark] for mark in marks if mark in _MARKS)
    kind = "warn" if WARNED in marks else "mark"
    return f'<sup class="{kind}" title="{escape(titles)}">{escape(marks)}</sup>'


def _bar(axis: Axis, row: Row, digits: str) -> str:
    """The digits stay for a screen reader, a pointer and a copy."""
    if not (bar := axis.bar(row)):
        return digits
    words, dot = (f"{digits}; could be best", "filled") if bar.could_be_best else (digits, "open")
    classes = "interval of-ranks" if axis.is_of_ranks else "interval"
    return (
        f'<span class="{classes}" role="img" aria-label="{words}" title="{words}"><svg aria-hidden="true">'
        f'<line x1="{bar.start:.1f}%" x2="{bar.end:.1f}%" y1="50%" y2="50%"/>'
        f'<circle class="{dot}" cx="{bar.dot:.1f}%" cy="50%" r="4"/></svg><span>{digits}</span></span>'
    )


def _exact_value(cell: Cell) -> str:
    """The attribute by which export.js sorts and filters a number, since the text is rounded and has marks."""
    number = cell.value[0] if isinstance(cell.value, tuple) else cell.value
    return f' data-value="{number:.12g}"' if isinstance(number, int | float) else ""


@register.filter
def moment(time: datetime) -> SafeString:
    """Writes a time in UTC, which site.js rewrites in the viewer's time zone."""
    return format_html('<time datetime="{}">{}</time>', time.isoformat(timespec="seconds"), in_utc(time))


@register.filter
def column_roles(reading: Mapping[str, Any]) -> list[tuple[str, str]]:
    """The name of each of a file's columns, and what it was taken for."""
    roles = {
        at: (ROLE_NAMES | {"text": "query text"}).get(role, role) for role, at in reading.get("columns", {}).items()
    }
    return [(name, roles.get(at, "")) for at, name in enumerate(reading.get("names", []))]


@register.filter
def columns_form(retry: Retry) -> ColumnsForm:
    return ColumnsForm(retry)


@register.filter
def comma_or_stop(loop: Mapping[str, Any]) -> str:
    """What follows an item of a list that ends a sentence."""
    return "." if loop["last"] else ","


@register.filter
def comma(loop: Mapping[str, Any]) -> str:
    return "" if loop["last"] else ","
