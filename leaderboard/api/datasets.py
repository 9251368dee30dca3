from typing import Any, Literal

from django.http import HttpRequest, HttpResponseBase
from ninja import File, Form, Query, Router, Status, UploadedFile

from leaderboard.api.common import DATASET, TASK, IdempotencyKey, Paged, Paging, valid
from leaderboard.api.schemas import DatasetOut, Retry, VersionOut, job_fields
from leaderboard.catalog import access, services, views
from leaderboard.catalog.forms import DatasetForm, JudgmentsForm
from leaderboard.catalog.models import Dataset, Judgments
from leaderboard.catalog.selectors import (
    Progress,
    dataset_progress,
    dataset_to_change,
    found,
    get_dataset,
    get_task,
    job_progress,
)

router = Router(tags=["datasets"])


def _job_fields(request: HttpRequest, dataset: Dataset, progress: Progress) -> dict[str, Any]:
    errors = access.shown_dataset_errors(request.user, dataset, progress.errors)
    return job_fields(progress, errors, access.shown_dataset_notes(request.user, dataset, progress.notes))


def _dataset_out(request: HttpRequest, dataset: Dataset) -> dict[str, Any]:
    fields = _job_fields(request, dataset, dataset_progress(dataset))
    about = {"task": dataset.task.slug, "slug": dataset.slug, "name": dataset.name, "description": dataset.description}
    key = dataset.shown_key
    summary = key.judgments.summary if key and access.may_read_judgments(request.user, dataset) else {}
    return fields | about | {"queries": summary.get("queries"), "judgments": summary.get("judgments")}


def _version_out(request: HttpRequest, dataset: Dataset, judgments: Judgments) -> dict[str, Any]:
    fields = _job_fields(request, dataset, job_progress(judgments))
    shown = judgments.keys.exclude(shown_at=None).exists()
    comment = judgments.comment if access.may_read_judgments(request.user, dataset) else ""
    return fields | {"version": judgments.version, "shown": shown, "comment": comment}


@router.get(f"{TASK}/datasets", response=Paged[DatasetOut])
def list_datasets(request: HttpRequest, task: str, paging: Query[Paging]) -> dict[str, Any]:
    datasets = get_task(request.user, task).datasets.select_related("shown_key__judgments")
    return paging.of(datasets, lambda dataset: _dataset_out(request, dataset))


@router.post(f"{TASK}/datasets", response={202: DatasetOut})
def upload_dataset(
    request: HttpRequest,
    task: str,
    slug: Form[str],
    judgments: File[UploadedFile],
    queries: File[UploadedFile | None] = None,
    documents: File[UploadedFile | None] = None,
    name: Form[str] = "",
    description: Form[str] = "",
    columns: Form[str] = "",
    key: IdempotencyKey = "",
) -> Status[dict[str, Any]]:
    current = get_task(access.signed_in(request.user), task)
    user = access.require_dataset_uploader(request.user, current)
    form = valid(DatasetForm(request.POST, request.FILES))
    return Status(202, _dataset_out(request, services.add_dataset(user, current, **form.cleaned_data, key=key)))


@router.get(DATASET, response=DatasetOut)
def read_dataset(request: HttpRequest, task: str, dataset: str) -> dict[str, Any]:
    return _dataset_out(request, get_dataset(request.user, task, dataset))


@router.delete(DATASET, response={204: None})
def delete_dataset(request: HttpRequest, task: str, dataset: str) -> Status[None]:
    current = get_dataset(access.signed_in(request.user), task, dataset)
    access.require_dataset_deleter(request.user, current)
    services.delete_dataset(current, request.user)
    return Status(204, None)


@router.post(f"{DATASET}/retry", response={202: VersionOut})
def retry_judgments(request: HttpRequest, task: str, dataset: str, body: Retry) -> Status[dict[str, Any]]:
    """Reads failed judgments again, optionally with a choice of columns."""
    current = dataset_to_change(request.user, task, dataset)
    services.retry_judgments(current.versions.latest("version"), body.chosen("judgments"))
    return Status(202, _version_out(request, current, current.versions.latest("version")))


@router.post(f"{DATASET}/cancel", response=VersionOut)
def cancel_judgments(request: HttpRequest, task: str, dataset: str) -> dict[str, Any]:
    current = dataset_to_change(request.user, task, dataset)
    services.cancel_judgments(current)
    return _version_out(request, current, current.versions.latest("version"))


@router.get(f"{DATASET}/judgments", response=Paged[VersionOut])
def list_versions(request: HttpRequest, task: str, dataset: str, paging: Query[Paging]) -> dict[str, Any]:
    current = get_dataset(request.user, task, dataset)
    return paging.of(current.versions.order_by("version"), lambda version: _version_out(request, current, version))


@router.post(f"{DATASET}/judgments", response={202: VersionOut})
def upload_judgments(
    request: HttpRequest,
    task: str,
    dataset: str,
    judgments: File[UploadedFile],
    mode: Form[Literal["replace", "merge"]],
    comment: Form[str] = "",
    columns: Form[str] = "",
    key: IdempotencyKey = "",
) -> Status[dict[str, Any]]:
    current, form = dataset_to_change(request.user, task, dataset), valid(JudgmentsForm(request.POST, request.FILES))
    version = services.add_judgments(access.signed_in(request.user), current, **form.cleaned_data, key=key)
    return Status(202, _version_out(request, current, version))


@router.get(f"{DATASET}/judgments/{{int:version}}", response=VersionOut)
def read_version(request: HttpRequest, task: str, dataset: str, version: int) -> dict[str, Any]:
    current = get_dataset(request.user, task, dataset)
    return _version_out(request, current, found(current.versions.filter(version=version).first(), "version"))


@router.get(f"{DATASET}/judgments/{{int:version}}/file")
def download_judgments(request: HttpRequest, task: str, dataset: str, version: int) -> HttpResponseBase:
    return views.download_judgments(request, task, dataset, str(version))


@router.get(f"{DATASET}/texts/{{kind}}")
def download_texts(
    request: HttpRequest, task: str, dataset: str, kind: Literal["queries", "documents"]
) -> HttpResponseBase:
    return views.download_texts(request, task, dataset, kind)
