"""The runs on a board."""

import json
import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import compress
from typing import Any, NamedTuple, TypeVar

import numpy as np
from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast, Coalesce

from leaderboard.accounts.access.visibility import held_scoring_filter
from leaderboard.boards.choices import query_string
from leaderboard.boards.scores.per_query import segment_means
from leaderboard.boards.scores.scope import Means, Scope
from leaderboard.common.cache import keep
from leaderboard.common.errors import ConflictError, InvalidError, NotFoundError
from leaderboard.jobs.models import Status
from leaderboard.runs.models import Scoring
from leaderboard.runs.reads.find import sealed_runs, seals_any
from leaderboard.runs.shared.placing import states_at
from rankboard.metrics.analysis.coverage import COVERAGE, is_poorly_judged
from rankboard.metrics.measures.names import Metric
from rankboard.metrics.model.arrays import Floats
from rankboard.params import Flat, flat_params
from rankboard.tables.table import REPORTED, WARNED

_SHORT_PARAMS = 4000  # Characters.
_ROWS_AT_ONCE = 100
_BYTES_PER_ENTRY, _BYTES_PER_CHARACTER = 1500, 6  # The second is for the JSON in a row, as text and decoded.
MAX_COMPARED = 50
_LISTED_WARNINGS = 5


class RunLink(NamedTuple):
    """What any viewer of a board may know of a run on it."""

    run: int
    system: str
    system_id: int
    owner: str
    url: str


# What a warning means. Each opens the note that lists the runs with that warning.
POORLY_JUDGED = "The score may be too low, since unjudged documents count as not relevant."
_FEW_LEFT = "Many of the run's first results were left out as unjudged, so the score says little about them."
_CHECK_THE_RUN = "Check the run. Its page has the details."
ABOUT_REPORTED = (
    f"{REPORTED} Reported: Rankboard was told these scores, and has not computed them from runs. They have no other "
    "threshold, no segments and no test over queries."
)


class RunWarning(NamedTuple):
    meaning: str
    text: str  # It follows the run's name and a colon.

    @property
    def mark(self) -> str:
        return REPORTED if self.meaning == ABOUT_REPORTED else WARNED


INCOMPLETE = RunWarning(_CHECK_THE_RUN, "the run lacks queries, or none of its documents is judged")
DOUBTFUL = RunWarning(_CHECK_THE_RUN, "its file may be the wrong one, or may have been misread")


class Entry(NamedTuple):
    """A run with its means. For a viewer who may see only means, it has no depth, warnings or model's share."""

    scoring: int
    run: int
    system_id: int
    system: str
    owner: str
    pinned: bool
    created_at: datetime
    depth: int
    warnings: tuple[RunWarning, ...]
    means: Means
    is_baseline: bool
    tags: list[str]
    commit: str
    time: datetime  # When it was run.
    model_share: float | None  # Of its top 10, where a model gave any grades.
    usage: Mapping[str, Flat]  # From its file, under names such as "latency_ms.p95".
    params_text: str
    short_params: Mapping[str, Flat] | None  # The same, decoded, unless they are long.
    url_query: str = ""  # The choices, for a link to the run.
    has_only_model_grades: bool = False

    @property
    def logged_params(self) -> Mapping[str, Flat]:
        """A large set is decoded at each use, so that a board never holds those of all its runs."""
        return flat_params(json.loads(self.params_text)) if self.short_params is None else self.short_params

    @property
    def params(self) -> Mapping[str, Flat]:
        """Latency and cost can be filtered by and plotted like any parameter."""
        return {**self.logged_params, **self.usage} if self.usage else self.logged_params

    @property
    def url(self) -> str:
        return f"/runs/{self.run}/{self.url_query}"  # reverse() would take most of a large board's time.

    @property
    def marks(self) -> str:
        return "".join(sorted({warning.mark for warning in self.warnings}))

    @property
    def warning_text(self) -> str:
        return "; ".join(warning.text for warning in self.warnings)

    @property
    def link(self) -> RunLink:
        return RunLink(self.run, self.system, self.system_id, self.owner, self.url)


