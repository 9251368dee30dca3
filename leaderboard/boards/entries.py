"""The runs on a board."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from django.db.models import TextField
from django.db.models.functions import Cast, Coalesce

from leaderboard.boards.scope import Means, Scope
from leaderboard.common.params import Flat, flat_params
from leaderboard.jobs.models import Status
from leaderboard.runs.models import Scoring
from metrics.measures.names import Metric
from metrics.model.arrays import Floats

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
    """In the order of upload."""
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
    return entries if all_runs or runs is not None else one_per_system(entries)


def one_per_system(entries: Sequence[Entry]) -> list[Entry]:
    """Its pinned run, or else its latest."""
    chosen = {entry.system_id: entry for entry in entries} | {e.system_id: e for e in entries if e.pinned}
    return [entry for entry in entries if chosen[entry.system_id] is entry]


def mean_scores(scope: Scope, entries: Sequence[Entry], metric: Metric) -> Floats:
    name, level = metric.name, scope.level_of(metric)
    return np.array([0 if level is None else entry.means[name][level] for entry in entries], np.float64)
