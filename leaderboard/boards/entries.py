"""The runs on a board, and those that are not on it yet."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from django.db.models import Max, TextField
from django.db.models.functions import Cast, Coalesce

from leaderboard.accounts.models import Viewer
from leaderboard.boards.scope import Means, Scope
from leaderboard.catalog import access
from leaderboard.catalog.models import Dataset
from leaderboard.jobs.messages import Worded
from leaderboard.jobs.models import ENDED, PENDING, Status
from leaderboard.jobs.queue import live_workers, place_in_queue
from leaderboard.params import Flat, flat_params
from leaderboard.runs.access import held_by, sealed_runs, visible_runs
from leaderboard.runs.models import Run, Scoring
from metrics.arrays import Floats
from metrics.names import Metric

LISTED_UNRANKED = 30
_REMEMBERED_PARAMS = 4000  # Characters.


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
    is_baseline: bool
    tags: list[str]
    commit: str
    time: datetime  # When it was run.
    params: dict[str, Flat]
    version: str = ""  # The query string that keeps a link on an earlier version.

    @property
    def url(self) -> str:
        return f"/runs/{self.run}/{self.version}"  # reverse() would take most of a large board's time.


def _decoded(row: tuple[Any, ...], version: str) -> Entry:
    params, means, tags, uploaded, ran, pinned, incomplete, baseline, *names, depth, commit = row
    created_at, time = (datetime.fromisoformat(text).replace(tzinfo=UTC) for text in (uploaded, ran or uploaded))
    about = (pinned, created_at, depth, incomplete, json.loads(means), baseline, json.loads(tags), commit, time)
    return Entry._make((*names, *about, flat_params(json.loads(params)), version))


# Decoding JSON and times is most of a large board's work. The key is the row itself, so it can never be stale.
_remembered = lru_cache(maxsize=5000)(_decoded)


def scored_entries(
    scope: Scope, *, all_runs: bool = False, archived: bool = False, runs: Sequence[int] | None = None
) -> list[Entry]:
    """In the order of upload. A system's row is its pinned run, or else its latest finished one."""
    scorings = Scoring.objects.filter(key=scope.key, status=Status.DONE).order_by("run_id")
    if scope.sealed is not None:
        scorings = scorings.exclude(run__in=scope.sealed)
    flags = "run__" if scope.is_current else "was_"
    scorings = scorings.filter(
        **{f"{flags}archived": archived, "run__disqualified": ""} if runs is None else {"run__in": runs}
    )
    owner = Coalesce("run__system__team__name", "run__owner__username")
    plain = ("id", "run", "run__system", "run__system__name", owner, "depth", "run__commit")
    coded = ("run__params", "means", "run__tags", "run__created_at", "run__ran_at")
    rows = scorings.values_list(
        *(Cast(field, TextField()) for field in coded), f"{flags}pinned", "incomplete", "run__baseline", *plain
    )
    version = f"?version={scope.key.name}" if scope.pinned else ""
    entries = [(_remembered if len(row[0]) < _REMEMBERED_PARAMS else _decoded)(row, version) for row in rows]
    if all_runs or runs is not None:
        return entries
    chosen = {entry.system_id: entry for entry in entries} | {e.system_id: e for e in entries if e.pinned}
    return [entry for entry in entries if chosen[entry.system_id] is entry]


def mean_scores(scope: Scope, entries: Sequence[Entry], metric: Metric) -> Floats:
    name, level = metric.name, scope.level if metric.is_binary else 0
    return np.array([0 if level is None else entry.means[name][level] for entry in entries], np.float64)


class Unranked(NamedTuple):
    run: Run
    status: str
    errors: list[Worded]
    place: int | None = None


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
    failed = scorings.filter(status=Status.FAILED).order_by("-run_id")
    if not access.organises(viewer, dataset.task):
        failed = failed.filter(run__in=dataset.runs.filter(held_by(viewer)))
    pending = list(waiting[:LISTED_UNRANKED])
    first = next((row for row in pending if row.status == Status.QUEUED), None)
    return rescoring(dataset, viewer)._replace(
        waiting=[Unranked(row.run, row.status, [], place_in_queue(row) if row == first else None) for row in pending],
        waiting_count=waiting.count() if pending else 0,
        failed=[
            Unranked(row.run, row.status, access.shown_errors(viewer, dataset, row.errors[:1], may_mend=True))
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
