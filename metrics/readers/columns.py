"""Decides which column means what: by the user's choice, else by the header, else by position."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from metrics.notes import InputError, Note, refusal
from metrics.readers import aliases
from metrics.readers.cells import ROLE_NAMES
from metrics.readers.grades import is_grade_word
from metrics.readers.numbers import is_number
from metrics.readers.positions import judgment_positions, run_positions
from metrics.readers.table import Columns, Table

NO_COLUMN = "none"
JUDGMENT_ROLES = ("query", "doc", "grade")
RUN_ROLES = ("query", "doc", "score", "rank")
QUESTIONS = ("which_column", "which_part", "rank_or_score", "no_such_column", "same_column")
_ABOUT_COLUMNS = (*QUESTIONS, "unknown_layout", "run_as_judgments", "judgments_as_run", "bad_grade", "not_a_number")


@contextmanager
def showing_table(table: Table) -> Iterator[None]:
    """Puts the table's first rows with a refusal that another choice of columns might answer."""
    try:
        yield
    except InputError as error:
        first, *others = error.faults
        if first.code not in _ABOUT_COLUMNS:
            raise
        raise InputError([Note(first.code, {**first.data, "table": table.preview()}), *others]) from None


class _Picker:
    def __init__(self, table: Table, chosen: Mapping[str, str], roles: Sequence[str]) -> None:
        self.table = table
        self.settled = {role for role in roles if role in chosen}
        self.columns = {
            role: self._locate(role, chosen[role]) for role in roles if chosen.get(role, NO_COLUMN) != NO_COLUMN
        }
        if len(set(self.columns.values())) < len(self.columns):
            raise refusal("same_column", file=table.file)

    def _locate(self, role: str, name: str) -> int:
        found = locate(self.table, name)
        if found is None:
            raise refusal("no_such_column", file=self.table.file, name=name, role=role, choices=self.table.names[:40])
        return found

    def matching(self, tiers: Sequence[str], passed_over: Iterable[int] = ()) -> list[int]:
        taken = {*self.columns.values(), *passed_over}
        return aliases.matching(self.table.names, tiers, taken) if self.table.has_header else []

    def pick(self, role: str, tiers: Sequence[str], *, per_document: bool = False) -> None:
        if role in self.settled or role in self.columns:
            return
        found = self.matching(tiers, self.per_query() if per_document else ())
        if len(found) > 1:
            raise self.question(role, found)
        if found:
            self.columns[role] = found[0]

    def pick_ids(self, doc_tiers: Sequence[str]) -> None:
        self.pick("doc", doc_tiers)
        self.pick("query", aliases.QUERY_ID)
        if self.columns.get("doc") in self.table.list_columns:  # A row per query, so its id is the query's.
            self.pick("query", aliases.BARE_ID)
        self.pick("query", aliases.QUERY_TEXT + aliases.OTHER_QUERY)
        self.pick("doc", aliases.BARE_ID)
        self.pick("query", aliases.BARE_ID)
        if len(self.table.list_columns) == 1 and not self.table.list_columns & set(self.columns.values()):
            self.columns.setdefault("doc", min(self.table.list_columns))

    def fill(self, by_position: Columns) -> None:
        free = {role: at for role, at in by_position.items() if at not in self.columns.values()}
        self.columns |= {role: at for role, at in free.items() if role not in self.settled}

    def unexplained_values(self) -> list[int]:
        """Columns of numbers or grade words with no role. Passing one over could silently change every score."""
        ignored = {*self.columns.values(), *self.matching(aliases.UNUSED), *self.per_query()}
        samples = {at: [cell for cell in self.table.column(at) if cell] for at in range(len(self.table.names))}
        return [
            at
            for at, cells in samples.items()
            if at not in ignored and cells and all(is_number(cell) or is_grade_word(cell) for cell in cells)
        ]

    def per_query(self) -> set[int]:
        """Beside a list of documents, a single number is about the query as a whole."""
        lists = self.table.list_columns
        return set(range(len(self.table.names))) - lists if self.columns.get("doc") in lists else set()

    def question(self, role: str, candidates: Sequence[int] = ()) -> InputError:
        free = [at for at in range(len(self.table.names)) if at not in self.columns.values()]
        choices = [self.table.names[at] or str(at + 1) for at in candidates or free or range(len(self.table.names))]
        return refusal("which_column", file=self.table.file, role=ROLE_NAMES[role], key=role, choices=choices[:40])

    def require_ids(self) -> None:
        for role in ("query", "doc"):
            if role not in self.columns:
                raise self.question(role)


