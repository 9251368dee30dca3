"""One page of a sorted table, with the links that sort and page it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple
from urllib.parse import quote

from django.core.paginator import Page, Paginator
from django.http import HttpRequest

from leaderboard.export.visiting import is_export
from leaderboard.web.ranking import Axis, Layout, is_ranking, layout_of, notes_on_page
from rankboard.tables.table import Cell, Column, Row, Style, Table, column_groups, parameter_name, sort_table

PAGE_SIZE = 50
PAGED_COLUMNS = 20
EXPORTED_ROWS = 5000  # An exported table has one page. This is about as much as a browser sorts with ease.


def link(request: HttpRequest, **changes: object) -> str:
    """This page with some parameters changed. None removes one."""
    query = request.GET.copy()
    for name, value in changes.items():
        query.pop(name, None)
        if isinstance(value, list):
            query.setlist(name, value)
        elif value is not None:
            query[name] = str(value)
    return f"{request.path}?{query.urlencode(safe='@,')}".removesuffix("?")


class Heading(NamedTuple):
    column: Column
    at: int
    url: str
    order: str  # As aria-sort wants it, or empty.
    starts_group: bool

    @property
    def classes(self) -> str:
        column = self.column
        applies = {
            column.style: True,
            "gap": self.starts_group,
            "long": len(column.label) > 22,
            "names": column.heads_row,
            "rank": column.name == "rank",
        }
        return " ".join(name for name, is_on in applies.items() if is_on)


class Toggle(NamedTuple):
    """A link that shows or hides an optional column."""

    label: str
    url: str
    is_on: bool


@dataclass(frozen=True)
class Presented:
    table: Table  # Sorted, with all its rows.
    headings: list[Heading]
    page: "Page[Row]"
    previous_url: str
    next_url: str
    column_pages: "Page[int]"  # Of the positions of the columns that are paged.
    column_urls: dict[str, str]  # Those of "previous" and "next" that there are.
    link_start: Callable[[str], str]  # This page's address, ending in the named parameter without a value.
    is_exported: bool
    axis: Axis | None
    toggles: list[Toggle]
    same_values: list[tuple[str, str]]
    notes: list[str]
    notes_on_bars: list[str]

    def link_setting(self, name: str, value: str) -> str:
        return self.link_start(name) + quote(value, safe=",")

    @property
    def groups(self) -> list[tuple[str, int]]:
        return column_groups([heading.column for heading in self.headings])

    @property
    def is_ranking(self) -> bool:
        return is_ranking(self.table)

    @property
    def is_whole(self) -> bool:
        """Whether no filter and no other page holds back a row."""
        return len(self.page) == len(self.table.row_ids)

    def name_of(self, row: Row) -> Cell:
        return next(row.cells[heading.at] for heading in self.headings if heading.column.heads_row)

    @property
    def row_names(self) -> list[tuple[int | str, Cell]]:
        return [(row.id, self.name_of(row)) for row in self.page]


def _needs_the_site(column: Column, cells: Sequence[Cell]) -> bool:
    """A column of links to other sites, such as the models' own pages, is of use in an export too."""
    return column.style is Style.ACTION and not any(cell.url.startswith("http") for cell in cells)


def _wanted_columns(request: HttpRequest, table: Table) -> set[str]:
    query = request.GET
    named = [*query.getlist("show"), *query.getlist("metrics"), *query.getlist(parameter_name(table, "sort"))]
    return {*named, *(f"params.{name}" for name in query.getlist("col"))}


def _toggles(request: HttpRequest, table: Table, layout: Layout) -> list[Toggle]:
    shown, sort = request.GET.getlist("show"), parameter_name(table, "sort")

    def toggle(at: int) -> Toggle:
        column = table.columns[at]
        if at in layout.hidden:
            return Toggle(column.label, link(request, show=[*shown, column.name]), is_on=False)
        unsorted = {sort: None, parameter_name(table, "dir"): None} if request.GET.get(sort) == column.name else {}
        others = [name for name in shown if name != column.name]
        return Toggle(column.label, link(request, show=others, **unsorted), is_on=True)

    return [] if is_export(request) else list(map(toggle, layout.optional))


def present(request: HttpRequest, table: Table, page_size: int = 0, **keep: str | None) -> Presented:
    """`keep` are parameters to set in the links that sort the table."""
    sort, direction, page_number = (parameter_name(table, name) for name in ("sort", "dir", "page"))
    table, at, descending = sort_table(table, request.GET)
    layout = layout_of(table, _wanted_columns(request, table))
    headings: list[Heading] = []
    paged = [position for position in table.shown_in("html") if table.columns[position].is_paged]
    columns_name, per_page = parameter_name(table, "columns"), page_size or PAGED_COLUMNS
    per_page = len(table.columns) if is_export(request) else per_page
    usual = paged.index(at) // per_page + 1 if at in paged else 1
    columns = Paginator(paged, per_page).get_page(request.GET.get(columns_name, usual))
    for position in table.shown_in("html"):
        if (column := table.columns[position]).is_paged and position not in columns.object_list:
            continue
        if position in layout.hidden or (is_export(request) and _needs_the_site(column, table.cells[position])):
            continue
        flips = position == at and descending != column.low_first
        changes = {
            sort: column.name,
            direction: ("asc" if descending else "desc") if flips else None,
            page_number: None,
        }
        url = "" if column.style is Style.ACTION else link(request, **keep, **changes)
        order = ("descending" if descending else "ascending") if position == at else ""
        headings.append(
            Heading(column, position, url, order, bool(headings) and column.group != headings[-1].column.group)
        )

    page_size = EXPORTED_ROWS if is_export(request) else page_size or PAGE_SIZE
    page = Paginator(table.rows, page_size).get_page(request.GET.get(page_number))
    previous_url = link(request, **{page_number: page.number - 1}) if page.has_previous() else ""
    next_url = link(request, **{page_number: page.number + 1}) if page.has_next() else ""
    steps = {"previous": columns.number - 1, "next": columns.number + 1}
    column_urls = {
        name: link(request, **{columns_name: number})
        for name, number in steps.items()
        if number in columns.paginator.page_range
    }
    on_page = table.order[page.start_index() - 1 : page.end_index()]
    notes, notes_on_bars = notes_on_page(table, [table.columns[at] for at in layout.hidden if at in layout.optional])
    return Presented(
        table=table,
        headings=headings,
        page=page,
        previous_url=previous_url,
        next_url=next_url,
        column_pages=columns,
        column_urls=column_urls,
        link_start=cache(lambda name: link(request, **{name: ""})),
        is_exported=is_export(request),
        axis=None if layout.drawn is None else Axis.of(table, layout.drawn, on_page),
        toggles=_toggles(request, table, layout),
        same_values=layout.same_values,
        notes=notes,
        notes_on_bars=notes_on_bars,
    )
