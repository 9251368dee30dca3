from typing import Any, Literal

from django.http import HttpRequest
from ninja import File, Form, Router, Status, UploadedFile

from leaderboard.api.forms import valid
from leaderboard.api.schemas import DatasetOut, TaskIn, TaskOut, VersionOut, job_fields
from leaderboard.catalog import access, services
from leaderboard.catalog.forms import DatasetForm, JudgmentsForm, TaskForm
from leaderboard.catalog.models import Dataset, Judgments, Task
from leaderboard.catalog.selectors import dataset_progress, found, get_dataset, get_task, job_progress

router = Router(tags=["tasks and datasets"])


@router.post("/tasks", response={201: TaskOut})
def create_task(request: HttpRequest, body: TaskIn) -> Status[Task]:
    user = access.require_admin(request.user)
    if Task.objects.filter(slug=body.slug.replace("\0", "")).exists():
        raise services.ConflictError(f'There is already a task with the short name "{body.slug}".')
    as_typed = {
        "metrics": " ".join(body.metrics),
        "extra_thresholds": " ".join(map(repr, body.extra_thresholds)),
        "grade_labels": "\n".join(f"{grade} = {label}" for grade, label in body.grade_labels.items()),
        "visibility": body.visibility.replace("_", "-"),
        "organisers": user.username,
    }
    form = valid(TaskForm(body.dict() | as_typed))
    return Status(201, services.save_task(form.instance, form.roles))


@router.post("/tasks/{slug:task}/datasets", response={202: DatasetOut})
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
) -> Status[dict[str, Any]]:
    access.signed_in(request.user)
    current = get_task(request.user, task)
    user = access.require_dataset_uploader(request.user, current)
    form = valid(DatasetForm(request.POST, request.FILES))
    return Status(202, _dataset_out(request, services.add_dataset(user, current, **form.cleaned_data)))


@router.get("/tasks/{slug:task}/datasets/{slug:dataset}", response=DatasetOut)
def read_dataset(request: HttpRequest, task: str, dataset: str) -> dict[str, Any]:
    return _dataset_out(request, get_dataset(request.user, task, dataset))


@router.post("/tasks/{slug:task}/datasets/{slug:dataset}/judgments", response={202: VersionOut})
def upload_judgments(
    request: HttpRequest,
    task: str,
    dataset: str,
    judgments: File[UploadedFile],
    mode: Form[Literal["replace", "merge"]],
    comment: Form[str] = "",
    columns: Form[str] = "",
) -> Status[dict[str, Any]]:
    current = get_dataset(access.signed_in(request.user), task, dataset)
    user = access.require_judgments_uploader(request.user, current)
    form = valid(JudgmentsForm(request.POST, request.FILES))
    return Status(202, _version_out(request, current, services.add_judgments(user, current, **form.cleaned_data)))


@router.get("/tasks/{slug:task}/datasets/{slug:dataset}/judgments/{int:version}", response=VersionOut)
def read_version(request: HttpRequest, task: str, dataset: str, version: int) -> dict[str, Any]:
    current = get_dataset(request.user, task, dataset)
    return _version_out(request, current, found(current.versions.filter(version=version).first(), "version"))


def _version_out(request: HttpRequest, dataset: Dataset, judgments: Judgments) -> dict[str, Any]:
    fields = job_fields(request.user, dataset.task, dataset.owner_id, job_progress(judgments))
    return fields | {"version": judgments.version, "shown": judgments.keys.filter(revision__gt=0).exists()}


def _dataset_out(request: HttpRequest, dataset: Dataset) -> dict[str, Any]:
    fields = job_fields(request.user, dataset.task, dataset.owner_id, dataset_progress(dataset))
    return fields | {"task": dataset.task.slug, "slug": dataset.slug, "name": dataset.name}
