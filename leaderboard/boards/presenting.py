"""Sorts and pages a table as the URL says, and makes the links that change that."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from django.core.paginator import Page, Paginator
from django.http import HttpRequest

from leaderboard.boards.tables import Column, Row, Table

PAGE_SIZE = 50


def link(request: HttpRequest, **changes: object) -> str:
    """This page with some parameters changed. None removes one."""
    query = request.GET.copy()
    for name, value in changes.items():
        query.pop(name, None)
        if value is not None:
            query[name] = str(value)
    return f"{request.path}?{query.urlencode(safe='@,')}".removesuffix("?")


class Heading(NamedTuple):
    column: Column
    url: str
    order: str  # As aria-sort wants it, or empty.
    starts_group: bool


@dataclass(frozen=True)
class Presented:
    table: Table  # Sorted, with all its rows.
    headings: list[Heading]
    page: "Page[Row]"
    previous_url: str
    next_url: str

    @property
    def groups(self) -> list[tuple[str, int]]:
        """The upper header row's labels and spans, if there is such a row."""
        spans = [(group, len(list(columns))) for group, columns in groupby(c.group for c in self.table.columns)]
        return spans if any(group for group, _ in spans) else []


def present(
    request: HttpRequest,
    table: Table,
    default_sort: str = "",
    *,
    prefix: str = "",
    keep: Mapping[str, str | None] | None = None,
) -> Presented:
    """`prefix` tells apart the parameters of several tables on a page. `keep` is added to every sorting link."""
    sort, direction, page_number = (f"{prefix}{name}" for name in ("sort", "dir", "page"))
    at = table.position(request.GET.get(sort, ""))
    at = table.position(default_sort) if at is None else at
    descending = False
    if at is not None:
        descending = {"asc": False, "desc": True}.get(request.GET.get(direction, ""), not table.columns[at].low_first)
        table = table.sorted_by(at, descending=descending)

    headings = []
    for position, column in enumerate(table.columns):
        flips = position == at and descending != column.low_first
        changes = {sort: column.key, direction: ("asc" if descending else "desc") if flips else None, page_number: None}
        order = ("descending" if descending else "ascending") if position == at else ""
        starts_group = position > 0 and column.group != table.columns[position - 1].group
        headings.append(Heading(column, link(request, **(keep or {}), **changes), order, starts_group))

    page = Paginator(table.rows, PAGE_SIZE).get_page(request.GET.get(page_number))
    previous_url = link(request, **{page_number: page.number - 1}) if page.has_previous() else ""
    next_url = link(request, **{page_number: page.number + 1}) if page.has_next() else ""
    return Presented(table, headings, page, previous_url, next_url)
