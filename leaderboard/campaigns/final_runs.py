"""Which of an entrant's runs are on a phase's final board."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from django.db.models import QuerySet

from leaderboard.catalog import keys
from leaderboard.common.edits import Snapshot
from leaderboard.common.validation import Input
from leaderboard.jobs.models import Status
from leaderboard.runs.models import Run


def final_runs(runs: QuerySet[Run]) -> list[Run]:
    """Those among these runs that go on their phase's final board. No run replaces one that is disqualified."""
    entered: dict[tuple[int | None, ...], list[Run]] = defaultdict(list)
    valid = runs.filter(keys.with_current_status(Status.DONE), archived=False, phase__isnull=False)
    for run in valid.select_related("system").order_by("created_at", "id"):
        entered[run.phase_id, run.system.owner_id, run.system.team_id].append(run)
    return [run for own in entered.values() for run in _entered_by_one(own) if not run.disqualified]


def _entered_by_one(runs: list[Run]) -> list[Run]:
    """An entrant's picks. On a dataset without a pick: its main system's latest run, or else its latest run there.

    The main system is the latest that it picked, or else the latest of those that cover the most datasets. So a last
    upload for one dataset does not cost a team its complete entry.
    """
    picked = [run for run in runs if run.official]
    coverage = Counter(system for system, _ in {(run.system_id, run.dataset_id) for run in runs})
    main = max(reversed(picked or runs), key=lambda run: coverage[run.system_id]).system_id
    latest = {run.dataset_id: run for run in sorted(runs, key=lambda run: run.system_id == main)}
    return picked + [run for dataset, run in latest.items() if all(p.dataset_id != dataset for p in picked)]


def picks_snapshot(picked: Iterable[int]) -> Snapshot:
    inputs = {"runs": Input("the list of official runs", lambda ids: sorted(set(ids)))}
    return Snapshot("your picks", inputs, {"runs": sorted(picked)})
