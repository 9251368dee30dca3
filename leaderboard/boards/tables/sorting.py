"""Sorts a table as a URL's parameters say."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from leaderboard.boards.tables.table import Table


class Sorted(NamedTuple):
    table: Table
    column: int | None  # The position of the column that it is sorted by.
    descending: bool


def parameter_name(table: Table, name: str) -> str:
    """The name under which a URL gives "sort", "dir" or "page" for this table."""
    return name if table.is_main else f"{table.name}-{name}"


def sort_table(table: Table, parameters: Mapping[str, Any]) -> Sorted:
    at = table.position(parameters.get(parameter_name(table, "sort"), ""))
    at = table.position(table.default_sort) if at is None else at
    if at is None:
        return Sorted(table, None, False)
    direction = parameters.get(parameter_name(table, "dir"), "")
    descending = {"asc": False, "desc": True}.get(direction, not table.columns[at].low_first)
    return Sorted(table.sorted_by(at, descending=descending), at, descending)
