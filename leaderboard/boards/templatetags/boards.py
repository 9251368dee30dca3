from typing import Any

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from leaderboard.boards.presenting import Heading, Presented, link
from leaderboard.boards.tables import Cell, Row, show
from leaderboard.catalog.models import Dataset

register = template.Library()


@register.simple_tag(takes_context=True)
def here(context: dict[str, Any], **changes: object) -> str:
    return link(context["request"], **changes)


@register.filter
def page(dataset: Dataset, name: str) -> str:
    return dataset.url(name)


@register.simple_tag
def cells(presented: Presented, row: Row) -> SafeString:
    """In Python, since a template loop over every cell takes several times as long."""
    return format_html_join("", "{}", ((_cell(*pair),) for pair in zip(presented.headings, row.cells, strict=True)))


def _cell(heading: Heading, cell: Cell) -> SafeString:
    column = heading.column
    content: str = show(cell.value, column.style)
    if cell.best:
        content = format_html("<b>{}</b>", content)
    if cell.url:
        content = format_html('<a href="{}">{}</a>', cell.url, content)
    if cell.detail:
        content = format_html("{} <small>{}</small>", content, cell.detail)
    classes = f"{column.style}{' sorted' if heading.order else ''}{' gap' if heading.starts_group else ''}"
    pattern = '<th scope="row" class="{}">{}</th>' if column.heads_row else '<td class="{}">{}</td>'
    return format_html(pattern, classes, content)