class ListedRun(NamedTuple):
    """What an overall board needs of an entry. It may hold a hundred thousand, so nothing is decoded for each."""

    scoring: int
    run: int
    system_id: int
    pinned: bool
    is_baseline: bool
    warnings: tuple[RunWarning, ...]
    model_share: float | None
    params_text: str
    tags_text: str
    time_text: str


AnyRun = TypeVar("AnyRun", Entry, ListedRun)


def _decoded(row: tuple[Any, ...], url_query: str, shown_metrics: frozenset[str] | None) -> Entry:
    """With `shown_metrics`, the entry has their means, and nothing else that depends on the judgments."""
    params, means, tags, uploaded, ran, usage = row[:6]
    pinned, incomplete, doubtful, baseline, *names, depth, commit, share, _ = row[6:]
    created_at, time = (datetime.fromisoformat(text).replace(tzinfo=UTC) for text in (uploaded, ran or uploaded))
    means, warnings = json.loads(means), tuple(compress((INCOMPLETE, DOUBTFUL), (incomplete, doubtful)))
    if shown_metrics is not None:
        means, warnings, depth, share = {name: means[name] for name in shown_metrics}, (), 0, None
    about = (pinned, created_at, depth, warnings, means, baseline, json.loads(tags), commit, time, share)
    short_params = flat_params(json.loads(params)) if len(params) < _SHORT_PARAMS else None
    return Entry._make((*names, *about, flat_params(json.loads(usage)), params, short_params, url_query, False))


def _entries_of(scope: Scope, rows: Sequence[tuple[Any, ...]]) -> Iterator[Entry]:
    """Decoding is most of a large board's work. Rows are kept by their whole content, some at a time."""
    how = (query_string(scope.choices.parameters()), scope.shown_metrics)

    def block(some: tuple[tuple[Any, ...], ...]) -> list[Entry]:
        return keep(
            (some, how),
            lambda: [_decoded(row, *how) for row in some],
            lambda _: sum(_BYTES_PER_ENTRY + _BYTES_PER_CHARACTER * (len(row[0]) + len(row[1])) for row in some),
        )

    for start in range(0, len(rows), _ROWS_AT_ONCE):
        yield from block(tuple(rows[start : start + _ROWS_AT_ONCE]))


def scored_entries(
    scope: Scope, *, all_runs: bool = False, archived: bool = False, runs: Sequence[int] | None = None
) -> list[Entry]:
    """Returns the entries in the order of upload: one for each system, or all runs, or the given runs whatever their
    flags.
    """
    [entries] = _load([scope], archived, runs)
    return entries if all_runs or runs is not None else one_per_system(entries)


def named_entries(scope: Scope, runs: Sequence[int], most: int, parameter: str = "runs") -> list[Entry]:
    if len(runs) > most:
        raise InvalidError(f"Choose at most {most} runs.", field=parameter)
    if runs and not (scope.has_scores or scope.lists_unscored):
        raise ConflictError("No query has been judged yet, so the runs have no scores.", code="no_judgments")
    entries = {entry.run: entry for entry in scored_entries(scope, runs=runs)} if runs else {}
    if absent := [run for run in runs if run not in entries]:
        raise InvalidError(f"Run {absent[0]} has no scores on this dataset. It may have been deleted.", field=parameter)
    return [entries[run] for run in runs]


def bare_entry(scope: Scope, run: int) -> Entry:
    """Returns an entry without warnings, which can take loading the whole board."""
    [entries] = _stored([scope], False, [run])
    if not entries:
        raise NotFoundError("This run has no scores here. It may have been deleted.")
    return entries[0]._replace(warnings=())


