"""Sorts and pages a table as the URL says, and makes the links that change that."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from django.core.paginator import Page, Paginator
from django.http import HttpRequest

from leaderboard.boards.tables import Column, Row, Style, Table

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
    at: int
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
        return column_groups([heading.column for heading in self.headings])


def column_groups(columns: list[Column]) -> list[tuple[str, int]]:
    """The upper header row's labels and spans, if there is such a row."""
    spans = [(group, len(list(members))) for group, members in groupby(column.group for column in columns)]
    return spans if any(group for group, _ in spans) else []


def present(
    request: HttpRequest,
    table: Table,
    default_sort: str = "",
    *,
    main: bool = False,
    page_size: int = 0,
    keep: Mapping[str, str | None] | None = None,
) -> Presented:
    """A page's main table has the plain parameters, and others put their name first. `keep` goes in sorting links."""
    sort, direction, page_number = (name if main else f"{table.name}-{name}" for name in ("sort", "dir", "page"))
    at = table.position(request.GET.get(sort, ""))
    at = table.position(default_sort) if at is None else at
    descending = False
    if at is not None:
        descending = {"asc": False, "desc": True}.get(request.GET.get(direction, ""), not table.columns[at].low_first)
        table = table.sorted_by(at, descending=descending)

    headings: list[Heading] = []
    for position in table.shown_in("html"):
        column = table.columns[position]
        flips = position == at and descending != column.low_first
        changes = {sort: column.key, direction: ("asc" if descending else "desc") if flips else None, page_number: None}
        url = "" if column.style is Style.ACTION else link(request, **(keep or {}), **changes)
        order = ("descending" if descending else "ascending") if position == at else ""
        headings.append(
            Heading(column, position, url, order, bool(headings) and column.group != headings[-1].column.group)
        )

    page = Paginator(table.rows, page_size or PAGE_SIZE).get_page(request.GET.get(page_number))
    previous_url = link(request, **{page_number: page.number - 1}) if page.has_previous() else ""
    next_url = link(request, **{page_number: page.number + 1}) if page.has_next() else ""
    return Presented(table, headings, page, previous_url, next_url)
