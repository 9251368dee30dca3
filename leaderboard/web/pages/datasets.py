"""A dataset's own page, its versions and files, and the pages that change it."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from leaderboard.accounts.access import policy
from leaderboard.accounts.access.permission import signed_in
from leaderboard.boards.choices import query_string
from leaderboard.boards.query import RESULT_COUNTS
from leaderboard.boards.versions import VersionsReport, read_versions
from leaderboard.catalog.models import Dataset
from leaderboard.catalog.reads.datasets import dataset_details, is_first_board
from leaderboard.catalog.reads.find import get_dataset, get_judge, get_task, usual_kind
from leaderboard.catalog.reads.versions import (
    judgments_download,
    reading_report,
    texts_download,
    version_report,
    version_reports,
)
from leaderboard.catalog.services import datasets as services
from leaderboard.catalog.services import judgments
from leaderboard.catalog.services.reading_options import answer_question, change_reading
from leaderboard.common.downloads import send
from leaderboard.common.errors import InvalidFieldsError
from leaderboard.runs.reads.find import visible_runs
from leaderboard.web.forms.base import form_id, ticked_ids
from leaderboard.web.forms.datasets import DatasetChangeForm, DatasetForm, JudgmentsForm, ReadingForm, chosen_columns
from leaderboard.web.rendering import confirm_deletion, render_page, upload_page, whole_page_redirect


def dataset(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    current = get_dataset(request.user, task, dataset)
    if "new" in request.GET and current.has_board:
        return whole_page_redirect(request, f"{current.url('board')}?new=1")
    if "new" not in request.GET and not current.has_board and is_first_board(request.user, current):
        return redirect(_setup_url(request, current))
    context = {
        "dataset": current,
        "tab": "dataset",
        "report": dataset_details(request.user, current),
        "run_count": visible_runs(request.user, [current]).count(),
    }
    if policy.add_dataset(request.user, current.task):
        context["replace_url"] = reverse(
            "upload_dataset", args=[task], query={"slug": current.slug, "name": current.name}
        )
    return render_page(request, "boards/dataset.html", context)


def _setup_url(request: HttpRequest, dataset: Dataset) -> str:
    """The page that shows a dataset being read. With `new`, it leads on to the board once there is one."""
    return dataset.url("dataset") + ("?new=1" if is_first_board(request.user, dataset) else "")


def _judge(request: HttpRequest) -> str:
    return request.GET.get("judge", "")


def _of_judge(request: HttpRequest) -> str:
    """What follows an address that is about the same judge."""
    return query_string({"judge": _judge(request)} if _judge(request) else {})


def versions(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    current = get_dataset(request.user, task, dataset)
    if not current.has_board:
        return redirect(current.url("dataset"))
    judge = get_judge(request.user, current, _judge(request))
    if judge and not judge.has_board:
        newest = version_reports(request.user, current, judge.name)[-1]
        report = VersionsReport([], newest, None, can_dismiss=False)
    else:
        report = read_versions(request.user, current, _judge(request))
    context = {"report": report, "most_results": RESULT_COUNTS[-1], "judge": judge, "of_judge": _of_judge(request)}
    return render_page(request, "boards/versions.html", {"dataset": current, "tab": "versions", **context})


def download_judgments(request: HttpRequest, task: str, dataset: str, version: str = "") -> HttpResponseBase:
    current = get_dataset(request.user, task, dataset)
    form = {"with_sources": "sources" in request.GET, "as_uploaded": "original" in request.GET}
    return send(judgments_download(request.user, current, version, _judge(request), **form))


def download_texts(request: HttpRequest, task: str, dataset: str, kind: str) -> HttpResponseBase:
    return send(texts_download(request.user, get_dataset(request.user, task, dataset), kind))


def upload_dataset(request: HttpRequest, task: str) -> HttpResponse:
    current = get_task(request.user, task)
    policy.add_dataset.require(request.user, current)
    form = DatasetForm(request, {name: request.GET.get(name) for name in ("name", "slug")})
    if form.is_valid():
        with form.showing_refusals():
            added = services.add_dataset(request.user, current, **form.values, request_id=form_id(request))
            return whole_page_redirect(request, _setup_url(request, added))
    return upload_page(request, "catalog/dataset_form.html", form, task=current)


def to_change(request: HttpRequest, task: str, dataset: str) -> Dataset:
    current = get_dataset(signed_in(request.user), task, dataset)
    policy.change_dataset.require(request.user, current)
    return current


def edit_dataset(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    current = to_change(request, task, dataset)
    form = DatasetChangeForm(request, current)
    if form.is_valid():
        with form.showing_refusals():
            values = form.values
            texts = {kind: values.pop(kind) for kind in ("queries", "documents")}
            services.edit_dataset(request.user, current, values, form.seen, **texts, request_id=form_id(request))
            if any(file is not None for file in texts.values()):  # They may yet be refused.
                messages.info(request, "Received the texts to check. Any other change is saved.")
            else:
                messages.success(request, "The dataset is saved.")
            return whole_page_redirect(request, current.url("dataset"))
    return upload_page(request, "catalog/edit_dataset.html", form, dataset=current, tab="dataset")


def edit_reading(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    current = to_change(request, task, dataset)
    if request.POST.get("only") == "columns":
        version = ticked_ids(request.POST, "version") or [0]
        answer_question(request.user, current, request.POST.get("columns", ""), version[0])
        return redirect(_progress_url(request, current))
    form = ReadingForm(request, current, reading_report(request.user, current))
    if form.is_valid():
        with form.showing_refusals():
            values = form.values
            exclude = values.pop("exclude", None)
            change_reading(request.user, current, values, form.seen, exclude=exclude)
            return whole_page_redirect(request, _progress_url(request, current))
    return upload_page(request, "catalog/reading_form.html", form, dataset=current, tab="dataset")


def upload_judgments(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    current = to_change(request, task, dataset)
    judge = get_judge(request.user, current, _judge(request))
    form = JudgmentsForm(request, usual_kind(judge or current))
    if form.is_valid():
        with form.showing_refusals():
            given: dict[str, Any] = form.cleaned_data | {"judge": _judge(request)}
            judgments.add_judgments(request.user, current, **given, request_id=form_id(request))
            return whole_page_redirect(request, _progress_url(request, current))
    return upload_page(request, "catalog/judgments_form.html", form, dataset=current, tab="versions", judge=judge)


@require_POST
def cancel_dataset(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    current = get_dataset(signed_in(request.user), task, dataset)
    judgments.cancel_judgments(request.user, current, _judge(request))
    return redirect(_progress_url(request, current))


@require_POST
def retry_dataset(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    current, judge = get_dataset(signed_in(request.user), task, dataset), _judge(request)
    newest = version_reports(request.user, current, judge)[-1:]
    retry = newest[0].progress.retry if newest else None
    answers: dict[str, Any] = {name: name in request.POST for name in ("use_anyway", "fill", "as_written")}
    answers |= {name: request.POST.get(name, "") for name in ("binary_relevance_threshold", "revision")}
    try:
        judgments.retry_judgments(request.user, current, chosen_columns(request, retry), judge, **answers)
    except InvalidFieldsError as error:
        messages.error(request, " ".join(error.faults.values()))
    return redirect(_progress_url(request, current))


@require_POST
def dismiss_judgments(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    current = get_dataset(signed_in(request.user), task, dataset)
    judgments.dismiss_judgments(request.user, current, _judge(request))
    return redirect(_progress_url(request, current))


def _progress_url(request: HttpRequest, dataset: Dataset) -> str:
    """Where every change to a dataset's judgments leads."""
    return dataset.url("versions") + _of_judge(request) if dataset.has_board else _setup_url(request, dataset)


def delete_dataset(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    current = get_dataset(request.user, task, dataset)
    if request.method == "POST":
        services.delete_dataset(request.user, current)
        messages.success(request, f"Deleted the dataset {current.name}.")
        return redirect(current.task)
    policy.delete_dataset.require(request.user, current)
    loss = f"Its judgments and all its runs ({current.runs.count()}) are deleted with it, for good."
    return confirm_deletion(request, current.task, f"the dataset {current.name}", loss, current.url("dataset"))


def delete_version(request: HttpRequest, task: str, dataset: str, number: int) -> HttpResponse:
    current = get_dataset(request.user, task, dataset)
    if request.method == "POST":
        judgments.delete_version(request.user, current, number, _judge(request))
        messages.success(request, f"Deleted version {number}.")
        return redirect(current.url("versions") + _of_judge(request))
    policy.delete_dataset.require(request.user, current)
    version_report(request.user, current, number, _judge(request))
    loss = (
        "Its judgments and the scores on them are deleted for good, and links to it stop working. The runs and any "
        "final board stay. So do its judgments in a later version that was made by adding to it."
    )
    what = f"version {number} of {_judge(request) or current.name}"
    return confirm_deletion(request, current.task, what, loss, current.url("versions") + _of_judge(request))
