"""The runs on a board."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from django.db.models import TextField
from django.db.models.functions import Cast, Coalesce

from leaderboard.boards.choices import query_string
from leaderboard.boards.scores.scope import Means, Scope
from leaderboard.common.errors import InvalidError
from leaderboard.common.params import Flat, flat_params
from leaderboard.jobs.models import Status
from leaderboard.runs.models import Scoring
from leaderboard.runs.selectors import sealed_runs
from metrics.measures.names import Metric
from metrics.model.arrays import Floats

_REMEMBERED_PARAMS = 4000  # Characters.


class RunLink(NamedTuple):
    """What any viewer of a board may know of a run on it."""

    run: int
    system: str
    system_id: int
    owner: str
    url: str


class Entry(NamedTuple):
    """A run with all its stored means. It stays in `boards`."""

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
    url_query: str = ""  # The choices, for a link to the run.

    @property
    def url(self) -> str:
        return f"/runs/{self.run}/{self.url_query}"  # reverse() would take most of a large board's time.

    @property
    def link(self) -> RunLink:
        return RunLink(self.run, self.system, self.system_id, self.owner, self.url)


def _decoded(row: tuple[Any, ...], url_query: str) -> Entry:
    params, means, tags, uploaded, ran, pinned, incomplete, baseline, *names, depth, commit, _ = row
    created_at, time = (datetime.fromisoformat(text).replace(tzinfo=UTC) for text in (uploaded, ran or uploaded))
    about = (pinned, created_at, depth, incomplete, json.loads(means), baseline, json.loads(tags), commit, time)
    return Entry._make((*names, *about, flat_params(json.loads(params)), url_query))


# Decoding JSON and times is most of a large board's work. The cache is by the whole row, so it is never stale.
_remembered = lru_cache(maxsize=5000)(_decoded)


def scored_entries(
    scope: Scope, *, all_runs: bool = False, archived: bool = False, runs: Sequence[int] | None = None
) -> list[Entry]:
    """In the order of upload: one for each system, or all runs, or the given runs whatever their flags."""
    [entries] = _load([scope], archived, runs)
    return entries if all_runs or runs is not None else one_per_system(entries)


def entries_of_each(scopes: Sequence[Scope]) -> list[list[Entry]]:
    """One entry for each system on each of several current boards, in one query."""
    return list(map(one_per_system, _load(scopes, False, None))) if scopes else []


def named_entries(scope: Scope, runs: Sequence[int], most: int, parameter: str = "runs") -> list[Entry]:
    if len(runs) > most:
        raise InvalidError(f"Choose at most {most} runs.", field=parameter)
    entries = {entry.run: entry for entry in scored_entries(scope, runs=runs)}
    if absent := [run for run in runs if run not in entries]:
        raise InvalidError(f"Run {absent[0]} has no scores on this dataset. It may have been deleted.", field=parameter)
    return [entries[run] for run in runs]


def _load(scopes: Sequence[Scope], archived: bool, runs: Sequence[int] | None) -> list[list[Entry]]:
    first, entries = scopes[0], {scope.key.id: list[Entry]() for scope in scopes}
    scorings = Scoring.objects.filter(key__in=entries, status=Status.DONE).order_by("run_id")
    if not first.includes_sealed:
        scorings = scorings.exclude(run__in=sealed_runs(first.viewer, [scope.dataset for scope in scopes]))
    flags = "run__" if first.is_current else "was_"
    scorings = scorings.filter(
        **{f"{flags}archived": archived, "run__disqualified": ""} if runs is None else {"run__in": runs}
    )
    owner = Coalesce("run__system__team__name", "run__owner__username")
    plain = ("id", "run", "run__system", "run__system__name", owner, "depth", "run__commit", "key")
    coded = ("run__params", "means", "run__tags", "run__created_at", "run__ran_at")
    rows = scorings.values_list(
        *(Cast(field, TextField()) for field in coded), f"{flags}pinned", "incomplete", "run__baseline", *plain
    )
    url_query = query_string(first.choices.parameters())
    for row in rows:
        entries[row[-1]].append((_remembered if len(row[0]) < _REMEMBERED_PARAMS else _decoded)(row, url_query))
    return list(entries.values())


def one_per_system(entries: Sequence[Entry]) -> list[Entry]:
    """Each system's pinned run, or else its latest."""
    chosen = {entry.system_id: entry for entry in entries} | {e.system_id: e for e in entries if e.pinned}
    return [entry for entry in entries if chosen[entry.system_id] is entry]


def mean_scores(scope: Scope, entries: Sequence[Entry], metric: Metric) -> Floats:
    name, level = metric.name, scope.level_of(metric)
    return np.array([0 if level is None else entry.means[name][level] for entry in entries], np.float64)
