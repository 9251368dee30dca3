"""Questions about columns, with the answers that fit the columns' values. The likeliest comes first."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ...model.notes import SAMPLE_SIZE, InputError, Note, excerpt, question
from ..raw_table import RawTable
from . import aliases
from .cells import ROLE_NAMES
from .layouts import holds_times
from .trends import Trend

NO_COLUMN = "none"

_Answers = dict[str, dict[str, str]]


def for_file(found: Note, kind: str) -> Note:
    """The same note, with any answers limited to the "judgments" or the "run"."""

    def limited(name: str) -> str:
        return name if "." in name or name == "duplicates" else f"{kind}.{name}"

    answers = [one | {"options": {limited(k): v for k, v in one["options"].items()}} for one in found.answers]
    return Note(found.code, {**found.data, "answers": answers}) if answers else found


@contextmanager
def asked_about(kind: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.faults[0] = for_file(error.faults[0], kind)
        raise


def _choice(table: RawTable, at: int) -> str:
    """A column in the form in which a user would choose it."""
    name = table.names[at]
    is_plain = name and name == excerpt(name).strip() and "," not in name and table.names.count(name) == 1
    return name if is_plain and name != NO_COLUMN else f"#{at + 1}"


def which_column(table: RawTable, role: str, candidates: Sequence[int], query: int = 0) -> InputError:
    """`query` is the column of the queries, where the question is about values."""
    shown = list(candidates[:40])
    if role in ("query", "doc"):
        likeliest = sorted(shown, key=lambda at: _fit_as_id(table, role, at), reverse=True)[:3]
        answers = {f'Column "{_choice(table, at)}"': {role: _choice(table, at)} for at in likeliest}
    else:
        answers = (_grade_answers if role == "grade" else _order_answers)(table, shown, query)
    choices = [table.names[at] or str(at + 1) for at in shown]
    return InputError(
        [question("which_column", answers, file=table.file, role=ROLE_NAMES[role], key=role, choices=choices)]
    )


def _fit_as_id(table: RawTable, role: str, at: int) -> tuple[float, ...]:
    cells, name = table.column(at), table.names[at]
    is_id = any(cells) and not holds_times(table, at) and not aliases.matching([name], aliases.VALUES)
    if role == "query":
        return is_id, 1 < len(set(cells)) < len(cells), at not in table.list_columns, -at
    is_named = aliases.plain(name).endswith(("id", "ids"))
    return is_id, at in table.list_columns, is_named, len(set(cells)) * 2 > len(cells), -at


def _grade_answers(table: RawTable, candidates: Sequence[int], query: int) -> _Answers:
    """Page numbers and years are whole numbers too, but they have no 0 and soon leave a scale of grades."""

    def fit(at: int) -> tuple[bool, bool, int, int]:
        trend, name = Trend(table, at, query), [table.names[at]]
        could_be = (trend.small or trend.has_zero) and not aliases.matching(name, aliases.PLACE_IN_DOCUMENT)
        is_likely = could_be or bool(aliases.matching(name, aliases.GRADE))
        return is_likely, trend.whole, sum(map(bool, table.column(at))), at

    fits = sorted((fit(at) for at in candidates if not holds_times(table, at)), reverse=True)
    likely = [at for is_likely, *_, at in fits if is_likely][:SAMPLE_SIZE]
    answers = {f'The grades are in "{_choice(table, at)}"': {"grade": _choice(table, at)} for at in likely}
    if any(aliases.matching([table.names[at]], aliases.GRADE) for at in likely):
        return answers
    return answers | {"There are no grades, and every listed document is relevant": {"grade": NO_COLUMN}}


def _order_answers(table: RawTable, candidates: Sequence[int], query: int) -> _Answers:
    """A column that sorts the lists is offered in that direction alone."""
    sorting, others = _Answers(), _Answers()
    for at in candidates[:SAMPLE_SIZE]:
        trend, name = Trend(table, at, query), _choice(table, at)
        highest = {f'The highest "{name}" comes first': {"score": name}}
        lowest = {f'The lowest "{name}" comes first': {"rank": name}}
        if trend.rises != trend.falls:
            sorting |= highest if trend.falls else lowest
        elif aliases.matching([name], aliases.RANK):
            others |= lowest
        elif aliases.matching([name], aliases.SCORE):
            others |= highest
        elif not trend.whole:
            others |= highest | lowest
    return sorting | others | {"The order of the file counts": {"score": NO_COLUMN, "rank": NO_COLUMN}}
