"""Answers a question about columns with the likeliest choice, so that a refusal can show one that works."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from ...model.notes import InputError, Note, excerpt
from ..raw_table import Columns, RawTable
from . import aliases
from .layouts import holds_times

NO_COLUMN = "none"
_MOST_QUESTIONS = 4


@contextmanager
def asked_about(kind: str) -> Iterator[None]:
    """Add to a question whether it is about the "judgments" or the "run", so that the answer can be for that alone."""
    try:
        yield
    except InputError as error:
        first = error.faults[0]
        if first.code in ("which_column", "which_part", "rank_or_score"):
            error.faults[0] = Note(first.code, {**first.data, "kind": kind})
        raise


def likeliest(table: RawTable, role: str, candidates: Sequence[int]) -> str:
    """The candidate that is most like that role, in the form in which a user would choose it."""

    def fit(at: int) -> tuple[float, ...]:
        cells = table.column(at)
        filled = [cell for cell in cells if cell]
        is_value = sum(map(aliases.is_value, filled)) * 2 > len(filled)
        is_id = bool(filled) and not holds_times(table, at) and not aliases.matching([table.names[at]], aliases.VALUES)
        if role == "query":
            return is_id, 1 < len(set(cells)) < len(cells), at not in table.list_columns, -at
        if role == "doc":
            is_named = aliases.plain(table.names[at]).endswith(("id", "ids"))
            return is_id, at in table.list_columns, is_named, len(set(cells)) * 2 > len(cells), -at
        return is_value and not holds_times(table, at), len(filled), at

    best = max(candidates, key=fit)
    if role not in ("query", "doc") and not fit(best)[0]:
        return NO_COLUMN
    name = table.names[best]
    is_plain = name and name == excerpt(name).strip() and "," not in name and table.names.count(name) == 1
    return name if is_plain and name != NO_COLUMN else f"#{best + 1}"


def with_advice(
    decide: Callable[[RawTable, Mapping[str, str]], Columns], table: RawTable, chosen: Mapping[str, str]
) -> Columns:
    """Decide the columns. A question gets advice that also answers those that would follow it."""
    try:
        return decide(table, chosen)
    except InputError as error:
        first = error.faults[0]
        if "advice" not in first.data:
            raise
    advice = dict(first.data["advice"])
    for _ in range(_MOST_QUESTIONS):
        try:
            decide(table, {**chosen, **advice})
            break
        except InputError as error:
            advice |= error.faults[0].data.get("advice", {})
    raise InputError([Note(first.code, {**first.data, "advice": advice})])
