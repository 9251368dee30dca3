"""A task's phases, and their final boards."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Max, QuerySet
from django.utils import timezone

from leaderboard.accounts.access import policy
from leaderboard.accounts.models import Viewer
from leaderboard.boards.report import Report
from leaderboard.campaigns.models import FinalBoard
from leaderboard.campaigns.reads.final_board import final_results, publication_snapshot, why_not_publishable
from leaderboard.campaigns.reads.find import latest_final_boards
from leaderboard.campaigns.shared.editable import phase_snapshot
from leaderboard.campaigns.shared.frozen import Results, frozen_runs, thaw
from leaderboard.catalog.models import Dataset, Phase, Task
from leaderboard.catalog.reads.find import datasets_of
from leaderboard.catalog.shared import keys
from leaderboard.common.edits import Snapshot
from leaderboard.common.errors import found
from leaderboard.common.wording import listing
from leaderboard.runs.models import Run
from leaderboard.runs.reads.find import with_owners
from leaderboard.runs.shared.admission import Quota, quotas
from rankboard.tables.exports import Subject
from rankboard.tables.table import EVERYWHERE, Table

LISTED_DOUBTS = 20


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

    @property
    def on_page(self) -> list[Table]:
        return list(map(_with_teams_first, self.boards))


def _with_teams_first(table: Table) -> Table:
    """Moves the owners beside the systems, where a phone shows them too. What was published keeps its order."""
    owner, system = table.position("owner"), table.position("system")
    if owner is None or system is None:
        return table
    order = sorted(range(len(table.columns)), key=lambda at: system + 0.5 if at == owner else at)
    return replace(table, columns=[table.columns[at] for at in order], cells=[table.cells[at] for at in order])


@dataclass(frozen=True, kw_only=True)
class FinalBoardReport(FinalTables):
    phase: Phase
    this: BoardLink
    earlier: BoardLink | None  # The board that it corrects.
    later: BoardLink | None  # The latest correction of it.
    disqualified: str  # A warning if a run on it has been disqualified since.

    @property
    def caveats(self) -> list[str]:
        correction = (
            self.later and f"The organisers have since published a correction, final board {self.later.number}."
        )
        return list(filter(None, [correction, self.disqualified]))

    @property
    def summary(self) -> Table:
        """Its first table, under a name of its own, for a page that has a live board too."""
        return replace(self.on_page[0], name="final")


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
    since = Run.objects.filter(id__in=frozen_runs(board.content)).exclude(disqualified="").select_related("system")
    names = listing(f"{run.system} (run {run.id})" for run in since.order_by("id"))
    return FinalBoardReport(
        **_tables(thaw(board.content)),
        findings=list(filter(None, [board.comment, later and later.comment])),
        disqualified=names and f"Disqualified since this board was published: {names}.",
        phase=board.phase,
        this=_link(board),
        earlier=earlier,
        later=later,
    )


def read_latest_results(viewer: Viewer, task: Task, phases: Sequence[PhaseReport]) -> FinalBoardReport | None:
    """Reads the final board of the last phase that is published."""
    published = [phase.final_boards[-1] for phase in phases if phase.final_boards]
    return read_final_board(viewer, task, published[-1].number) if published else None


class LastResults(NamedTuple):
    phase: Phase
    url: str
    subject: Subject
    table: Table
    has_disqualified_run: bool


def read_last_results(tasks: Sequence[Task]) -> list[LastResults]:
    """The first table of the final board that leads each task's page, in a fixed number of queries."""
    published = ([phase for phase in task.schedule if phase.published_at] for task in tasks)
    if not (phases := [own[-1] for own in published if own]):
        return []
    latest = FinalBoard.objects.filter(phase__in=phases).values("phase").annotate(last=Max("id")).values("last")
    runs = Run.objects.filter(dataset__task__in=[phase.task_id for phase in phases])
    disqualified = set(runs.exclude(disqualified="").values_list("id", flat=True))

    def summary(board: FinalBoard) -> LastResults:
        results, is_outdated = thaw(board.content), bool(disqualified & frozen_runs(board.content))
        return LastResults(board.phase, board.get_absolute_url(), results.subject, results.tables[0], is_outdated)

    return list(map(summary, FinalBoard.objects.filter(id__in=latest).select_related("task", "phase")))


class StillPublished(NamedTuple):
    text: str
    url: str
    correction_url: str  # For organisers.


def still_published(viewer: Viewer, run: Run) -> list[StillPublished]:
    """The final boards in force that have this run. Disqualifying it does not change them."""
    return [
        StillPublished(
            f"Run {run.id} is still on the published final board of {board.phase.name}. "
            "It stays there until the organisers publish a correction.",
            board.get_absolute_url(),
            board.phase.url("publish") if policy.organise(viewer, run.task) else "",
        )
        for board in latest_final_boards(run.task)
        if run.id in frozen_runs(board.content)
    ]


def doubtful_entries(runs: QuerySet[Run]) -> list[str]:
    """Returns a list for organisers: a warning about each of these that may be the wrong file."""
    doubtful = runs.filter(keys.with_current_scoring(doubtful=True), archived=False, disqualified="")
    return [
        f"Check {run.describe()}: it may be the wrong file. Its page says why."
        for run in with_owners(doubtful).select_related("dataset").order_by("id")[:LISTED_DOUBTS]
    ]


def read_preview(viewer: Viewer, phase: Phase) -> Preview:
    """What would be published now."""
    policy.organise.require(viewer, phase.task, "run its campaign")
    results, obstacle = final_results(phase), why_not_publishable(phase)
    return Preview(
        **_tables(results),
        findings=[obstacle] if obstacle else [],
        warnings=doubtful_entries(phase.runs.all()),
        phase=phase,
        obstacle=obstacle,
        snapshot=publication_snapshot(phase, results),
    )


def _tables(results: Results | None) -> dict[str, Any]:
    if not results:
        return {}
    boards = [_with_teams(table).sorted_by_default("rank") for table in results.tables]
    return {"subject": results.subject, "boards": boards}


def _with_teams(table: Table) -> Table:
    """Adds the teams to a table, in every format. A live board leaves its owners out of print."""
    columns = [replace(one, formats=EVERYWHERE) if one.name == "owner" else one for one in table.columns]
    return replace(table, columns=columns, ranks_teams=True)


def _link(board: FinalBoard) -> BoardLink:
    return BoardLink(board.number, board.get_absolute_url(), board.comment, board.created_at)