def _load(scopes: Sequence[Scope], archived: bool, runs: Sequence[int] | None) -> list[list[Entry]]:
    loaded = _stored(scopes, archived, runs)
    means = [{entry.run: entry.means for entry in own} for own in loaded]
    found = poorly_judged(scopes, means, loaded if not archived and runs is None else None)
    return [_warned(scope, own, found) for scope, own in zip(scopes, loaded, strict=True)]


class Listing(NamedTuple):
    scorings: QuerySet[Scoring]  # In the order of upload.
    pinned: str  # The field that says whether a run is pinned, on this version of the board.
    past: Mapping[int, Mapping[str, Any]]  # How each run that has changed since the chosen moment stood then.


def listed_scorings(scopes: Sequence[Scope], archived: bool = False, runs: Sequence[int] | None = None) -> Listing:
    """Selects what the viewer may see on these boards: the runs that are listed, or else the given ones."""
    first = scopes[0]
    at, datasets = first.choices.at, [scope.dataset for scope in scopes]
    scorings = Scoring.objects.filter(key__in=[scope.key.id for scope in scopes], status=Status.DONE).order_by("run_id")
    sealed_at = at if runs is None else None
    if not first.includes_sealed and seals_any(first.viewer, datasets, sealed_at):
        scorings = scorings.exclude(run__in=sealed_runs(first.viewer, datasets, sealed_at))
    if archived or runs is not None:  # Only these lists can have a held run.
        scorings = scorings.exclude(held_scoring_filter(first.viewer, datasets))
    flags, past = "run__" if first.is_current or at else "was_", states_at(at, datasets) if at else {}
    if runs is not None:
        scorings = scorings.filter(run__in=runs)
    else:
        listed = Q(**{f"{flags}archived": archived})
        if at:
            then = [run for run, was in past.items() if was["archived"] == archived and (archived or not was["held"])]
            listed = Q(ended_at__lte=at) & (listed & ~Q(run__in=list(past)) | Q(run__in=then))
        scorings = scorings.filter(listed, Q() if archived else Q(held=False), run__disqualified="")
    return Listing(scorings, f"{flags}pinned", past)


def _stored(scopes: Sequence[Scope], archived: bool, runs: Sequence[int] | None) -> list[list[Entry]]:
    first, rows = scopes[0], {scope.key.id: list[tuple[Any, ...]]() for scope in scopes}
    scorings, pinned, past = listed_scorings(scopes, archived, runs)
    owner = Coalesce("run__system__team__name", "run__system__owner__username")
    plain = ("id", "run", "run__system", "run__system__name", owner, "depth", "run__commit", "model_share", "key")
    means = "judged_means" if first.choices.judged_only else "means"
    coded = [
        Cast(name, TextField())
        for name in ("run__params", means, "run__tags", "run__created_at", "run__ran_at", "run__usage")
    ]
    for row in scorings.values_list(*coded, pinned, "incomplete", "doubtful", "run__baseline", *plain):
        rows[row[-1]].append(row)

    def entries(scope: Scope) -> list[Entry]:
        if not (scope.has_scores or scope.lists_unscored):  # Their means are 0, and must be shown nowhere.
            return []
        return [_as_it_was(e, past[e.run]) if e.run in past else e for e in _entries_of(scope, rows[scope.key.id])]

    return [_in_segment(scope, entries(scope)) for scope in scopes]


def _in_segment(scope: Scope, entries: list[Entry]) -> list[Entry]:
    if not scope.segment:
        return entries
    means = segment_means(scope, [entry.scoring for entry in entries])
    return [entry._replace(means=own) for entry, own in zip(entries, means, strict=True)]


def _as_it_was(entry: Entry, state: Mapping[str, Any]) -> Entry:
    names = {"system_id": state["system_id"], "system": state["system_name"], "owner": state["entrant"]}
    return entry._replace(**names, pinned=state["pinned"], is_baseline=state["baseline"])


