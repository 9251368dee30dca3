"""A task's phases, and their final boards."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from django.utils import timezone

from leaderboard.accounts.access import policy
from leaderboard.accounts.models import Viewer
from leaderboard.boards.reads.report import Report
from leaderboard.boards.tables.table import Table
from leaderboard.campaigns.editable import phase_snapshot
from leaderboard.campaigns.final_board import final_results, publication_snapshot, why_not_publishable
from leaderboard.campaigns.frozen import Results, thaw
from leaderboard.campaigns.models import FinalBoard
from leaderboard.catalog.models import Dataset, Phase, Task
from leaderboard.catalog.selectors import datasets_of
from leaderboard.common.edits import Snapshot
from leaderboard.common.errors import found
from leaderboard.runs.admission import Quota, quotas


class BoardLink(NamedTuple):
    number: int
    url: str
    comment: str
    published_at: datetime


@dataclass(frozen=True)
class PhaseReport:
    phase: Phase
    datasets: list[Dataset]  # Those that it covers.
    final_boards: list[BoardLink]
    quota: Quota | None  # The viewer's own, where the phases apply to them.
    revision: str | None  # For organisers.


@dataclass(frozen=True, kw_only=True)
class FinalTables(Report):
    boards: Sequence[Table] = ()

    @property
    def tables(self) -> dict[str, Table]:
        return {table.name: table for table in self.boards}


@dataclass(frozen=True, kw_only=True)
class FinalBoardReport(FinalTables):
    phase: Phase
    this: BoardLink
    earlier: BoardLink | None  # The board that it corrects.
    later: BoardLink | None  # The latest correction of it.


@dataclass(frozen=True, kw_only=True)
class Preview(FinalTables):
    phase: Phase
    obstacle: str  # Why it cannot be published yet.
    snapshot: Snapshot


def read_phases(viewer: Viewer, task: Task) -> list[PhaseReport]:
    if not task.schedule:
        return []
    own, datasets = {quota.phase: quota for quota in quotas(viewer, task, timezone.now())}, datasets_of(task)
    boards = list(task.final_boards.defer("content"))
    return [
        PhaseReport(
            phase,
            [dataset for dataset in datasets if phase.covers(dataset)],
            [_link(board) for board in boards if board.phase_id == phase.id],
            own.get(phase),
            phase_snapshot(phase).revision if policy.organise(viewer, task) else None,
        )
        for phase in task.schedule
    ]


def read_final_board(viewer: Viewer, task: Task, number: int) -> FinalBoardReport:
    board = found(task.final_boards.filter(number=min(number, 2**31 - 1)).first(), "final board")
    others = list(task.final_boards.filter(phase=board.phase_id).defer("content"))
    earlier = next((_link(other) for other in reversed(others) if other.number < number), None)
    later = next((_link(other) for other in reversed(others) if other.number > number), None)
    findings = [board.comment]
    if later:
        findings.append(
            f"The organisers have since published a correction, final board {later.number}. {later.comment}"
        )
    return FinalBoardReport(
        **_tables(thaw(board.content)),
        findings=[text.strip() for text in findings if text],
        phase=board.phase,
        this=_link(board),
        earlier=earlier,
        later=later,
    )


def read_preview(viewer: Viewer, phase: Phase) -> Preview:
    """What would be published now."""
    policy.organise.require(viewer, phase.task, "run its campaign")
    results, obstacle = final_results(phase), why_not_publishable(phase)
    return Preview(
        **_tables(results),
        findings=[obstacle] if obstacle else [],
        phase=phase,
        obstacle=obstacle,
        snapshot=publication_snapshot(phase, results),
    )


def _tables(results: Results | None) -> dict[str, Any]:
    if not results:
        return {}
    return {"subject": results.subject, "boards": [table.sorted_by_default("rank") for table in results.tables]}


def _link(board: FinalBoard) -> BoardLink:
    return BoardLink(board.number, board.get_absolute_url(), board.comment, board.created_at)
