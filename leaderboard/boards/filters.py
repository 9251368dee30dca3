"""Which rows are shown: by a search, parameters, tags, owner and date."""

import json
import operator
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import pairwise
from typing import Any

from leaderboard.boards.choices import Parameters
from leaderboard.boards.scores.entries import Entry
from leaderboard.boards.tables.table import Table
from leaderboard.common.errors import InvalidError
from leaderboard.common.params import MAX_NAME_LENGTH, Flat
from leaderboard.common.wording import listing
from metrics.model.notes import excerpt

_CONDITION = re.compile(r"(.+?)\s*(<=|>=|=<|=>|<>|!=|==|=|<|>)\s*(.*)", re.DOTALL)
_LISTED_NAMES = 30
_SPELLINGS = {"=<": "<=", "=>": ">=", "<>": "!="}
_QUOTED = re.compile(r"""\"([^"]*)"|'([^']*)'|[“„]([^“”]*)[”“]""")
_AND = re.compile(rf"{_QUOTED.pattern}|(?P<joint>\s+and\s+|\s*(?:,|;|&&?)\s*)", re.IGNORECASE)
_OR = re.compile(r"(\sor\s|\|\|).*[=<>]", re.IGNORECASE)
_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def _as_in_json(text: str) -> str:
    """People write .9 and +1."""
    return re.sub(r"\A(?:\+|(-?))(?=\.[0-9])", r"\g<1>0", text).removeprefix("+")


def _number_in(text: str) -> float | None:
    try:
        number = json.loads(_as_in_json(text))
    except (ValueError, RecursionError):
        return None
    return number if type(number) in (int, float) and abs(number) <= sys.float_info.max else None


def as_number(value: Flat) -> float | None:
    """A text counts as a number only if it is written exactly as one: "10", but not "007" or the version "1.10"."""
    if not isinstance(value, str):
        return value
    number = _number_in(value)
    return number if str(number) == value else None


def _holds(value: Flat, sign: str, wanted: str) -> bool:
    text = next(filter(None, quoted.groups()), "") if (quoted := _QUOTED.fullmatch(wanted)) else wanted
    numbers = as_number(value), _number_in(text)
    if sign in ("=", "==", "!=") and (isinstance(value, str) or None in numbers):
        spellings = {wanted, text, _as_in_json(text), text.lower() if value in ("true", "false") else text}
        return (value in spellings) != (sign == "!=")
    return None not in numbers and bool(_OPERATORS[sign](*numbers))


def _day(parameters: Parameters, name: str) -> date | None:
    text = str(parameters.get(name, ""))
    try:
        return date.fromisoformat(text) if text else None
    except ValueError:
        raise InvalidError(f'Write a date as 2026-05-31, not "{excerpt(text)}".', field=name) from None


def _conditions(text: str) -> list[tuple[str, ...]]:
    """Several can be joined by "and" or a comma. A part that is no condition belongs to the value before it."""
    parts, start = list[str](), 0
    joints = [match.span() for match in _AND.finditer(text) if match["joint"]]
    for (end, following), (limit, _) in pairwise([*joints, (len(text), 0)]):
        if following == len(text) or _CONDITION.fullmatch(text[following:limit]):
            parts.append(text[start:end])
            start = following
    return [_condition(part) for part in (*parts, text[start:]) if part]


def _condition(text: str) -> tuple[str, ...]:
    if not (match := _CONDITION.fullmatch(text)):
        raise InvalidError(f'Write a condition as k1=0.9 or latency_ms<50, not "{excerpt(text)}".', field="where")
    name, sign, wanted = match[1], _SPELLINGS.get(match[2], match[2]), match[3]
    if not _QUOTED.fullmatch(wanted) and _OR.search(wanted):
        raise InvalidError(f'"{excerpt(text)}" has an "or", and conditions can only be joined by "and".', field="where")
    if sign[0] in "<>" and _number_in(wanted) is None:
        raise InvalidError(f'"{excerpt(text)}" needs a number after {sign}, such as 0.5.', field="where")
    return name, sign, wanted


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
            [one for text in parameters.getlist("where") for one in _conditions(text.strip())],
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

    def why_unmet(self, entries: Sequence[Entry]) -> str:
        """A warning if a condition names a parameter, or a value of one, that no run has."""
        names, values = list[str](), {name: dict[Flat, None]() for name, _, _ in self.conditions}
        for params in (entry.params for entry in entries) if self.conditions else ():
            names = sorted({*names, *params})[:_LISTED_NAMES] if not all(values.values()) else names
            for name in values.keys() & params.keys():
                values[name][params[name]] = None
        if unknown := [name for name, _, _ in self.conditions if not values[name]]:
            known = f" They have {', '.join(excerpt(name, MAX_NAME_LENGTH) for name in names)}." if names else ""
            return f"No run has a parameter named {' or '.join(unknown)}.{known}"
        for name, sign, wanted in self.conditions:
            if not any(_holds(value, sign, wanted) for value in values[name]):
                found = listing(excerpt(str(value), 60) for value in values[name])
                return f"No run has {name}{sign}{wanted}. They have {found}."
        return ""

    def passes(self, entry: Entry) -> bool:
        params = entry.params if self.conditions else {}
        return (
            all(word in f"{entry.system} {entry.owner} {' '.join(entry.tags)}".casefold() for word in self.words)
            and all(_holds(params.get(name), sign, wanted) for name, sign, wanted in self.conditions)
            and set(self.tags) <= set(entry.tags)
            and self.owner in ("", entry.owner)
            and (self.since or date.min) <= entry.time.date() <= (self.until or date.max)
        )

    def keep(self, entries: Sequence[Entry]) -> list[Entry]:
        return list(filter(self.passes, entries) if self else entries)


def only_rows(table: Table, entries: Sequence[Entry]) -> Table:
    kept = {entry.run for entry in entries}
    return replace(table, order=[at for at in table.order if table.row_ids[at] in kept])
