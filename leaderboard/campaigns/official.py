"""Which runs stand for a team on a phase's final board."""

from collections import Counter, defaultdict
from collections.abc import Collection

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from leaderboard.accounts.models import User
from leaderboard.catalog import audit
from leaderboard.catalog.keys import lock_task
from leaderboard.catalog.models import Phase
from leaderboard.catalog.receipts import ConflictError
from leaderboard.jobs.models import Status
from leaderboard.runs.entrants import Entrant
from leaderboard.runs.models import Run


def _with_status(runs: QuerySet[Run], status: str) -> QuerySet[Run]:
    return runs.filter(scorings__key=F("dataset__shown_key"), scorings__status=status)


def final_runs(runs: QuerySet[Run]) -> list[Run]:
    """Of one phase's runs. Nothing takes the place of one that is disqualified."""
    entered: dict[tuple[int | None, int | None], list[Run]] = defaultdict(list)
    valid = _with_status(runs, Status.DONE).filter(archived=False)
    for run in valid.select_related("system").order_by("created_at", "id"):
        entered[run.system.owner_id, run.system.team_id].append(run)
    return [run for own in entered.values() for run in _standing_for_team(own) if not run.disqualified]


def _standing_for_team(runs: list[Run]) -> list[Run]:
    """Its picks and, on each other dataset, the latest run of its main system, or else its latest run there.

    The main system is the latest that it picked, or else the latest of those that cover the most datasets. So a last
    upload for one dataset does not cost a team its complete entry.
    """
    picked = [run for run in runs if run.official]
    coverage = Counter(system for system, _ in {(run.system_id, run.dataset_id) for run in runs})
    main = max(reversed(picked or runs), key=lambda run: coverage[run.system_id]).system_id
    latest = {run.dataset_id: run for run in sorted(runs, key=lambda run: run.system_id == main)}
    return picked + [run for dataset, run in latest.items() if all(p.dataset_id != dataset for p in picked)]


@transaction.atomic
def pick_official(user: User, phase: Phase, run_ids: Collection[int]) -> None:
    """Replaces the picks of the user's team."""
    lock_task(phase.task_id)
    phase.refresh_from_db()
    entrant = Entrant.of(user, phase.task)
    if not phase.is_open(timezone.now(), entrant.deadline(phase)):
        raise ConflictError(f"{phase.name} is not open, so its official runs cannot be changed.")
    own = entrant.runs.filter(phase=phase)
    eligible = own.filter(archived=False, disqualified="").exclude(id__in=_with_status(own, Status.FAILED))
    picked = list(eligible.filter(id__in=run_ids).select_related("dataset", "system"))
    if others := set(run_ids) - {run.id for run in picked}:
        raise ConflictError(f"Run {min(others)} is not one of your valid runs in {phase.name}.")
    for dataset, count in Counter(run.dataset for run in picked).items():
        if count > phase.official_runs:
            raise ConflictError(f"You picked {count} runs on {dataset.name}, and can have {phase.official_runs}.")
    for (dataset, system), count in Counter((run.dataset, run.system) for run in picked).items():
        if count > 1:
            raise ConflictError(f"You picked {count} runs of {system} on {dataset.name}. Rename one, or untick it.")
    own.filter(disqualified="").update(official=False)
    own.filter(id__in=run_ids).update(official=True)
    listed = ", ".join(map(str, sorted(set(run_ids)))) or "none"
    audit.record(user, phase.task, f"Picked the official runs of {entrant} in {phase.name}: {listed}.")
