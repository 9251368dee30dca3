"""Judging a dataset's gaps: the organiser's page, and the assessor's screen."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST
from django_htmx.http import reselect, reswap, retarget

from leaderboard.accounts.access import policy
from leaderboard.accounts.access.permission import signed_in
from leaderboard.assessing.reads.pages import read_assessor_view, read_judging
from leaderboard.assessing.services import by_model, people
from leaderboard.boards.choices import DEFAULT_CHOICES, BoardChoices
from leaderboard.boards.compare import runs_to_choose
from leaderboard.boards.versions import read_changes, read_versions
from leaderboard.catalog.reads.find import board_version, get_dataset
from leaderboard.catalog.services.tasks import edit_task
from leaderboard.catalog.shared.task_settings import task_snapshot
from leaderboard.common.errors import ConflictError, InvalidError
from leaderboard.web.forms.base import form_id, ticked_ids
from leaderboard.web.forms.judges import JudgingSettingsForm, QueueForm
from leaderboard.web.pages.boards import opened_query
from leaderboard.web.pages.datasets import to_change
from leaderboard.web.rendering import confirmation_page, render_page, whole_page_redirect


@contextmanager
def _saying_refusals(request: HttpRequest) -> Iterator[None]:
    try:
        yield
    except (ConflictError, InvalidError) as error:
        messages.error(request, str(error))


def judging(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    viewer, current = request.user, to_change(request, task, dataset)
    report, runs = read_judging(viewer, current), runs_to_choose(viewer, current)
    is_progress_poll = request.headers.get("HX-Trigger") == "model-progress"
    if is_progress_poll and report.model and (work := report.model.at_work):
        return render_page(request, "assessing/model_progress.html", {"work": work})
    form = QueueForm(request, runs, report.queue._asdict() if report.queue else {})
    if form.is_valid():
        with form.showing_refusals():
            people.make_queue(viewer, current, **form.cleaned_data)
            return redirect(current.url("judging"))
    context = {"dataset": current, "tab": "judging", "judging": report, "form": form, "has_runs": bool(runs)}
    if report.applied_version:
        context["versions"] = read_versions(viewer, current)
        if board_version(current).partition(".")[0] == str(report.applied_version):
            context["changes"] = read_changes(viewer, current, DEFAULT_CHOICES)
    response = render_page(request, "assessing/judging.html", context)
    return reswap(reselect(retarget(response, "#live"), "#live"), "outerHTML") if is_progress_poll else response


def judging_settings(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    current = get_dataset(signed_in(request.user), task, dataset)
    policy.organise.require(request.user, current.task, "edit it")
    form = JudgingSettingsForm(request, task_snapshot(current.task))
    if form.is_valid():
        with form.showing_refusals():
            edit_task(request.user, current.task, form.values, form.seen)
            messages.success(request, "The settings are saved.")
            return redirect(current.url("judging"))
    return render_page(request, "assessing/settings.html", {"dataset": current, "tab": "judging", "form": form})


def assess(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    viewer, sent, refusal = signed_in(request.user), request.POST, ""
    current = get_dataset(viewer, task, dataset)
    if request.method == "POST":
        try:
            if undone := ticked_ids(sent, "undo"):
                people.undo_grade(viewer, current, undone[0])
            elif "grade" in sent:
                people.grade_item(viewer, current, _screen_id(request), _grade(str(sent["grade"])))
            else:
                people.take_item(viewer, current)
            return redirect(current.url("assess"))
        except (ConflictError, InvalidError) as error:
            refusal = str(error)
    context = {"dataset": current, "view": read_assessor_view(viewer, current), "refusal": refusal}
    return render_page(request, "assessing/assess.html", context)


@require_POST
def start_judging(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    current = to_change(request, task, dataset)
    with _saying_refusals(request):
        people.start_judging(request.user, current)
    return redirect(current.url("judging"))


@require_POST
def grade_on_query(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    """Takes the buttons on a query's page. Its address has that page's parameters."""
    viewer, sent = signed_in(request.user), request.POST
    current = get_dataset(viewer, task, dataset)
    policy.assess.require(viewer, current)
    back = f"{current.url('query')}?{request.GET.urlencode()}"
    try:
        if "grade" in sent:
            people.grade_item(viewer, current, _screen_id(request), _grade(str(sent["grade"])), take_next=False)
        elif "apply" in sent:
            people.apply_grades(viewer, current, form_id(request))
        else:
            report = opened_query(request, current, BoardChoices.parse(request.GET))
            people.queue_results(viewer, current, report.query_id, list(report.unjudged))
    except (ConflictError, InvalidError) as error:
        messages.error(request, str(error))
        return whole_page_redirect(request, back)  # The whole page is loaded again, so that the message is seen.
    return redirect(f"{back}#grading")


def _screen_id(request: HttpRequest) -> str:
    return request.POST.get("item", "")[:64].replace("\0", "")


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


def discard_grades(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    """Discards the grades of the model's work that `model` names, or else people's: the `stale` ones, or those of an
    `assessor`.
    """
    current, query = to_change(request, task, dataset), request.GET
    model, stale, assessor = ticked_ids(query, "model"), "stale" in query, query.get("assessor", "").replace("\0", "")
    if request.method == "POST":
        with _saying_refusals(request):
            if model:
                by_model.discard_model_grades(request.user, current, model[0])
            else:
                up_to = max(ticked_ids(request.POST, "up_to"), default=0)
                people.discard_grades(request.user, current, stale=stale, assessor=assessor, up_to=up_to)
        return redirect(current.url("judging"))
    report = read_judging(request.user, current)
    counts = report.stale if stale else report.waiting
    count = counts.get(assessor, 0) if assessor else sum(counts.values())
    what = f"{count:,} {'stale' if stale else 'waiting'} grade{pluralize(count)} of {assessor or 'the assessors'}"
    question = "Discard the model's grades that are not applied?" if model else f"Discard {what}?"
    effect = "They cannot be brought back. Their results can be judged again."
    back, sent = current.url("judging"), [("up_to", report.newest_grade)]
    return confirmation_page(request, current.task, question, effect, "Discard", back, sent)


@require_POST
def renew_grades(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    current = to_change(request, task, dataset)
    with _saying_refusals(request):
        people.renew_grades(request.user, current, request.POST.get("revision", ""))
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
