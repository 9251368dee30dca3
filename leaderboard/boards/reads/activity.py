"""The runs that are not on a board yet, and how far its re-scoring has come."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from django.db.models import Max, Q, QuerySet
from django.urls import reverse

from leaderboard.accounts.access import policy
from leaderboard.accounts.access.messages import run_errors, run_notes
from leaderboard.accounts.access.visibility import own_run_filter
from leaderboard.accounts.models import Viewer
from leaderboard.catalog import keys
from leaderboard.catalog.models import Dataset, Judge
from leaderboard.common.errors import found
from leaderboard.common.messages import render_notes
from leaderboard.jobs.models import ENDED, PENDING, Status
from leaderboard.jobs.progress import Progress, Queue
from leaderboard.runs.doubts import DOUBTS
from leaderboard.runs.models import Scoring
from leaderboard.runs.selectors import sealed_runs, seals_any, visible_runs

LISTED_UNRANKED = 30


class Unranked(NamedTuple):
    system: str
    url: str
    progress: Progress
    replace_url: str  # Where another file is what it needs, and the viewer may send one.


class Activity(NamedTuple):
    waiting: Sequence[Unranked] = ()
    waiting_count: int = 0
    failed: Sequence[Unranked] = ()
    held: Sequence[Unranked] = ()  # Each with its doubt as the error.
    doubtful: Sequence[Unranked] = ()  # For organisers: on the board only because the judgments are hidden.


class Rescoring(NamedTuple):
    text: str
    ended: int = 0
    total: int = 0
    has_failed: bool = False
    stranded: Sequence[Unranked] = ()  # Runs that the site failed to score again, as far as the viewer may see them.
    can_retry: bool = False


def activity(viewer: Viewer, dataset: Dataset, judge: Judge | None = None) -> Activity:
    """Everyone sees what is waiting; a failed or doubtful run is listed for those who can do something about it."""
    scorings = Scoring.objects.filter(key=keys.current(judge or dataset)).select_related("run__system")
    if seals_any(viewer, [dataset]):
        scorings = scorings.exclude(run__in=sealed_runs(viewer, [dataset]).exclude(own_run_filter(viewer)))
    waiting = scorings.filter(status__in=PENDING).order_by("id")
    pending = list(waiting[:LISTED_UNRANKED])
    queue = Queue(
        [row for row in pending if row.status == Status.QUEUED][:1] or pending
    )  # Only the first gets a place.

    def unranked(row: Scoring) -> Unranked:
        row.run.dataset = dataset
        doubts = [note for note in row.notes if note["code"] in DOUBTS]
        cure = [note for note in row.notes if note["code"] == "maybe_chunks" and doubts]  # The file is right, then.
        errors = run_errors(viewer, row.run, row.errors[:1]) or run_notes(viewer, row.run, cure or doubts[-1:])
        progress = replace(queue.progress(row), errors=errors)
        needs_file = errors and not (judge or cure or progress.needs_choice) and policy.take_part(viewer, dataset.task)
        replace_url = reverse("replace_file", args=[row.run_id]) if needs_file else ""
        return Unranked(row.run.system.name, row.run.get_absolute_url(), progress, replace_url)

    count = waiting.count() if pending else 0
    latest = _needing_attention(viewer, dataset, scorings) if viewer.is_authenticated else []
    return Activity(
        list(map(unranked, pending)),
        count,
        [unranked(row) for row in latest if not row.doubtful],
        [unranked(row) for row in latest if row.held],
        [unranked(row) for row in latest if row.doubtful and not row.held],
    )


def _needing_attention(viewer: Viewer, dataset: Dataset, scorings: QuerySet[Scoring]) -> list[Scoring]:
    # With hidden judgments, that a run is doubtful is for the organisers alone to know.
    is_secret = Q(doubtful=True) if dataset.is_hidden and policy.organise(viewer, dataset.task) else Q(held=True)
    failed = scorings.filter(
        Q(status=Status.FAILED) | Q(held=True) | is_secret, run__archived=False, run__disqualified=""
    )
    if not policy.organise(viewer, dataset.task):
        failed = failed.filter(run__in=dataset.runs.filter(own_run_filter(viewer)))
    return list(failed.order_by("-run_id")[:LISTED_UNRANKED])


def rescoring(viewer: Viewer, dataset: Dataset, judge: Judge | None = None) -> Rescoring | None:
    """None unless the board is on its way to new judgments or new settings."""
    holder = judge or dataset
    upcoming, shown = keys.upcoming(holder), found(keys.current(holder), "board").judgments.version
    if upcoming and upcoming.status == Status.FAILED:
        return Rescoring("The latest change could not be applied, so these are the earlier scores.", has_failed=True)
    newest = holder.versions.exclude(status=Status.FAILED).aggregate(version=Max("version"))["version"]
    if not upcoming and newest <= shown:
        return None
    runs = visible_runs(viewer, [dataset])
    if upcoming and not upcoming.scorings.filter(status__in=PENDING).exists() and keys.stranded(holder).exists():
        rows = keys.stranded(holder).filter(run__in=runs).select_related("run__system").order_by("run")
        stranded = [
            Unranked(row.run.system.name, row.run.get_absolute_url(), _failure(row), "")
            for row in rows[:LISTED_UNRANKED]
        ]
        text = (
            "The latest change is not applied, since the site failed to score some runs. These are the earlier scores."
        )
        return Rescoring(text, has_failed=True, stranded=stranded, can_retry=policy.change_dataset(viewer, dataset))
    ended, total = upcoming.scorings.filter(status__in=ENDED, run__in=runs).count() if upcoming else 0, runs.count()
    cause = (
        f"There are new judgments (version {newest}), and the" if newest > shown else "The task has changed, and its"
    )
    text = (
        f"{cause} runs are being scored again: {ended:,} of {total:,}. "
        f"Until all are done, you see the earlier scores, on version {shown}."
    )
    return Rescoring(text, ended, total)


def _failure(row: Scoring) -> Progress:
    return Progress(row.status, render_notes(row.errors, may_read_judgments=False))
