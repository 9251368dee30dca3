"""`MEASURES`, and the `@measure` decorator that adds a function to it."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

from ..model.arrays import Floats
from .run_at_threshold import RunAtThreshold


class Kind(Enum):
    GRADED = "graded"
    BINARY = "binary"  # The only kind that the threshold affects.
    COVERAGE = "coverage"


class Cutoff(Enum):
    OPTIONAL = "optional"
    REQUIRED = "required"
    NONE = "none"


Formula = Callable[[RunAtThreshold, float], Floats]


@dataclass(frozen=True)
class Measure:
    name: str
    label: str
    kind: Kind
    cutoff: Cutoff
    aliases: tuple[str, ...]
    formula: Formula

    @property
    def description(self) -> str:
        return " ".join((inspect.getdoc(self.formula) or "").split("\n\n")[0].split())

    @property
    def usage(self) -> str:
        forms = {Cutoff.OPTIONAL: "{0}, {0}@k", Cutoff.REQUIRED: "{0}@k", Cutoff.NONE: "{0}"}
        return forms[self.cutoff].format(self.name)


MEASURES: dict[str, Measure] = {}


def measure(name: str, label: str, kind: Kind, cutoff: Cutoff, *aliases: str) -> Callable[[Formula], Formula]:
    """Register a function that takes a run and a cutoff (infinite if there is none), and returns a value per query.

    The first paragraph of the function's docstring is the description that forms, pages and the command show.
    """

    def register(formula: Formula) -> Formula:
        MEASURES[name] = Measure(name, label, kind, cutoff, aliases, formula)
        return formula

    return register
