"""Judging a dataset's gaps: the organiser's page, and the assessor's screen."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from leaderboard.accounts.access import policy
from leaderboard.accounts.access.permission import signed_in
from leaderboard.assessing.reads import read_assessor_view, read_judging
from leaderboard.assessing.services import by_model, people
from leaderboard.boards.choices import DEFAULT_CHOICES
from leaderboard.boards.reads.compare import runs_to_choose
from leaderboard.boards.reads.versions import read_changes, read_versions
from leaderboard.catalog.editable.tasks import task_snapshot
from leaderboard.catalog.selectors import get_dataset
from leaderboard.catalog.services.tasks import edit_task
from leaderboard.common.errors import ConflictError, InvalidError
from leaderboard.web.forms.base import form_id, ticked_ids
from leaderboard.web.forms.judges import JudgingSettingsForm, QueueForm
from leaderboard.web.pages.datasets import to_change


@contextmanager
def _saying_refusals(request: HttpRequest) -> Iterator[None]:
    try:
        yield
    except (ConflictError, InvalidError) as error:
        messages.error(request, str(error))


def judging(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    viewer, current = request.user, to_change(request, task, dataset)
    report, runs = read_judging(viewer, current), runs_to_choose(viewer, current)
    form = QueueForm(request, runs, report.queue._asdict() if report.queue else {})
    if form.is_valid():
        with form.showing_refusals():
            people.make_queue(viewer, current, **form.cleaned_data)
            return redirect(current.url("judging"))
    context = {"dataset": current, "tab": "judging", "judging": report, "form": form, "has_runs": bool(runs)}
    if report.applied_version:
        context["versions"] = versions = read_versions(viewer, current)
        if versions.newest.was_shown:
            context["changes"] = read_changes(viewer, current, DEFAULT_CHOICES)
    return render(request, "assessing/judging.html", context)


def judging_settings(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    current = get_dataset(signed_in(request.user), task, dataset)
    policy.organise.require(request.user, current.task, "edit it")
    form = JudgingSettingsForm(request, task_snapshot(current.task))
    if form.is_valid():
        with form.showing_refusals():
            edit_task(request.user, current.task, form.values, form.seen)
            messages.success(request, "The settings are saved.")
            return redirect(current.url("judging"))
    return render(request, "assessing/settings.html", {"dataset": current, "tab": "judging", "form": form})


def assess(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    viewer, sent, refusal = signed_in(request.user), request.POST, ""
    current = get_dataset(viewer, task, dataset)
    if request.method == "POST":
        try:
            if undone := ticked_ids(sent, "undo"):
                people.undo_grade(viewer, current, undone[0])
            elif "grade" in sent:
                people.grade_item(
                    viewer, current, sent.get("item", "")[:64].replace("\0", ""), _grade(str(sent["grade"]))
                )
            else:
                people.take_item(viewer, current)
            return redirect(current.url("assess"))
        except (ConflictError, InvalidError) as error:
            refusal = str(error)
    context = {"dataset": current, "view": read_assessor_view(viewer, current), "refusal": refusal}
    return render(request, "assessing/assess.html", context)


def _grade(text: str) -> float | None:
    try:
        return None if text == "skip" else float(text)
    except ValueError:
        raise InvalidError("That is not a grade.", field="grade") from None


@require_POST
def apply_grades(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    current = to_change(request, task, dataset)
    with _saying_refusals(request):
        people.apply_grades(request.user, current, form_id(request))
    return redirect(current.url("judging"))


@require_POST
def judge_by_model(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    viewer, sent = signed_in(request.user), request.POST
    current = get_dataset(viewer, task, dataset)
    with _saying_refusals(request):
        if applied := ticked_ids(sent, "apply"):
            by_model.apply_model_grades(viewer, current, applied[0], sent.get("judge", ""), form_id(request))
            return redirect(current.url("judges" if sent.get("judge") else "judging"))
        if start := sent.get("start"):
            by_model.start_model(viewer, current, sample=start == "sample", revision=sent.get("revision", ""))
        else:
            by_model.cancel_model(viewer, current)
    return redirect(current.url("judging"))
