"""What a user can say about how a file is to be read."""

import codecs
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..model.conventions import check_choice
from ..model.notes import refusal

PART = "part"  # Which sheet, split, archived file or system.
SYSTEM = "system"  # Which system, where the part is a sheet or the like.
CHOICES = {"judgments": ("query", "doc", "grade", PART), "run": ("query", "doc", "score", "rank", PART, SYSTEM)}
_SPELLINGS = {
    "document": "doc",
    "query_id": "query",
    "doc_id": "doc",
    "relevance": "grade",
    "sheet": PART,
    "split": PART,
}
MAX_CHOICES_LISTED = 200


@dataclass(frozen=True)
class ReadOptions:
    duplicates: str = "resolve"
    grade_labels: Mapping[str, float] = field(default_factory=dict)  # Words that may stand for grades.
    columns: Mapping[str, str] = field(default_factory=dict)  # A role, and the name or number of its column.
    encoding: str = ""  # The code page of any file that is not Unicode.
    grades: Mapping[str, float] = field(default_factory=dict)  # Old grades, as they are written, and their new ones.
    merge_systems: bool = False  # Whether a run's several systems count as one, with a warning, and are not refused.

    def chosen(self, kind: str) -> dict[str, str]:
        """The column choices for one kind of file, "judgments" or "run". `run.doc` overrides `doc` for the run."""
        found = {role: self.columns.get(f"{kind}.{role}", self.columns.get(role)) for role in CHOICES[kind]}
        return {role: name for role, name in found.items() if name is not None}


def parse_columns(choices: str | Mapping[str, object] | None, kinds: Sequence[str] = tuple(CHOICES)) -> dict[str, str]:
    """Parse column choices from text such as `grade=final_rating,doc=2`, a JSON object, or a mapping."""
    if isinstance(choices, str):
        choices = _from_text(choices)
    known = tuple(dict.fromkeys(role for kind in kinds for role in CHOICES[kind]))
    parsed = {}
    for key, name in (choices or {}).items():
        kind, dot, role = str(key).strip().lower().rpartition(".")
        roles = CHOICES[check_choice("file", kind, tuple(kinds))] if dot else known
        parsed[kind + dot + check_choice("role", _SPELLINGS.get(role, role), roles)] = (
            "none" if name is None else str(name).strip()
        )
    return parsed


def _from_text(text: str) -> Mapping[str, object]:
    try:
        if text.lstrip().startswith("{"):
            return dict(json.loads(text))
        return dict(pair.split("=", 1) for pair in text.split(",") if pair.strip())
    except (ValueError, RecursionError):
        raise refusal("bad_columns", text=text) from None


def check_encoding(name: str | None) -> str:
    """The code page's usual name."""
    try:
        b"a".decode(name or "ascii", "ignore")  # Unlike a lookup, this refuses codecs that are not for text.
        return codecs.lookup(name).name if name else ""
    except (LookupError, ValueError, TypeError):
        raise refusal("bad_encoding", name=str(name)) from None


def choose_part(file: str, what: str, choices: Sequence[str], chosen: str | None) -> str:
    if len(choices) == 1:
        return choices[0]
    # The end of a path is enough: "test" for "default/test", or "dev" for "scifact/qrels/dev.tsv".
    alike = [c for c in choices if chosen in (c.rpartition("/")[2], c.rpartition("/")[2].partition(".")[0])]
    if len(found := [c for c in choices if c == chosen][:1] or alike) == 1:
        return found[0]
    raise refusal("which_part", file=file, what=what, choices=choices[:MAX_CHOICES_LISTED])
