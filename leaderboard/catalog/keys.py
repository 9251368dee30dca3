"""Points a dataset at the key that its task and its newest judgments call for."""

from django.db import transaction

from leaderboard.catalog.models import Dataset, ScoreKey, Task
from leaderboard.catalog.rules import ENGINE_VERSION
from leaderboard.jobs.models import Status
from leaderboard.jobs.wake import wake_on_commit


def lock_task(task_id: int) -> Task | None:
    """Orders the changes to a task's phases, teams and quotas. It comes before any dataset's lock."""
    return Task.objects.select_for_update(no_key=True).filter(id=task_id).first()


def lock_dataset(dataset_id: int) -> Dataset | None:
    """Orders the changes to a dataset's keys and runs. On SQLite, the transaction itself already does."""
    return Dataset.objects.select_for_update(no_key=True).filter(id=dataset_id).first()


@transaction.atomic
def retarget(dataset_id: int) -> None:
    dataset = lock_dataset(dataset_id)
    judgments = dataset and dataset.versions.filter(status=Status.DONE).order_by("version").last()
    if not dataset or not judgments:
        return
    wanted = {"judgments": judgments, "settings": dataset.task.rules.to_json(), "engine_version": ENGINE_VERSION}

    def fits(key: ScoreKey | None) -> bool:
        return key is not None and key.status != Status.FAILED and all(getattr(key, k) == v for k, v in wanted.items())

    outdated = dataset.target_key
    if fits(outdated):
        return
    dataset.target_key = dataset.shown_key if fits(dataset.shown_key) else ScoreKey.objects.create(**wanted)
    dataset.save(update_fields=["target_key"])
    if outdated and not outdated.shown_at:
        outdated.delete()  # Nobody saw its scores, and its queued jobs go with it.
    wake_on_commit()


def retarget_outdated() -> None:
    for dataset_id in Dataset.objects.filter(target_key__engine_version__lt=ENGINE_VERSION).values_list(
        "id", flat=True
    ):
        retarget(dataset_id)
