"""Changes to a dataset, its judgments and its texts."""

from collections.abc import Mapping
from typing import Any

from django.core.files import File
from django.db import transaction
from django.db.models import Q

from leaderboard.accounts.models import User, Viewer
from leaderboard.catalog import access, audit
from leaderboard.catalog.keys import lock_dataset, retarget
from leaderboard.catalog.models import Dataset, Judgments, Task, Texts
from leaderboard.catalog.receipts import ConflictError, Once, count_upload
from leaderboard.catalog.selectors import dataset_progress, found
from leaderboard.jobs.attempts import afresh
from leaderboard.jobs.models import PENDING, Status
from leaderboard.jobs.new_files import NewFiles
from leaderboard.jobs.queue import cancel
from leaderboard.jobs.wake import wake_on_commit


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
    count_upload(user, key)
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
            audit.record(user, task, f"Added the dataset {name or slug}.")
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
    asks_if_foreign: bool = False,
) -> Judgments:
    """Queues a new version, which replaces the last one or (`mode` "merge") adds to it."""
    count_upload(user, key)
    with NewFiles() as files:
        fields = files.save_upload("uploads", judgments) | {
            "uploader": user,
            "comment": comment,
            "asks_if_foreign": asks_if_foreign,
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
            audit.record(user, dataset.task, f"Uploaded version {number} of the judgments of {dataset.name}.")
            files.keep()
            wake_on_commit()
    return version


def edit_dataset(user: User, dataset: Dataset, *, name: str, description: str, **texts: "File[Any] | None") -> None:
    """`queries` and `documents` are queued, and replace the dataset's own once they have been read."""
    uploads = {kind: file for kind, file in texts.items() if file is not None}
    if uploads:
        count_upload(user, "")
    with NewFiles() as files:
        stored = {kind: files.save_upload("uploads", file) for kind, file in uploads.items()}
        with transaction.atomic():
            current = found(lock_dataset(dataset.id), "dataset")
            if stored and not current.shown_key_id:
                raise ConflictError("The judgments have not been read yet. Add the texts once they are.")
            Dataset.objects.filter(id=dataset.id).update(name=name, description=description)
            if name != current.name:
                audit.record(user, dataset.task, f"Renamed the dataset {current.name} to {name}.")
            current.new_texts.filter(Q(kind__in=stored) | Q(status=Status.FAILED)).delete()
            for kind, fields in stored.items():
                current.new_texts.create(kind=kind, **fields)
                audit.record(user, dataset.task, f"Uploaded new {kind} for {name}.")
            files.keep()
            wake_on_commit()


@transaction.atomic
def cancel_judgments(dataset: Dataset) -> None:
    lock_dataset(dataset.id)
    cancel(dataset.versions.all())


def _clear_failed(user: User, dataset: Dataset) -> None:
    current = lock_dataset(dataset.id)
    failed = current is not None and dataset_progress(current).status == Status.FAILED
    if not failed or not access.may_change_dataset(user, dataset):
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
    insists = any(error["code"] == "foreign_judgments" for error in judgments.errors)
    Judgments.objects.filter(id=judgments.id, status=Status.FAILED).update(
        **afresh(), columns=chosen, asks_if_foreign=judgments.asks_if_foreign and not insists
    )
    retarget(judgments.dataset_id)  # In case it was the key's job that failed.
    wake_on_commit()


@transaction.atomic
def delete_version(user: User, version: Judgments) -> None:
    """One that has left the board, with its scores. Texts that no other version could stand in for are handed on."""
    dataset = found(lock_dataset(version.dataset_id), "dataset")
    version = found(dataset.versions.filter(id=version.id).first(), "version")
    if not dataset.shown_key or version.version >= dataset.shown_key.judgments.version:
        raise ConflictError("Only a version that has been replaced can be deleted. Upload the right judgments first.")
    earlier = dataset.versions.filter(version__lt=version.version)
    heir = dataset.versions.filter(version__gt=version.version).earliest("version")
    for field in ("query_texts", "document_texts", "public_queries", "public_documents"):
        if not getattr(heir, field) and not earlier.exclude(**{field: ""}).exists():
            dataset.versions.filter(id=heir.id).update(**{field: str(getattr(version, field))})
            setattr(version, field, "")
    audit.record(user, dataset.task, f"Deleted version {version.version} of the judgments of {dataset.name}.")
    version.delete()


@transaction.atomic
def delete_dataset(dataset: Dataset, actor: Viewer | None = None) -> None:
    if current := lock_dataset(dataset.id):
        audit.record(actor, dataset.task, f"Deleted the dataset {dataset.name} and its runs.")
        current.delete()