def _warned(scope: Scope, entries: list[Entry], found: Mapping[int, RunWarning]) -> list[Entry]:
    if scope.key.judgments.model_labelled == "all":
        entries = [entry._replace(has_only_model_grades=True) for entry in entries]
    return [e._replace(warnings=(found[e.run], *e.warnings)) if e.run in found else e for e in entries]


def poorly_judged(
    scopes: Sequence[Scope], means: Sequence[Mapping[int, Means]], boards: Sequence[Sequence[Entry]] | None = None
) -> dict[int, RunWarning]:
    """Maps the id of each run that has few judged results to its warning.

    A run is always set against its board's systems, so that it has the same mark in every view.
    """
    low = [_low_shares(scope, own) for scope, own in zip(scopes, means, strict=True)]
    if not any(low):
        return {}
    found, name = dict[int, RunWarning](), COVERAGE.name
    for shares, board in zip(low, boards or _stored(scopes, False, None), strict=True):
        if shares and board:
            median = statistics.median(entry.means[name][0] for entry in one_per_system(board))
            found |= below_median(scopes[0], shares, median)
    return found


def below_median(scope: Scope, shares: Mapping[int, float], median: float) -> dict[int, RunWarning]:
    """Gives a warning to each run whose judged share is well below that of its board."""
    meaning = _FEW_LEFT if scope.choices.judged_only else POORLY_JUDGED
    text = f"the judged share of its top 10 is {{:.2f}}, well below the board's median of {median:.2f}"
    return {run: RunWarning(meaning, text.format(one)) for run, one in shares.items() if is_poorly_judged(one, median)}


def _low_shares(scope: Scope, means: Mapping[int, Means]) -> dict[int, float]:
    """Returns the judged shares that some median would make too low.

    If there are none, the board need not be loaded.
    """
    if not scope.shows_coverage:
        return {}
    name = COVERAGE.name
    return {run: share for run, own in means.items() if is_poorly_judged(share := own[name][0], 1.0)}


def warning_notes(entries: Iterable[Entry]) -> list[str]:
    """What each mark means, which of these runs have it, and how much they rest on a model's grades."""
    entries = list(entries)
    warned = [entry for entry in entries if entry.warnings]
    notes = []
    for meaning in (POORLY_JUDGED, _FEW_LEFT, _CHECK_THE_RUN):
        each = [f"{entry.system}: {one.text}" for entry in warned for one in entry.warnings if one.meaning == meaning]
        if each:
            more = [f"And {len(each) - _LISTED_WARNINGS:,} more"] if len(each) > _LISTED_WARNINGS else []
            notes.append(f"{WARNED} {meaning} {'. '.join(each[:_LISTED_WARNINGS] + more)}.")
    if any(REPORTED in entry.marks for entry in warned):
        notes.append(ABOUT_REPORTED)
    if shares := [entry.model_share for entry in entries if entry.model_share is not None]:
        low, high = f"{min(shares):.0%}", f"{max(shares):.0%}"
        spread = f", from {low} for one run to {high} for another" if low != high else ""
        rest = (
            " The rest has no grade." if low != "100%" and all(entry.has_only_model_grades for entry in entries) else ""
        )
        notes.append(
            f"Over all queries, {statistics.fmean(shares):.0%} of the top 10 rests on a model's grades{spread}.{rest}"
        )
    return notes


def one_per_system(entries: Sequence[AnyRun]) -> list[AnyRun]:
    """Each system's pinned run, or else its latest."""
    chosen = {entry.system_id: entry for entry in entries} | {e.system_id: e for e in entries if e.pinned}
    return [entry for entry in entries if chosen[entry.system_id] is entry]


def mean_scores(scope: Scope, entries: Sequence[Entry], metric: Metric) -> Floats:
    name, level = metric.name, scope.level_of(metric)
    return np.array([0 if level is None else entry.means[name][level] for entry in entries], np.float64)
