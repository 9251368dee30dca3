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
from leaderboard.catalog.selectors import dataset_progress, found
from leaderboard.catalog.services import ConflictError
from leaderboard.jobs.attempts import afresh
from leaderboard.jobs.models import PENDING, Priority, Status
from leaderboard.jobs.new_files import NewFiles
from leaderboard.jobs.queue import cancel
from leaderboard.jobs.wake import wake_on_commit
from leaderboard.runs.models import Run, Scoring, System
from leaderboard.runs.rollout import switch_if_ready


@dataclass(frozen=True)
class RunUpload:
    file: "File[Any]"
    system: str
    params: Mapping[str, Any] = field(default_factory=dict)
    columns: Mapping[str, str] = field(default_factory=dict)


def add_runs(user: User, dataset: Dataset, uploads: Sequence[RunUpload]) -> list[Run]:
    """Stores the files and queues their scoring: all of them, or none. The dataset may still be being read."""
    use_allowance(user, len(uploads))
    with NewFiles() as files:
        stored = [files.save_upload("uploads", upload.file) for upload in uploads]
        with transaction.atomic():
            current = found(lock_dataset(dataset.id), "dataset")
            if dataset_progress(current).status == Status.FAILED:
                raise ConflictError("This dataset's judgments could not be read, so it cannot score runs yet.")
            systems = systems_named(user, [upload.system for upload in uploads])
            runs = [
                Run(system=systems[upload.system], owner=user, params=upload.params, columns=upload.columns, **fields)
                for upload, fields in zip(uploads, stored, strict=True)
            ]
            files.keep()
            return create_runs(current, runs)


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
def rename_run(run: Run, name: str) -> None:
    """Moves the run to its owner's system of that name."""
    system, _ = System.objects.get_or_create(owner=run.system.owner, team=run.system.team, name=name)
    if system != run.system:
        Run.objects.filter(id=run.id).update(system=system, pinned=False)


@transaction.atomic
def delete_run(run: Run) -> None:
    lock_dataset(run.dataset_id)
    Run.objects.filter(id=run.id).delete()
    switch_if_ready(run.dataset_id)  # It may have been the last run that a re-scoring was waiting for.
