"""Every change to runs. With an `actor`, a campaign's rules for that user apply, and its audit log has the change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.core.files import File
from django.db import transaction
from django.utils import timezone

from leaderboard.accounts.models import User, Viewer
from leaderboard.catalog import access, audit
from leaderboard.catalog.keys import lock_dataset, lock_task
from leaderboard.catalog.models import Dataset
from leaderboard.catalog.receipts import ConflictError, Once, count_upload
from leaderboard.catalog.selectors import dataset_progress, found
from leaderboard.jobs.attempts import afresh
from leaderboard.jobs.models import PENDING, Priority, Status
from leaderboard.jobs.new_files import NewFiles
from leaderboard.jobs.queue import cancel
from leaderboard.jobs.wake import wake_on_commit
from leaderboard.runs.access import require_unfixed
from leaderboard.runs.admission import AWAITS_FIRST_SCORES, admit, readmit
from leaderboard.runs.entrants import Entrant
from leaderboard.runs.models import Charge, Run, Scoring, System
from leaderboard.runs.rollout import switch_if_ready
from metrics.model.conventions import check_choice


@dataclass(frozen=True)
class RunUpload:
    file: "File[Any]"
    system: str
    details: Mapping[str, Any] = field(default_factory=dict)  # Other fields of the run.


def add_runs(user: User, dataset: Dataset, uploads: Sequence[RunUpload], key: str = "") -> list[Run]:
    """Stores the files and queues their scoring: all of them, or none. The dataset may still be being read."""
    received_at = timezone.now()
    count_upload(user, key, len(uploads))
    with NewFiles() as files:
        stored = [files.save_upload("uploads", upload.file) for upload in uploads]
        with transaction.atomic():
            task = found(lock_task(dataset.task_id), "task")
            current = found(lock_dataset(dataset.id), "dataset")
            once = Once(
                user,
                key,
                "run",
                dataset.id,
                [(u.system, u.details.get("params"), f["sha256"]) for u, f in zip(uploads, stored, strict=True)],
            )
            if earlier := current.runs.filter(id=once.earlier_id).first():
                return [earlier]
            if dataset_progress(current).status == Status.FAILED:
                raise ConflictError("This dataset's judgments could not be read, so it cannot score runs yet.")
            standing = admit(user, task, received_at, dataset=current)
            systems = systems_named(Entrant.of(user, task), [upload.system for upload in uploads])
            runs = [
                Run(system=systems[upload.system], owner=user, created_at=received_at, **upload.details, **fields)
                for upload, fields in zip(uploads, stored, strict=True)
            ]
            if standing:
                for run, charge in zip(runs, standing.charge(len(runs)), strict=True):
                    run.phase, run.charge = standing.phase, charge
            for run in runs:
                if run.baseline:
                    audit.record(user, task, f"Added {run.system.name} as a baseline on {current.name}.")
            once.record(create_runs(current, runs)[0].id)
            files.keep()
    return runs


def systems_named(entrant: Entrant, names: Sequence[str]) -> dict[str, System]:
    # In order, so that two uploads at once never wait for each other's new systems.
    return {name: entrant.system(name) for name in sorted(set(names))}


def create_runs(dataset: Dataset, runs: list[Run]) -> list[Run]:
    """Saves them and queues their scoring, in a transaction that holds the dataset's lock."""
    for run in runs:
        run.dataset = dataset
    Run.objects.bulk_create(runs)
    # A key whose own job is still to come will queue these runs itself.
    keys = [key for key in dict.fromkeys([dataset.shown_key, dataset.target_key]) if key and key.status == Status.DONE]
    Scoring.objects.bulk_create(Scoring(run=run, key=key) for run in runs for key in keys)
    wake_on_commit()
    return runs


