"""The runs that are not on a board yet, and how far its re-scoring has come."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import Max

from leaderboard.accounts.models import Viewer
from leaderboard.catalog import access
from leaderboard.catalog.models import Dataset
from leaderboard.catalog.selectors import Progress
from leaderboard.jobs.messages import Worded
from leaderboard.jobs.models import ENDED, PENDING, Status
from leaderboard.jobs.queue import live_workers, place_in_queue
from leaderboard.runs.access import held_by, sealed_runs, visible_runs
from leaderboard.runs.models import Run, Scoring

LISTED_UNRANKED = 30


class Unranked(NamedTuple):
    run: Run
    progress: Progress
    errors: Sequence[Worded] = ()


class Activity(NamedTuple):
    waiting: Sequence[Unranked] = ()
    waiting_count: int = 0
    failed: Sequence[Unranked] = ()
    rescored: tuple[int, int] | None = None  # Ended and all, while the board is on its way to a new key.
    new_version: int | None = None
    stalled: bool = False
    no_worker: bool = False

    @property
    def busy(self) -> bool:
        return bool(self.waiting_count or self.rescored)


def activity(viewer: Viewer, dataset: Dataset) -> Activity:
    """Everyone sees what is waiting; a failed run is listed for those who can do something about it."""
    sealed = sealed_runs(viewer, dataset).exclude(held_by(viewer))
    scorings = Scoring.objects.filter(key=dataset.shown_key_id).exclude(run__in=sealed).select_related("run__system")
    waiting = scorings.filter(status__in=PENDING).order_by("id")
    failed = scorings.filter(status=Status.FAILED, run__archived=False).order_by("-run_id")
    if not access.organises(viewer, dataset.task):
        failed = failed.filter(run__in=dataset.runs.filter(held_by(viewer)))
    pending = list(waiting[:LISTED_UNRANKED])
    first = next((row for row in pending if row.status == Status.QUEUED), None)
    return rescoring(dataset, viewer)._replace(
        waiting=[
            Unranked(row.run, Progress(row.status, place=place_in_queue(row) if row == first else None))
            for row in pending
        ],
        waiting_count=waiting.count() if pending else 0,
        failed=[
            Unranked(
                row.run,
                Progress(row.status, row.errors),
                access.shown_errors(viewer, dataset, row.errors[:1], may_mend=True),
            )
            for row in failed[:LISTED_UNRANKED]
        ],
        no_worker=bool(pending) and not live_workers().exists(),
    )


def rescoring(dataset: Dataset, viewer: Viewer) -> Activity:
    shown = dataset.shown_key
    target = dataset.target_key if dataset.target_key_id != dataset.shown_key_id else None
    if target and target.status == Status.FAILED:
        return Activity(stalled=True)
    newest = dataset.versions.exclude(status=Status.FAILED).aggregate(version=Max("version"))["version"]
    new_version = newest if shown and newest > shown.judgments.version else None
    if not target and not new_version:
        return Activity()
    runs = visible_runs(viewer, dataset)
    ended = target.scorings.filter(status__in=ENDED, run__in=runs).count() if target else 0
    return Activity(rescored=(ended, runs.count()), new_version=new_version)
