"""Every change to runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.core.files import File
from django.db import transaction

from leaderboard.accounts.models import User
from leaderboard.catalog.keys import lock_dataset
from leaderboard.catalog.models import Dataset
from leaderboard.catalog.selectors import dataset_progress, found
from leaderboard.catalog.services import ConflictError
from leaderboard.files import NewFiles
from leaderboard.jobs.models import Status
from leaderboard.jobs.wake import wake_on_commit
from leaderboard.runs.models import Run, Scoring, System
from leaderboard.runs.rollout import switch_if_ready


@dataclass(frozen=True)
class RunUpload:
    file: "File[Any]"
    system: str
    params: Mapping[str, Any] = field(default_factory=dict)


def add_runs(user: User, dataset: Dataset, uploads: Sequence[RunUpload]) -> list[Run]:
    """Stores the files and queues their scoring: all of them, or none. The dataset may still be being read."""
    with NewFiles() as files:
        stored = [files.save_upload("uploads", upload.file) for upload in uploads]
        with transaction.atomic():
            current = found(lock_dataset(dataset.id), "dataset")
            if dataset_progress(current).status == Status.FAILED:
                raise ConflictError("This dataset's judgments could not be read, so it cannot score runs yet.")
            # By name, so that two uploads at once never wait for each other's new systems.
            names = sorted({upload.system for upload in uploads})
            systems = {name: System.objects.get_or_create(owner=user, name=name)[0] for name in names}
            runs = Run.objects.bulk_create(
                Run(dataset=current, system=systems[upload.system], owner=user, params=upload.params, **fields)
                for upload, fields in zip(uploads, stored, strict=True)
            )
            # A key whose own job is still to come will queue these runs itself.
            keys = [
                key
                for key in dict.fromkeys([current.shown_key, current.target_key])
                if key and key.status == Status.DONE
            ]
            Scoring.objects.bulk_create(Scoring(run=run, key=key) for run in runs for key in keys)
            wake_on_commit()
    return runs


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
