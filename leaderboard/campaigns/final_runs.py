"""Which of an entrant's runs are on a phase's final board."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from django.db.models import F, QuerySet

from leaderboard.catalog import keys
from leaderboard.common.edits import Snapshot
from leaderboard.common.errors import found
from leaderboard.common.validation import Input
from leaderboard.jobs.models import Status
from leaderboard.runs.models import Run


def final_runs(runs: QuerySet[Run]) -> list[Run]:
    """Those among these runs that go on their phase's final board."""
    entered: dict[tuple[int | None, ...], list[Run]] = defaultdict(list)
    valid = runs.filter(keys.with_current_scoring(status=Status.DONE, held=False), archived=False)
    in_phase = valid.filter(phase__datasets=F("dataset")).select_related("system").prefetch_related("phase__datasets")
    for run in in_phase.order_by("created_at", "id"):
        entered[run.phase_id, run.system.owner_id, run.system.team_id].append(run)
    chosen = (_entered_by_one([run for run in own if not _is_replaced(run, own)]) for own in entered.values())
    return [run for own in chosen for run in own if not run.disqualified]


def _is_replaced(run: Run, own: Sequence[Run]) -> bool:
    """A disqualified run keeps its place empty, until its entrant picks or uploads another on that dataset."""
    return bool(run.disqualified) and any(
        other.official or other.created_at > (run.disqualified_at or run.created_at)
        for other in own
        if other.dataset_id == run.dataset_id and not other.disqualified
    )


def _entered_by_one(runs: list[Run]) -> list[Run]:
    """An entrant's picks. On a dataset without a pick: its main system's latest run, or else its latest run there.

    The main system is the latest that it picked, or else the latest of those that cover the most datasets. So a last
    upload for one dataset does not cost a team its complete entry. Only datasets in the board's mean decide that.
    """
    picked, phase = _picks_that_fit(runs), found(runs[0].phase, "phase")
    in_mean = {dataset.id for dataset in phase.ranked_datasets}
    deciding = [run for run in runs if run.dataset_id in in_mean] or runs
    coverage = Counter(system for system, _ in {(run.system_id, run.dataset_id) for run in deciding})
    candidates = [run for run in deciding if run in picked] or deciding
    main = max(reversed(candidates), key=lambda run: coverage[run.system_id]).system_id
    latest = {run.dataset_id: run for run in sorted(runs, key=lambda run: run.system_id == main)}
    return picked + [run for dataset, run in latest.items() if all(p.dataset_id != dataset for p in picked)]


def _picks_that_fit(runs: list[Run]) -> list[Run]:
    """The latest, one for each system. There can be too many once the phase's number is lowered or a run comes back."""
    kept: dict[int, dict[int, Run]] = defaultdict(dict)
    for run in reversed(runs):
        if run.official and run.phase and len(kept[run.dataset_id]) < run.phase.official_runs:
            kept[run.dataset_id].setdefault(run.system_id, run)
    return [run for run in runs if kept[run.dataset_id].get(run.system_id) is run]


def picks_snapshot(picked: Iterable[int]) -> Snapshot:
    inputs = {"runs": Input("the list of official runs", lambda ids: sorted(set(ids)))}
    return Snapshot("your picks", inputs, {"runs": sorted(picked)})
