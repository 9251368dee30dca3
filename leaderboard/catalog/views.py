"""Pages that change tasks and datasets."""

import io

from django.contrib import messages
from django.db.models import Count
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from leaderboard.catalog import access, services
from leaderboard.catalog.forms import DatasetChangeForm, DatasetForm, JudgmentsForm, TaskForm
from leaderboard.catalog.handouts import handouts
from leaderboard.catalog.models import Dataset, Task
from leaderboard.catalog.receipts import ConflictError
from leaderboard.catalog.selectors import current_judgments, dataset_to_change, get_dataset, get_key, get_task
from leaderboard.catalog.stored import judgment_arrays
from leaderboard.common.files import download
from leaderboard.web.column_choice import ColumnsForm
from leaderboard.web.forms import confirm_deletion, posted, sent, upload_page, uploaded
from metrics.measures import MEASURES
from metrics.model.merging import by_id


def new_task(request: HttpRequest) -> HttpResponse:
    user = access.require_admin(request.user)
    return _task_form(request, Task(), {"organisers": user.username})


def edit_task(request: HttpRequest, task: str) -> HttpResponse:
    current = get_task(request.user, task)
    access.require_organiser(request.user, current)
    return _task_form(request, current, {})


def _task_form(request: HttpRequest, task: Task, initial: dict[str, str]) -> HttpResponse:
    editing = task.name
    form = TaskForm(posted(request), instance=task, initial=initial)
    if form.is_valid():
        try:
            services.save_task(task, form.roles, request.user)
        except ConflictError as error:
            form.add_error("slug", str(error))
        else:
            messages.success(request, "The task is saved.")
            return redirect(task if access.visible_tasks(request.user).filter(id=task.id).exists() else "home")
    return render(request, "catalog/task_form.html", {"form": form, "editing": editing, "measures": MEASURES.values()})


def delete_task(request: HttpRequest, task: str) -> HttpResponse:
    current = get_task(request.user, task)
    access.require_admin(request.user, "delete tasks")
    if request.method == "POST":
        services.delete_task(current)
        messages.success(request, f"Deleted the task {current.name}.")
        return redirect("home")
    held = current.datasets.aggregate(datasets=Count("id", distinct=True), runs=Count("runs"))
    loss = "Its datasets ({datasets:,}), their runs ({runs:,}) and any final boards are deleted with it, for good."
    return confirm_deletion(request, f"the task {current.name}", loss.format(**held), current.url("edit_task"))


def upload_dataset(request: HttpRequest, task: str) -> HttpResponse:
    current = get_task(request.user, task)
    user = access.require_dataset_uploader(request.user, current)
    if request.method != "POST":
        form = DatasetForm(initial={field: request.GET.get(field) for field in ("name", "slug")})
    elif (form := DatasetForm(request.POST, request.FILES)).is_valid():
        try:
            dataset = services.add_dataset(user, current, **form.cleaned_data)
        except ConflictError as error:
            form.add_error(None, f"{error} Give this one another name.")
        else:
            return uploaded(request, dataset.url("dataset"))
    return upload_page(request, "catalog/dataset_form.html", form, task=current)


def edit_dataset(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    current = dataset_to_change(request.user, task, dataset)
    form = DatasetChangeForm(*sent(request))
    form.initial = {"name": current.name, "description": current.description}
    if form.is_valid():
        try:
            services.edit_dataset(access.signed_in(request.user), current, **form.cleaned_data)
        except ConflictError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, "The dataset is saved.")
            return uploaded(request, current.url("dataset"))
    return upload_page(request, "catalog/edit_dataset.html", form, dataset=current, tab="dataset")


def _where_it_is_read(dataset: Dataset) -> HttpResponse:
    return redirect(dataset.url("versions" if dataset.shown_key_id else "dataset"))


def upload_judgments(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    current = dataset_to_change(request.user, task, dataset)
    form = JudgmentsForm(*sent(request))
    if form.is_valid():
        try:
            services.add_judgments(access.signed_in(request.user), current, **form.cleaned_data, asks_if_foreign=True)
        except ConflictError as error:
            form.add_error(None, str(error))
        else:
            return uploaded(request, current.url("versions"))
    return upload_page(request, "catalog/judgments_form.html", form, dataset=current, tab="versions")


@require_POST
def cancel_dataset(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    current = dataset_to_change(request.user, task, dataset)
    services.cancel_judgments(current)
    return _where_it_is_read(current)


@require_POST
def retry_dataset(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    current = dataset_to_change(request.user, task, dataset)
    judgments = current.versions.latest("version")
    form = ColumnsForm("judgments", judgments.errors, judgments.columns, request.POST)
    if form.is_valid():
        services.retry_judgments(judgments, form.columns)
    return _where_it_is_read(current)


def delete_dataset(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    current = get_dataset(request.user, task, dataset)
    access.require_dataset_deleter(request.user, current)
    if request.method == "POST":
        services.delete_dataset(current, request.user)
        messages.success(request, f"Deleted the dataset {current.name}.")
        return redirect(current.task)
    loss = f"Its judgments and all its runs ({current.runs.count()}) are deleted with it, for good."
    return confirm_deletion(request, f"the dataset {current.name}", loss, current.url("dataset"))


def delete_version(request: HttpRequest, task: str, dataset: str, number: int) -> HttpResponse:
    current = get_dataset(request.user, task, dataset)
    user, version = access.require_dataset_deleter(request.user, current), get_key(current, str(number)).judgments
    if request.method == "POST":
        services.delete_version(user, version)
        messages.success(request, f"Deleted version {number}.")
        return redirect(current.url("versions"))
    loss = (
        "Its judgments and the scores on them are deleted for good, and links to it stop working. The runs and any "
        "final board stay. So do its judgments in a later version that was made by adding to it."
    )
    return confirm_deletion(request, f"version {number} of {current.name}", loss, current.url("versions"))


def download_judgments(request: HttpRequest, task: str, dataset: str, version: str = "") -> FileResponse:
    current = get_dataset(request.user, task, dataset)
    access.require_judgments_reader(request.user, current)
    if not current.shown_key:  # A file that could not be read may be the wrong file, and a private one.
        allowed = access.may_change_dataset(request.user, current)
        access.require(request.user, allowed, "Until it has been read, only its owner can download this file.")
    judgments = get_key(current, version).judgments if version else current_judgments(current)
    if not judgments.merges:
        return judgments.download()
    whole = by_id(judgment_arrays(judgments)).rename({"query": "query_id", "doc": "doc_id"})
    whole = whole if judgments.summary["graded"] else whole.drop("grade")
    name = f"{task}-{dataset}-v{judgments.version}.jsonl"  # Unlike CSV, it holds any id unchanged and runs no formula.
    return FileResponse(io.BytesIO(whole.write_ndjson().encode()), as_attachment=True, filename=name)


def download_texts(request: HttpRequest, task: str, dataset: str, kind: str) -> FileResponse:
    current = get_dataset(request.user, task, dataset)
    for handout in handouts(request.user, current):
        if handout.kind == kind:
            return download(handout.file, handout.file_name)
    if current.task.is_campaign:
        refusal = "The dataset has no such file for you. A campaign's are for its participants, once it is open."
        access.require(request.user, access.organises(request.user, current.task), refusal)
    raise Http404("This dataset has no such file.")
