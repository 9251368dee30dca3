"""A table for a paper: the columns and digits that a URL chooses, in the form that the LaTeX writer takes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from django.utils.datastructures import MultiValueDict

from leaderboard.boards.tables.table import Cell, Column, LazyList, Style, Table, show
from leaderboard.common.errors import blaming
from metrics.model.conventions import check_choice
from rankboard import _latex

DIGITS = tuple("123456")
USUAL_DIGITS = 4


class LatexChoices(NamedTuple):
    columns: Sequence[str] = ()  # By name. With none, the usual ones.
    digits: int = USUAL_DIGITS

    @classmethod
    def parse(cls, parameters: MultiValueDict[str, str]) -> "LatexChoices":
        with blaming("digits"):
            digits = check_choice("number of digits", str(parameters.get("digits") or USUAL_DIGITS), DIGITS)
        return cls(list(filter(None, parameters.getlist("column"))), int(digits))


def offered_columns(table: Table) -> list[tuple[Column, bool]]:
    """Each with whether it is printed by default. As in papers, a ranking leaves out intervals and needless owners."""
    columns = [table.columns[at] for at in table.shown_in("tex")]
    if table.position("rank") is None:
        return [(column, True) for column in columns]
    needs_owners = table.ranks_teams or _has_namesakes(table)
    return [(c, needs_owners if c.name == "owner" else not c.name.endswith("_interval")) for c in columns]


def _has_namesakes(table: Table) -> bool:
    """Whether two owners have systems of the same name."""
    system, owner = table.position("system"), table.position("owner")
    if system is None or owner is None:
        return False
    pairs = {(table.cells[system][at].value, table.cells[owner][at].value) for at in table.order}
    return len({name for name, _ in pairs}) < len(pairs)


def latex_columns(table: Table, choices: LatexChoices) -> list[_latex.Column]:
    """The names of the rows are always there, since they carry the marks of warnings."""
    offered = offered_columns(table)
    with blaming("column"):
        names = tuple(column.name for column, _ in offered)
        chosen = {check_choice("column", name, names) for name in choices.columns}
    chosen = chosen or {column.name for column, is_usual in offered if is_usual}

    def printed(at: int) -> _latex.Column:
        column, cells = table.columns[at], table.cells[at]
        texts = LazyList(len(table.order), lambda row: _cell(cells[table.order[row]], column.style, choices.digits))
        return _latex.Column(column.label, texts, column.style is Style.TEXT, column.group, column.heads_row)

    return [printed(at) for at in table.shown_in("tex") if (c := table.columns[at]).name in chosen or c.heads_row]


def _cell(cell: Cell, style: Style, digits: int) -> _latex.Cell:
    text, detail = show(cell.value, style, digits), cell.detail
    if cell.detail_number is not None:  # From the number itself, since rounding twice can change the last digit.
        number = show(cell.detail_number, Style.DIFFERENCE if detail[0] in "+-" else Style.SCORE, digits)
        detail = re.sub(r"[+-]?\d+\.\d+", number, detail)
    if style is not Style.TEXT:
        text, detail = _with_minus(text), _with_minus(detail)
    return _latex.Cell(text, cell.best, detail, cell.mark)


def _with_minus(text: str) -> str:
    return re.sub(r"(?<!\w)-(?=\d)", "\u2212", text) if "-" in text else text
