from collections.abc import Collection
from datetime import datetime
from html import escape
from typing import Any
from urllib.parse import urlencode

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe

from leaderboard.accounts.models import Viewer
from leaderboard.boards.exports import FORMATS
from leaderboard.boards.presenting import Heading, Presented, link
from leaderboard.boards.scope import Scope
from leaderboard.boards.tables import Cell, Row, Style, show
from leaderboard.catalog import access
from leaderboard.catalog.audit import in_utc
from leaderboard.catalog.models import Dataset, Phase, Task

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


@register.simple_tag(takes_context=True)
def permanent_link(context: dict[str, Any], scope: Scope) -> str:
    """This very view, under the version's own address."""
    request = context["request"]
    if request.resolver_match.url_name == "run":
        return link(request, version=scope.key.name)
    return scope.permanent_url(request.resolver_match.url_name) + link(request).removeprefix(request.path)


@register.simple_tag(takes_context=True)
def tab_link(context: dict[str, Any], name: str) -> str:
    """A dataset's other page, at the same version and threshold."""
    if not (scope := context.get("scope")):
        return str(context["dataset"].url(name))
    chosen = context["request"].GET.get("threshold")
    return str(scope.url(name)) + (f"?{urlencode({'threshold': scope.parameter})}" if chosen else "")


@register.filter
def page(owner: Dataset | Phase | Scope | Task, name: str) -> str:
    return owner.url(name)


@register.simple_tag
def tick_box(presented: Presented, row: Row, name: str, ticked: Collection[int]) -> SafeString:
    label = next(row.cells[heading.at].value for heading in presented.headings if heading.column.heads_row)
    box = '<td class="tick"><input type="checkbox" form="ticks" name="{}" value="{}" aria-label="Tick {}"{}></td>'
    return format_html(box, name, row.key, label, " checked" if row.key in (ticked or ()) else "")


@register.simple_tag
def cells(presented: Presented, row: Row) -> SafeString:
    """In plain Python, since a template loop over every cell takes several times as long."""
    return mark_safe("".join(_cell(heading, row.cells[heading.at]) for heading in presented.headings))


def _cell(heading: Heading, cell: Cell) -> str:
    column = heading.column
    content = escape(show(cell.value, column.style))
    mark = f"<sup>{escape(cell.mark)}</sup>" if cell.mark else ""
    if cell.best:
        content = f"<b>{content}</b>"
    if cell.url:
        content = f'<a href="{escape(cell.url)}">{content}</a>'
    content = f"{content} <small>{escape(cell.detail)}{mark}</small>" if cell.detail else content + mark
    if column.style is Style.TEXT:
        content = f"<span>{content}</span>"
    classes = f"{column.style}{' sorted' if heading.order else ''}{' gap' if heading.starts_group else ''}"
    if cell.heat is not None:
        return f'<td class="{classes} heat" style="--heat: {cell.heat:.2f}">{content}</td>'
    return (
        f'<th scope="row" class="{classes}">{content}</th>'
        if column.heads_row
        else f'<td class="{classes}">{content}</td>'
    )


@register.filter
def moment(time: datetime) -> SafeString:
    """In UTC, which site.js rewrites in the viewer's time zone."""
    return format_html('<time datetime="{}">{}</time>', time.isoformat(timespec="seconds"), in_utc(time))


@register.simple_tag(takes_context=True)
def may(context: dict[str, Any], dataset: Dataset) -> dict[str, bool]:
    viewer = context["request"].user
    return {
        "read_judgments": access.may_read_judgments(viewer, dataset),
        "submit": _offers_upload(viewer, dataset.task),
    }


def _offers_upload(viewer: Viewer, task: Task) -> bool:
    """To a visitor too, who may be allowed once they sign in."""
    return access.may_submit(viewer, task) or not viewer.is_authenticated


@register.simple_tag(takes_context=True)
def task_tabs(context: dict[str, Any], task: Task) -> list[tuple[str, str]]:
    """Only those that the task has a use for, so a lab's has few or none."""
    viewer, several = context["request"].user, task.datasets.count() > 1
    organises, takes_part = access.organises(viewer, task), access.may_submit(viewer, task)
    has_team = takes_part and task.teams.filter(members=viewer).exists()
    tabs = [
        ("task", "Overview", True),
        ("task_thresholds", "Thresholds", several),
        ("rules", "Rules", bool(task.rules_page)),
        ("submit", "Submit", _offers_upload(viewer, task) and (several or task.is_campaign)),
        ("team", "Your team and runs", has_team or (takes_part and task.is_campaign and not organises)),
        ("campaign", "Campaign", organises and task.is_campaign),
    ]
    return [(name, label) for name, label, applies in tabs if applies or name == context.get("tab")]
