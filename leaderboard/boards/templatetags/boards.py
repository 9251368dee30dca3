from collections.abc import Collection
from typing import Any

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from leaderboard.boards.exports import FORMATS
from leaderboard.boards.presenting import Heading, Presented, link
from leaderboard.boards.scope import Scope
from leaderboard.boards.tables import Cell, Row, Style, show
from leaderboard.catalog.models import Dataset

register = template.Library()


@register.simple_tag(takes_context=True)
def here(context: dict[str, Any], **changes: object) -> str:
    return link(context["request"], **changes)


@register.simple_tag(takes_context=True)
def kept_parameters(context: dict[str, Any], *replaced: str) -> SafeString:
    """Hidden inputs through which a GET form keeps the rest of the page's state."""
    kept = (
        (name, value) for name, values in context["request"].GET.lists() if name not in replaced for value in values
    )
    return format_html_join("", '<input type="hidden" name="{}" value="{}">', kept)


@register.simple_tag(takes_context=True)
def export_links(context: dict[str, Any], presented: Presented) -> SafeString:
    links = (
        (link(context["request"], table=presented.table.name, format=ending), f.label) for ending, f in FORMATS.items()
    )
    return format_html_join(" ", '<a href="{}" rel="nofollow">{}</a>', links)


@register.filter
def page(owner: Dataset | Scope, name: str) -> str:
    return owner.url(name)


@register.simple_tag
def tick_box(presented: Presented, row: Row, name: str, ticked: Collection[int]) -> SafeString:
    label = next(row.cells[heading.at].value for heading in presented.headings if heading.column.heads_row)
    box = '<td class="tick"><input type="checkbox" form="ticks" name="{}" value="{}" aria-label="Tick {}"{}></td>'
    return format_html(box, name, row.key, label, " checked" if row.key in (ticked or ()) else "")


@register.simple_tag
def cells(presented: Presented, row: Row) -> SafeString:
    """In Python, since a template loop over every cell takes several times as long."""
    return format_html_join("", "{}", ((_cell(heading, row.cells[heading.at]),) for heading in presented.headings))


def _cell(heading: Heading, cell: Cell) -> SafeString:
    column = heading.column
    content: str = show(cell.value, column.style)
    mark = format_html("<sup>{}</sup>", cell.mark) if cell.mark else ""
    if cell.best:
        content = format_html("<b>{}</b>", content)
    if cell.url:
        content = format_html('<a href="{}">{}</a>', cell.url, content)
    if cell.detail:
        content = format_html("{} <small>{}{}</small>", content, cell.detail, mark)
    elif mark:
        content = format_html("{}{}", content, mark)
    if column.style is Style.TEXT:
        content = format_html("<span>{}</span>", content)
    classes = f"{column.style}{' sorted' if heading.order else ''}{' gap' if heading.starts_group else ''}"
    pattern = '<th scope="row" class="{}">{}</th>' if column.heads_row else '<td class="{}">{}</td>'
    return format_html(pattern, classes, content)
