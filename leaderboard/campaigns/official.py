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
    """Of one phase's runs: each team's picks on a dataset, or else its latest valid run there.

    Nothing takes the place of one that is disqualified.
    """
    entered: dict[tuple[int | None, int | None, int], list[Run]] = defaultdict(list)
    valid = _with_status(runs, Status.DONE).filter(archived=False)
    for run in valid.select_related("system").order_by("created_at", "id"):
        entered[run.system.owner_id, run.system.team_id, run.dataset_id].append(run)
    chosen = (run for own in entered.values() for run in [r for r in own if r.official] or own[-1:])
    return [run for run in chosen if not run.disqualified]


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
    listed = ", ".join(map(str, sorted(run_ids))) or "none"
    audit.record(user, phase.task, f"Picked the official runs of {entrant} in {phase.name}: {listed}.")
