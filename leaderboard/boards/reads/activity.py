"""The runs that are not on a board yet, and how far its re-scoring has come."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from django.db.models import Max

from leaderboard.accounts.access import policy
from leaderboard.accounts.access.messages import run_errors
from leaderboard.accounts.access.visibility import own_run_filter
from leaderboard.accounts.models import Viewer
from leaderboard.catalog import keys
from leaderboard.catalog.models import Dataset
from leaderboard.catalog.selectors import current_judgments
from leaderboard.jobs.models import ENDED, PENDING, Status
from leaderboard.jobs.progress import Progress, Queue
from leaderboard.runs.models import Scoring
from leaderboard.runs.selectors import sealed_runs, visible_runs

LISTED_UNRANKED = 30


class Unranked(NamedTuple):
    system: str
    url: str
    progress: Progress


class Activity(NamedTuple):
    waiting: Sequence[Unranked] = ()
    waiting_count: int = 0
    failed: Sequence[Unranked] = ()


class Rescoring(NamedTuple):
    text: str
    ended: int = 0
    total: int = 0
    has_failed: bool = False


def activity(viewer: Viewer, dataset: Dataset) -> Activity:
    """Everyone sees what is waiting; a failed run is listed for those who can do something about it."""
    others_sealed = sealed_runs(viewer, [dataset]).exclude(own_run_filter(viewer))
    scorings = (
        Scoring.objects.filter(key=keys.current(dataset)).exclude(run__in=others_sealed).select_related("run__system")
    )
    waiting = scorings.filter(status__in=PENDING).order_by("id")
    failed = scorings.filter(status=Status.FAILED, run__archived=False).order_by("-run_id")
    if not policy.organise(viewer, dataset.task):
        failed = failed.filter(run__in=dataset.runs.filter(own_run_filter(viewer)))
    pending = list(waiting[:LISTED_UNRANKED])
    queue = Queue(
        [row for row in pending if row.status == Status.QUEUED][:1] or pending
    )  # Only the first gets a place.

    def unranked(row: Scoring) -> Unranked:
        row.run.dataset = dataset
        progress = replace(queue.progress(row), errors=run_errors(viewer, row.run, row.errors[:1]))
        return Unranked(row.run.system.name, row.run.get_absolute_url(), progress)

    count = waiting.count() if pending else 0
    return Activity(list(map(unranked, pending)), count, list(map(unranked, failed[:LISTED_UNRANKED])))


def rescoring(viewer: Viewer, dataset: Dataset) -> Rescoring | None:
    """None unless the board is on its way to new judgments or new settings."""
    upcoming, shown = keys.upcoming(dataset), current_judgments(dataset).version
    if upcoming and upcoming.status == Status.FAILED:
        return Rescoring("The latest change could not be applied, so these are the earlier scores.", has_failed=True)
    newest = dataset.versions.exclude(status=Status.FAILED).aggregate(version=Max("version"))["version"]
    if not upcoming and newest <= shown:
        return None
    runs = visible_runs(viewer, [dataset])
    ended, total = upcoming.scorings.filter(status__in=ENDED, run__in=runs).count() if upcoming else 0, runs.count()
    cause = (
        f"There are new judgments (version {newest}), and the" if newest > shown else "The task has changed, and its"
    )
    text = (
        f"{cause} runs are being scored again: {ended:,} of {total:,}. "
        f"Until all are done, you see the earlier scores, on version {shown}."
    )
    return Rescoring(text, ended, total)
