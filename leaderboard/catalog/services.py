"""Every change to tasks and datasets."""

from collections.abc import Mapping
from typing import Any

from django.core.files import File
from django.db import IntegrityError, transaction

from leaderboard.accounts.allowance import use_allowance
from leaderboard.accounts.models import User
from leaderboard.catalog import access
from leaderboard.catalog.keys import lock_dataset, retarget
from leaderboard.catalog.models import Dataset, Judgments, Membership, Task, Texts
from leaderboard.catalog.receipts import ConflictError, Once
from leaderboard.catalog.selectors import dataset_progress, found
from leaderboard.jobs.attempts import afresh
from leaderboard.jobs.models import PENDING, Status
from leaderboard.jobs.new_files import NewFiles
from leaderboard.jobs.queue import cancel
from leaderboard.jobs.wake import wake_on_commit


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
    key: str = "",
) -> Dataset:
    """Stores the files and queues their reading. A dataset that could not be read is replaced, and keeps the rest."""
    use_allowance(user, 1)
    with NewFiles() as files:
        judgment_fields = files.save_upload("uploads", judgments)
        uploads = {Texts.Kind.QUERIES: queries, Texts.Kind.DOCUMENTS: documents}
        text_fields = {kind: files.save_upload("uploads", file) for kind, file in uploads.items() if file is not None}
        with transaction.atomic():
            once = Once(
                user,
                key,
                "dataset",
                task.id,
                slug,
                columns,
                [f["sha256"] for f in (judgment_fields, *text_fields.values())],
            )
            if earlier := task.datasets.filter(id=once.earlier_id).first():
                return earlier
            details = {"name": name or slug} | ({"description": description} if description else {})
            dataset, created = task.datasets.get_or_create(slug=slug, defaults=details | {"owner": user})
            if not created:
                _clear_failed(user, dataset)
                task.datasets.filter(id=dataset.id).update(**details)
            Judgments.objects.create(
                dataset=dataset, version=1, uploader=user, columns=columns or {}, **judgment_fields
            )
            dataset.texts.filter(kind__in=text_fields).delete()
            for kind, fields in text_fields.items():
                Texts.objects.create(dataset=dataset, kind=kind, **fields)
            once.record(dataset.id)
            files.keep()
            wake_on_commit()
    return dataset


def add_judgments(
    user: User,
    dataset: Dataset,
    *,
    judgments: "File[Any]",
    mode: str,
    comment: str = "",
    columns: Mapping[str, str] | None = None,
    key: str = "",
) -> Judgments:
    """Queues a new version, which replaces the last one or (`mode` "merge") adds to it."""
    use_allowance(user, 1)
    with NewFiles() as files:
        fields = files.save_upload("uploads", judgments) | {
            "uploader": user,
            "comment": comment,
            "columns": columns or {},
        }
        with transaction.atomic():
            current = found(lock_dataset(dataset.id), "dataset")
            once = Once(user, key, "judgments", dataset.id, mode, columns, fields["sha256"])
            if earlier := current.versions.filter(id=once.earlier_id).first():
                return earlier
            if not current.shown_key_id or current.versions.filter(status__in=PENDING).exists():
                raise ConflictError("The last judgments have not been read yet. Wait for them, or cancel them.")
            current.versions.filter(status=Status.FAILED).delete()
            number = current.versions.latest("version").version + 1
            version = Judgments.objects.create(dataset=current, version=number, merges=mode == "merge", **fields)
            once.record(version.id)
            files.keep()
            wake_on_commit()
    return version


@transaction.atomic
def cancel_judgments(dataset: Dataset) -> None:
    lock_dataset(dataset.id)
    cancel(dataset.versions.all())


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
    retarget(judgments.dataset_id)  # In case it was the key's job that failed.
    wake_on_commit()


@transaction.atomic
def delete_dataset(dataset: Dataset) -> None:
    if current := lock_dataset(dataset.id):
        current.delete()


@transaction.atomic
def delete_task(task: Task) -> None:
    for dataset in task.datasets.order_by("id"):
        delete_dataset(dataset)
    task.delete()