def locate(table: Table, name: str) -> int | None:
    """A column by its name or its number, counting from 1. "#2" is the second even where another is named "2"."""
    if name in table.names:
        return table.names.index(name)
    number = name.removeprefix("#")
    if number.isdecimal() and len(number) < 9 and 1 <= int(number) <= len(table.names):
        return int(number) - 1
    alike = [at for at, other in enumerate(table.names) if aliases.plain(other) == aliases.plain(name)]
    return alike[0] if len(alike) == 1 else None


def judgment_columns(table: Table, chosen: Mapping[str, str]) -> Columns:
    picker = _Picker(table, chosen, JUDGMENT_ROLES)
    if not table.has_header and picker.settled != set(JUDGMENT_ROLES):
        picker.fill(judgment_positions(table, trusted=bool(picker.settled)))
    picker.pick_ids(aliases.JUDGED_DOC)
    picker.require_ids()
    if "doc" not in chosen and aliases.matching([table.names[picker.columns["doc"]]], aliases.RANKED_DOC[:1]):
        raise refusal("run_as_judgments", file=table.file, evidence="it lists retrieved documents")
    if "grade" not in picker.settled and picker.matching(aliases.RANK[:1]) and not picker.matching(aliases.GRADE[:1]):
        raise refusal("run_as_judgments", file=table.file, evidence="it has a rank column and none for grades")
    picker.pick("grade", aliases.GRADE[:1])
    picker.pick("grade", aliases.GRADE[1:], per_document=True)
    if "grade" not in {*picker.columns, *picker.settled} and (unexplained := picker.unexplained_values()):
        raise picker.question("grade", unexplained)
    if len(picker.matching(aliases.QUERY_TEXT)) == 1:
        picker.pick("text", aliases.QUERY_TEXT)
    return picker.columns


def run_columns(table: Table, chosen: Mapping[str, str]) -> Columns:
    picker = _Picker(table, chosen, RUN_ROLES)
    order_is_chosen = bool(picker.settled & {"score", "rank"})
    if not table.has_header:
        picker.fill(run_positions(table, ids_only=order_is_chosen))
    picker.pick_ids(aliases.RANKED_DOC)
    doc_names = [table.names[picker.columns["doc"]]] if "doc" in picker.columns else table.names
    if "doc" not in chosen and aliases.matching(doc_names, aliases.JUDGED_DOC[:1]):
        raise refusal("judgments_as_run", file=table.file, evidence="it lists relevant documents")
    picker.require_ids()
    if "rank" not in picker.columns:  # Someone who names the rank and no score wants the rank to count.
        picker.pick("score", aliases.SCORE, per_document=True)
    if "score" not in picker.columns or len(picker.matching(aliases.RANK[:1])) == 1:
        picker.pick("rank", aliases.RANK, per_document=True)
    if not order_is_chosen and not picker.columns.keys() & {"score", "rank"}:
        if grades := picker.matching(aliases.GRADE, picker.per_query()):
            evidence = f'it has the column "{table.names[grades[0]]}" and none for scores or ranks'
            raise refusal("judgments_as_run", file=table.file, evidence=evidence)
        if unexplained := picker.unexplained_values():
            raise picker.question("score", unexplained)
    return picker.columns
