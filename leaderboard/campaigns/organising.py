"""What organisers change in a campaign. Each change goes into the audit log."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any

from django.db import transaction

from leaderboard.accounts.models import User
from leaderboard.catalog import audit
from leaderboard.catalog.keys import lock_dataset, lock_task
from leaderboard.catalog.models import Dataset, Phase, Role, Task
from leaderboard.catalog.receipts import ConflictError
from leaderboard.catalog.selectors import found
from leaderboard.runs.entrants import Entrant
from leaderboard.runs.models import Run
from leaderboard.runs.services import describe

_SETTING_WORDS = {
    "hidden_judgments": ("Revealed the judgments.", "Hid the judgments."),
    "invitation_only": ("Opened the task to all signed-in users.", "Made the task invitation-only."),
    "rules_page": ("Removed the rules page.", "Changed the rules page."),
}


@transaction.atomic
def change_settings(
    user: User, task: Task, settings: Mapping[str, Any], revealed: Collection[Dataset] | None = None
) -> None:
    """The judgments of `revealed` datasets are open even while the task hides the others'."""
    current = found(lock_task(task.id), "task")
    for name, value in settings.items():
        if getattr(current, name) != value:
            audit.record(user, task, _SETTING_WORDS[name][bool(value)])
    Task.objects.filter(id=task.id).update(**settings)
    for dataset in task.datasets.order_by("id"):
        if revealed is not None and (is_open := dataset in revealed) != dataset.revealed:
            task.datasets.filter(id=dataset.id).update(revealed=is_open)
            audit.record(user, task, f"{'Revealed' if is_open else 'Hid'} the judgments of {dataset.name}.")
    for dataset in Task.objects.get(id=task.id).datasets.all():
        for phase in dataset.phases:
            if phase.is_sealed and phase.state != "closed" and not dataset.is_hidden:
                raise ConflictError(
                    f"{phase.name} is blind, so the judgments of {dataset.name} must stay hidden until it closes. "
                    "With them, teams could work their scores out."
                )


def _overlap(one: Phase, other: Phase) -> bool:
    return all(b.closes_at is None or a.opens_at < b.closes_at for a, b in ((one, other), (other, one)))


def _describe(phase: Phase, datasets: Collection[Dataset]) -> str:
    closes = audit.in_utc(phase.closes_at) if phase.closes_at else "further notice"
    return (
        f"{phase.name}: from {audit.in_utc(phase.opens_at)} to {closes}, {'blind, ' * phase.blind}"
        f"on {', '.join(dataset.name for dataset in datasets) or 'all datasets'}; "
        f"quota {phase.daily_quota or 'unlimited'} a day and {phase.total_quota or 'unlimited'} in all; "
        f"official runs: {phase.official_runs}"
    )


def _unpublished(phase: Phase) -> Task:
    """Takes the task's lock."""
    task = found(lock_task(phase.task_id), "task")
    if task.phases.filter(id=phase.pk or 0).exclude(published_at=None).exists():
        raise ConflictError(f"The results of {phase.name} are published, so it can no longer be changed.")
    return task


@transaction.atomic
def save_phase(user: User, phase: Phase, datasets: Collection[Dataset]) -> None:
    """With no datasets it covers them all, those added later too."""
    task = _unpublished(phase)
    for other in task.schedule:
        if other.id != phase.pk and _overlap(phase, other) and (not datasets or any(map(other.covers, datasets))):
            raise ConflictError(
                f"{other.name} is open at the same time on the same dataset. Change the times or the datasets."
            )
    verb, phase.all_datasets = "Changed" if phase.pk else "Added", not datasets
    phase.save()
    phase.datasets.set(datasets)
    audit.record(user, task, f"{verb} the phase {_describe(phase, datasets)}.")
    if phase.blind and phase.state != "closed":
        change_settings(user, task, {"hidden_judgments": True})


@transaction.atomic
def delete_phase(user: User, phase: Phase) -> None:
    task = _unpublished(phase)
    if phase.runs.exists() or phase.submissions.exists():
        raise ConflictError(f"{phase.name} has uploads, so it cannot be deleted. You can close it.")
    audit.record(user, task, f"Deleted the phase {phase.name}.")
    phase.delete()


@transaction.atomic
def extend(user: User, phase: Phase, entrant: Entrant, closes_at: datetime | None) -> None:
    """Replaces any extension that the entrant has. None withdraws it."""
    task = _unpublished(phase)
    phase.extensions.filter(team=entrant.team, user=entrant.user).delete()
    if closes_at:
        phase.extensions.create(team=entrant.team, user=entrant.user, closes_at=closes_at)
        audit.record(user, task, f"Extended {phase.name} for {entrant} to {audit.in_utc(closes_at)}.")
    else:
        audit.record(user, task, f"Withdrew the extension of {phase.name} for {entrant}.")


@transaction.atomic
def disqualify(user: User, run: Run, reason: str) -> None:
    """No reason reinstates it."""
    lock_dataset(run.dataset_id)
    Run.objects.filter(id=run.id).update(disqualified=reason)
    text = f"Disqualified {describe(run)}: {reason}" if reason else f"Reinstated {describe(run)}."
    audit.record(user, run.dataset.task, text)


@transaction.atomic
def set_invitation(user: User, task: Task, role: Role, *, active: bool) -> None:
    lock_task(task.id)
    task.invitations.filter(role=role).delete()
    if active:
        task.invitations.create(role=role)
    audit.record(user, task, f"{'Made a new' if active else 'Revoked the'} invitation link for {role}s.")
