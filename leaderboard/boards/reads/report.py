"""What every read of scores returns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any

from leaderboard.boards.choices import BoardChoices
from leaderboard.boards.reads.activity import Rescoring, rescoring
from leaderboard.boards.scores.scope import Level, Scope
from leaderboard.boards.tables.exports import Subject
from leaderboard.boards.tables.table import Table
from leaderboard.catalog.models import Dataset, Phase
from metrics.measures.names import Metric


@dataclass(frozen=True, kw_only=True)
class Report:
    """A subclass adds its tables as fields. The first is the one that an export gives unless another is named."""

    subject: Subject | None = None  # None where there are no scores to show.
    findings: Sequence[str] = ()  # What it shows, in sentences.

    @property
    def tables(self) -> dict[str, Table]:
        values = (getattr(self, each.name) for each in fields(self))
        return {value.name: value for value in values if isinstance(value, Table)}

    @property
    def all_findings(self) -> list[str]:
        """With the caveats that a page puts above them."""
        return list(self.findings)


@dataclass(frozen=True)
class BoardInfo:
    """Which board is being looked at, and how."""

    dataset: Dataset
    choices: BoardChoices
    version: str
    is_current: bool
    judgments_hidden: bool  # From this viewer, who then gets means alone.
    metrics: list[Metric]
    binary_metrics: list[Metric]
    threshold: float
    level: int | None
    levels: list[Level]
    is_grid: bool
    conventions: str
    above_top: str  # A warning if no document reaches the threshold.
    rescoring: Rescoring | None

    @classmethod
    def of(cls, scope: Scope) -> "BoardInfo":
        top_grade = f"{scope.levels.top_grade:.4f}".rstrip("0").rstrip(".")
        above_top = (
            f"No document is relevant {scope.relevance}: the top grade is {top_grade}. Every binary metric is 0."
        )
        return cls(
            dataset=scope.dataset,
            choices=scope.choices,
            version=scope.key.name,
            is_current=scope.is_current,
            judgments_hidden=scope.means_only,
            metrics=scope.grouped_metrics,
            binary_metrics=scope.settings.binary_metrics,
            threshold=scope.threshold,
            level=scope.level,
            levels=scope.all_levels,
            is_grid=not scope.levels.exact,
            conventions=scope.conventions,
            above_top=above_top if scope.level is None else "",
            rescoring=rescoring(scope.viewer, scope.dataset) if scope.is_current else None,
        )

    @property
    def earlier_version(self) -> str:
        return "" if self.is_current else f"This is version {self.version}, kept as it was for reference."

    @property
    def caveats(self) -> list[str]:
        return list(filter(None, [self.earlier_version, self.rescoring.text if self.rescoring else "", self.above_top]))


@dataclass(frozen=True, kw_only=True)
class BoardReport(Report):
    """A report about one dataset."""

    board: BoardInfo

    @property
    def all_findings(self) -> list[str]:
        return [*self.findings, *self.board.caveats]


def about(scope: Scope) -> dict[str, Any]:
    """The fields that every `BoardReport` has."""
    return {"board": BoardInfo.of(scope), "subject": scope.subject}


def blind_notices(phases: Iterable[Phase]) -> list[str]:
    return [
        f"{phase.name} is blind: only the organisers see its runs here, until they publish the results."
        for phase in phases
        if phase.is_sealed and phase.state != "upcoming"
    ]
