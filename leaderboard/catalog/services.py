"""Every change to tasks and datasets."""

from collections.abc import Mapping
from typing import Any

from django.core.files import File
from django.db import IntegrityError, transaction

from leaderboard.accounts.models import User
from leaderboard.catalog import access
from leaderboard.catalog.keys import lock_dataset, retarget
from leaderboard.catalog.models import Dataset, Judgments, Membership, Task, Texts
from leaderboard.catalog.selectors import dataset_progress
from leaderboard.files import NewFiles
from leaderboard.jobs.attempts import afresh
from leaderboard.jobs.models import Status
from leaderboard.jobs.wake import wake_on_commit


class ConflictError(Exception):
    """The request is sound, but what is already there stands in its way."""


@transaction.atomic
def save_task(task: Task, roles: Mapping[User, str]) -> Task:
    """Saves a validated task and its people, and re-scores its datasets if that has become necessary."""
    try:
        task.save()
    except IntegrityError:
        raise ConflictError(f'There is already a task with the short name "{task.slug}".') from None
    task.memberships.all().delete()
    Membership.objects.bulk_create(Membership(task=task, user=user, role=role) for user, role in roles.items())
    for dataset_id in task.datasets.order_by("id").values_list("id", flat=True):
        retarget(dataset_id)
    return task


def add_dataset(
    user: User,
    task: Task,
    *,
    slug: str,
    judgments: "File[Any]",
    name: str = "",
    description: str = "",
    queries: "File[Any] | None" = None,
    documents: "File[Any] | None" = None,
    columns: Mapping[str, str] | None = None,
) -> Dataset:
    """Stores the files and queues their reading. A dataset that could not be read is replaced, and keeps the rest."""
    with NewFiles() as files:
        judgment_fields = files.save_upload("uploads", judgments)
        uploads = {Texts.Kind.QUERIES: queries, Texts.Kind.DOCUMENTS: documents}
        text_fields = {kind: files.save_upload("uploads", file) for kind, file in uploads.items() if file is not None}
        with transaction.atomic():
            details = {"name": name or slug} | ({"description": description} if description else {})
            dataset, created = task.datasets.get_or_create(slug=slug, defaults=details | {"owner": user})
            if not created:
                _clear_failed(user, dataset)
                task.datasets.filter(id=dataset.id).update(**details)
            Judgments.objects.create(dataset=dataset, version=1, columns=columns or {}, **judgment_fields)
            dataset.texts.filter(kind__in=text_fields).delete()
            for kind, fields in text_fields.items():
                Texts.objects.create(dataset=dataset, kind=kind, **fields)
            wake_on_commit()
    return dataset


def _clear_failed(user: User, dataset: Dataset) -> None:
    current = lock_dataset(dataset.id)
    failed = current is not None and dataset_progress(current).status == Status.FAILED
    if not failed or not access.may_change(user, dataset.task, dataset.owner_id):
        raise ConflictError(f'This task already has a dataset with the short name "{dataset.slug}".')
    at_fault = [
        error["data"].get("file", "").split("/")[0] for version in dataset.versions.all() for error in version.errors
    ]
    dataset.versions.all().delete()
    # Texts stay unless they were at fault, so that sending the judgments alone always gets past a failure.
    dataset.texts.filter(file_name__in=at_fault).delete()


@transaction.atomic
def retry_judgments(judgments: Judgments, columns: Mapping[str, str] | None = None) -> None:
    """Queues failed judgments to be read again, optionally with another choice of columns."""
    lock_dataset(judgments.dataset_id)
    chosen = judgments.columns if columns is None else columns
    Judgments.objects.filter(id=judgments.id, status=Status.FAILED).update(**afresh(), columns=chosen)
    wake_on_commit()


@transaction.atomic
def delete_dataset(dataset: Dataset) -> None:
    if current := lock_dataset(dataset.id):
        current.delete()
