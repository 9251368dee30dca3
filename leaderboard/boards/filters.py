"""Which rows are shown: by a search, parameters, tags, owner and date."""

import json
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from leaderboard.boards.choices import Parameters
from leaderboard.boards.scores.entries import Entry
from leaderboard.boards.tables.table import Table
from leaderboard.common.errors import InvalidError
from leaderboard.common.params import Flat
from metrics.model.notes import excerpt

_CONDITION = re.compile(r"(.+?)\s*(<=|>=|!=|==|=|<|>)\s*(.*)", re.DOTALL)
_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def _number_in(text: str) -> float | None:
    try:
        number = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return number if type(number) in (int, float) and abs(number) < 1e300 else None


def as_number(value: Flat) -> float | None:
    """A text counts as a number only if it is written exactly as one: "10", but not "007" or the version "1.10"."""
    if not isinstance(value, str):
        return value
    number = _number_in(value)
    return number if str(number) == value else None


def _holds(value: Flat, sign: str, wanted: str) -> bool:
    numbers = as_number(value), _number_in(wanted)
    if sign in ("=", "==", "!=") and (isinstance(value, str) or None in numbers):
        return bool(_OPERATORS[sign](value, wanted.lower() if value in ("true", "false") else wanted))
    return None not in numbers and bool(_OPERATORS[sign](*numbers))


def _day(parameters: Parameters, name: str) -> date | None:
    text = str(parameters.get(name, ""))
    try:
        return date.fromisoformat(text) if text else None
    except ValueError:
        raise InvalidError(f'Write a date as 2026-05-31, not "{excerpt(text)}".', field=name) from None


def _condition(text: str) -> tuple[str, ...]:
    if not (match := _CONDITION.fullmatch(text)):
        raise InvalidError(f'Write a condition as k1=0.9 or latency_ms<50, not "{excerpt(text)}".', field="where")
    if match[2][0] in "<>" and _number_in(match[3]) is None:
        raise InvalidError(f'"{excerpt(text)}" needs a number after {match[2]}, such as 0.5.', field="where")
    return match.groups()


@dataclass(frozen=True)
class Filters:
    words: list[str]
    conditions: list[tuple[str, ...]]
    tags: list[str]
    owner: str
    since: date | None
    until: date | None

    @classmethod
    def parse(cls, parameters: Parameters) -> "Filters":
        return cls(
            str(parameters.get("q", "")).casefold().split(),
            [_condition(text.strip()) for text in parameters.getlist("where") if text.strip()],
            list(filter(None, parameters.getlist("tag"))),
            str(parameters.get("owner", "")),
            _day(parameters, "since"),
            _day(parameters, "until"),
        )

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def describe(self) -> list[str]:
        """For a table's notes, so that an export says what it leaves out."""
        named = {
            "search": " ".join(self.words),
            "tag": ", ".join(self.tags),
            "owner": self.owner,
            "since": self.since,
            "until": self.until,
        }
        parts = [*map("".join, self.conditions), *(f"{name} {value}" for name, value in named.items() if value)]
        return [f"Only the runs that match: {'; '.join(parts)}."] if parts else []

    def unknown_params(self, entries: Sequence[Entry]) -> list[str]:
        return [name for name, _, _ in self.conditions if not any(name in entry.params for entry in entries)]

    def passes(self, entry: Entry) -> bool:
        return (
            all(word in f"{entry.system} {entry.owner} {' '.join(entry.tags)}".casefold() for word in self.words)
            and all(_holds(entry.params.get(name), sign, wanted) for name, sign, wanted in self.conditions)
            and set(self.tags) <= set(entry.tags)
            and self.owner in ("", entry.owner)
            and (self.since or date.min) <= entry.time.date() <= (self.until or date.max)
        )

    def keep(self, entries: Sequence[Entry]) -> list[Entry]:
        return list(filter(self.passes, entries) if self else entries)


def only_rows(table: Table, entries: Sequence[Entry]) -> Table:
    kept = {entry.run for entry in entries}
    return replace(table, order=[at for at in table.order if table.row_ids[at] in kept])