@transaction.atomic
def retry_run(run: Run, columns: Mapping[str, str] | None = None, actor: Viewer | None = None) -> None:
    """Queues a failed run again, optionally with another choice of columns."""
    lock_task(run.dataset.task_id)
    dataset = found(lock_dataset(run.dataset_id), "dataset")
    failed = run.scorings.filter(key__in=[dataset.shown_key_id, dataset.target_key_id], status=Status.FAILED)
    if first := failed.first():
        if first.errors[0]["code"] != "failure":  # A fault of the site can be mended after the deadline too.
            require_unfixed(actor, run)
        readmit(run)
    if failed.update(**afresh(), priority=Priority.UPLOAD) and columns is not None:
        Run.objects.filter(id=run.id).update(columns=columns)
    wake_on_commit()


@transaction.atomic
def cancel_run(run: Run, actor: Viewer | None = None) -> None:
    """Only one that has no scores yet; a run on the board is never left out of a re-scoring."""
    require_unfixed(actor, run)
    dataset = found(lock_dataset(run.dataset_id), "dataset")
    if run.scorings.filter(key=dataset.shown_key_id, status__in=PENDING).exists():
        cancel(run.scorings.filter(key__in=[dataset.shown_key_id, dataset.target_key_id]))
        switch_if_ready(dataset.id)


@transaction.atomic
def edit_run(run: Run, changes: Mapping[str, Any], actor: Viewer | None = None) -> None:
    """A new `system` moves the run to its owner's system of that name."""
    fields = dict(changes)
    if (name := fields.pop("system", run.system.name)) != run.system.name:
        require_unfixed(actor, run)
        system = Entrant.behind(run.system).system(name)
        fields |= {"system": system, "pinned": False}
        if run.official and system.runs.filter(dataset=run.dataset_id, phase=run.phase_id, official=True).exists():
            raise ConflictError(f"{name} has an official run on this dataset already.")
        if run.phase:
            audit.record(actor, run.dataset.task, f"Renamed {describe(run)} to {name}.")
    Run.objects.filter(id=run.id).update(**fields)


ACTIONS = {
    "pin": {"pinned": True, "archived": False},
    "unpin": {"pinned": False},
    "mark_baseline": {"baseline": True},
    "unmark_baseline": {"baseline": False},
    "archive": {"archived": True, "pinned": False, "official": False},
    "restore": {"archived": False},
}
_AUDITED = {
    "mark_baseline": "Marked {} as a baseline.",
    "unmark_baseline": "Took the baseline mark off {}.",
    "archive": "Archived {}.",
    "restore": "Restored {}.",
}


def describe(run: Run) -> str:
    return f"run {run.id} ({run.system.name}, by {Entrant.behind(run.system)}, on {run.dataset.name})"


@transaction.atomic
def act_on_runs(dataset: Dataset, runs: Sequence[Run], action: str, actor: Viewer | None = None) -> None:
    changes = ACTIONS[check_choice("action", action, tuple(ACTIONS))]
    if actor and "baseline" in changes and dataset.task.is_campaign:
        access.require_organiser(actor, dataset.task, "mark baselines")
    lock_dataset(dataset.id)
    if dataset.task.is_campaign and (words := _AUDITED.get(action)):
        for run in runs:
            audit.record(actor, dataset.task, words.format(describe(run)))
    if action == "pin":
        systems = {run.system_id for run in runs}
        if len(systems) < len(runs):
            raise ConflictError("A system can have only one pinned run.")
        dataset.runs.filter(system__in=systems).update(pinned=False)
    dataset.runs.filter(id__in=[run.id for run in runs]).update(**changes)


@transaction.atomic
def delete_run(run: Run, actor: Viewer | None = None) -> None:
    require_unfixed(actor, run)
    lock_dataset(run.dataset_id)
    Charge.objects.filter(runs__in=Run.objects.filter(AWAITS_FIRST_SCORES, id=run.id)).update(spent=True)
    if run.dataset.task.is_campaign:
        audit.record(actor, run.dataset.task, f"Deleted {describe(run)}.")
    Run.objects.filter(id=run.id).delete()
    switch_if_ready(run.dataset_id)  # It may have been the last run that a re-scoring was waiting for.
