"""The runs on a board, and those that are not on it yet."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np
from django.db.models import Count, Q

from leaderboard.accounts.models import Viewer
from leaderboard.boards.scope import Means, Scope
from leaderboard.catalog import access
from leaderboard.catalog.models import Dataset
from leaderboard.jobs.messages import Worded, worded
from leaderboard.jobs.models import ENDED, PENDING, Status
from leaderboard.runs.models import Run, Scoring
from metrics.arrays import Floats
from metrics.names import Metric

LISTED_UNRANKED = 30


class Entry(NamedTuple):
    scoring: int
    run: int
    system_id: int
    system: str
    owner: str
    pinned: bool
    created_at: datetime
    depth: int
    incomplete: bool
    means: Means

    @property
    def url(self) -> str:
        return f"/runs/{self.run}/"  # Not reverse(), which would take most of a large board's time.


def scored_entries(scope: Scope, *, all_runs: bool = False, runs: Sequence[int] | None = None) -> list[Entry]:
    """In the order of upload. A system's row is its pinned run, or else its latest finished one."""
    scorings = Scoring.objects.filter(key=scope.key, status=Status.DONE).order_by("run_id")
    if runs is not None:
        scorings = scorings.filter(run__in=runs)
    fields = ("run__system", "run__system__name", "run__owner__username", "run__pinned", "run__created_at")
    entries = [Entry(*values) for values in scorings.values_list("id", "run", *fields, "depth", "incomplete", "means")]
    if all_runs or runs is not None:
        return entries
    chosen = {entry.system_id: entry for entry in entries} | {e.system_id: e for e in entries if e.pinned}
    return [entry for entry in entries if chosen[entry.system_id] is entry]


def mean_scores(scope: Scope, entries: Sequence[Entry], metric: Metric) -> Floats:
    return np.array([scope.mean(entry.means, metric) for entry in entries], np.float64)


class Unranked(NamedTuple):
    run: Run
    status: str
    errors: list[Worded]


class Activity(NamedTuple):
    waiting: list[Unranked]
    waiting_count: int
    failed: list[Unranked]
    rescored: tuple[int, int] | None  # Ended and all, while the board is on its way to a new key.

    @property
    def busy(self) -> bool:
        return bool(self.waiting_count or self.rescored)


def activity(viewer: Viewer, dataset: Dataset) -> Activity:
    """Everyone sees what is waiting; a failed run is listed for those who can do something about it."""
    if not dataset.shown_key_id:
        runs = dataset.runs.select_related("system").order_by("id")
        return Activity([Unranked(run, Status.QUEUED, []) for run in runs[:LISTED_UNRANKED]], runs.count(), [], None)
    scorings = Scoring.objects.filter(key=dataset.shown_key_id).select_related("run__system")
    waiting = scorings.filter(status__in=PENDING).order_by("id")
    failed = scorings.filter(status=Status.FAILED).order_by("-run_id")
    if not access.organises(viewer, dataset.task):
        failed = failed.filter(run__owner=viewer.pk or 0)
    may_read = access.may_read_judgments(viewer, dataset.task)

    def listed(found: Sequence[Scoring]) -> list[Unranked]:
        return [Unranked(row.run, row.status, worded(row.errors, may_read_judgments=may_read)) for row in found]

    return Activity(
        listed(list(waiting[:LISTED_UNRANKED])),
        waiting.count(),
        listed(list(failed[:LISTED_UNRANKED])),
        _rescored(dataset),
    )


def _rescored(dataset: Dataset) -> tuple[int, int] | None:
    target = dataset.target_key if dataset.target_key_id != dataset.shown_key_id else None
    if target is None or target.status == Status.FAILED:
        return None
    return target.scorings.aggregate(n=Count("id", filter=Q(status__in=ENDED)))["n"], dataset.runs.count()
