"""Every change to runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.core.files import File
from django.db import transaction

from leaderboard.accounts.allowance import use_allowance
from leaderboard.accounts.models import User
from leaderboard.catalog.keys import lock_dataset
from leaderboard.catalog.models import Dataset
from leaderboard.catalog.receipts import ConflictError, Once
from leaderboard.catalog.selectors import dataset_progress, found
from leaderboard.jobs.attempts import afresh
from leaderboard.jobs.models import PENDING, Priority, Status
from leaderboard.jobs.new_files import NewFiles
from leaderboard.jobs.queue import cancel
from leaderboard.jobs.wake import wake_on_commit
from leaderboard.runs.models import Run, Scoring, System
from leaderboard.runs.rollout import switch_if_ready
from metrics.conventions import check_choice


@dataclass(frozen=True)
class RunUpload:
    file: "File[Any]"
    system: str
    details: Mapping[str, Any] = field(default_factory=dict)  # Other fields of the run.


def add_runs(user: User, dataset: Dataset, uploads: Sequence[RunUpload], key: str = "") -> list[Run]:
    """Stores the files and queues their scoring: all of them, or none. The dataset may still be being read."""
    use_allowance(user, len(uploads))
    with NewFiles() as files:
        stored = [files.save_upload("uploads", upload.file) for upload in uploads]
        with transaction.atomic():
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
            systems = systems_named(user, [upload.system for upload in uploads])
            runs = [
                Run(system=systems[upload.system], owner=user, **upload.details, **fields)
                for upload, fields in zip(uploads, stored, strict=True)
            ]
            once.record(create_runs(current, runs)[0].id)
            files.keep()
    return runs


def systems_named(user: User, names: Sequence[str]) -> dict[str, System]:
    # In order, so that two uploads at once never wait for each other's new systems.
    return {name: System.objects.get_or_create(owner=user, name=name)[0] for name in sorted(set(names))}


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
def retry_run(run: Run, columns: Mapping[str, str] | None = None) -> None:
    """Queues a failed run again, optionally with another choice of columns."""
    dataset = found(lock_dataset(run.dataset_id), "dataset")
    failed = run.scorings.filter(key__in=[dataset.shown_key_id, dataset.target_key_id], status=Status.FAILED)
    if failed.update(**afresh(), priority=Priority.UPLOAD) and columns is not None:
        Run.objects.filter(id=run.id).update(columns=columns)
    wake_on_commit()


@transaction.atomic
def cancel_run(run: Run) -> None:
    """Only one that has no scores yet; a run on the board is never left out of a re-scoring."""
    dataset = found(lock_dataset(run.dataset_id), "dataset")
    if run.scorings.filter(key=dataset.shown_key_id, status__in=PENDING).exists():
        cancel(run.scorings.filter(key__in=[dataset.shown_key_id, dataset.target_key_id]))
        switch_if_ready(dataset.id)


@transaction.atomic
def edit_run(run: Run, changes: Mapping[str, Any]) -> None:
    """A new `system` moves the run to its owner's system of that name."""
    fields = dict(changes)
    if (name := fields.pop("system", run.system.name)) != run.system.name:
        system, _ = System.objects.get_or_create(owner=run.system.owner, team=run.system.team, name=name)
        fields |= {"system": system, "pinned": False}
    Run.objects.filter(id=run.id).update(**fields)


ACTIONS = {
    "pin": {"pinned": True, "archived": False},
    "unpin": {"pinned": False},
    "mark_baseline": {"baseline": True},
    "unmark_baseline": {"baseline": False},
    "archive": {"archived": True, "pinned": False},
    "restore": {"archived": False},
}


@transaction.atomic
def act_on_runs(dataset: Dataset, runs: Sequence[Run], action: str) -> None:
    changes = ACTIONS[check_choice("action", action, tuple(ACTIONS))]
    lock_dataset(dataset.id)
    if action == "pin":
        systems = {run.system_id for run in runs}
        if len(systems) < len(runs):
            raise ConflictError("A system can have only one pinned run.")
        dataset.runs.filter(system__in=systems).update(pinned=False)
    dataset.runs.filter(id__in=[run.id for run in runs]).update(**changes)


@transaction.atomic
def delete_run(run: Run) -> None:
    lock_dataset(run.dataset_id)
    Run.objects.filter(id=run.id).delete()
    switch_if_ready(run.dataset_id)  # It may have been the last run that a re-scoring was waiting for.
