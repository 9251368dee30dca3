"""A task's overview, and the pages that change a task."""

from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from leaderboard.accounts.access import policy
from leaderboard.boards.choices import BoardChoices
from leaderboard.boards.filters import Filters
from leaderboard.boards.reads.overall import read_task_thresholds
from leaderboard.boards.reads.tasks import read_task_overview
from leaderboard.campaigns.reads.phases import read_phases
from leaderboard.catalog.editable.tasks import task_snapshot
from leaderboard.catalog.models import Task
from leaderboard.catalog.selectors import get_task, visible_tasks
from leaderboard.catalog.services import tasks as services
from leaderboard.catalog.services.datasets import place_datasets
from leaderboard.web.forms.base import form_id
from leaderboard.web.forms.tasks import PlacementForm, TaskForm
from leaderboard.web.pages.boards import highlighted_runs, movement_context
from leaderboard.web.rendering import confirm_deletion, render_report
from leaderboard.web.rules_page import render_rules
from metrics.measures import MEASURES


def task(request: HttpRequest, task: str) -> HttpResponse:
    viewer, current, query = request.user, get_task(request.user, task), request.GET
    choices, filters = BoardChoices.parse(query), Filters.parse(query)
    overview = read_task_overview(
        viewer, current, choices, filters, group=query.get("group", ""), metric=query.get("metric")
    )
    context = {"task": current, "tab": "task", "overview": overview, "phases": read_phases(viewer, current)}
    return render_report(request, "boards/task.html", overview.overall, **context)


def task_thresholds(request: HttpRequest, task: str) -> HttpResponse:
    current, query = get_task(request.user, task), request.GET
    report = read_task_thresholds(
        request.user,
        current,
        group=query.get("group", ""),
        metric=query.get("metric"),
        highlight=highlighted_runs(request),
    )
    context = {"task": current, "tab": "task_thresholds", **movement_context(request, report)}
    return render_report(request, "boards/task_thresholds.html", report, **context)


def rules(request: HttpRequest, task: str) -> HttpResponse:
    current = get_task(request.user, task)
    context = {"task": current, "tab": "rules", "rules": render_rules(current.rules_page)}
    return render(request, "campaigns/rules.html", context)


def new_task(request: HttpRequest) -> HttpResponse:
    policy.administer.require(request.user, None, "define tasks")
    form = TaskForm(request, None, {"organisers": [request.user.get_username()]})
    if form.is_valid():
        with form.showing_refusals():
            return _saved(
                request, services.create_task(request.user, form.cleaned_data["slug"], form.values, form_id(request))
            )
    return render(request, "catalog/task_form.html", {"form": form, "measures": MEASURES.values()})


def edit_task(request: HttpRequest, task: str) -> HttpResponse:
    current = get_task(request.user, task)
    policy.organise.require(request.user, current, "edit it")
    form = TaskForm(request, task_snapshot(current), {"slug": current.slug})
    if form.is_valid():
        with form.showing_refusals():
            return _saved(request, services.edit_task(request.user, current, form.values, form.seen))
    return render(request, "catalog/task_form.html", {"form": form, "task": current, "measures": MEASURES.values()})


def _saved(request: HttpRequest, task: Task) -> HttpResponse:
    messages.success(request, "The task is saved.")
    return redirect(task if visible_tasks(request.user).filter(id=task.id).exists() else "home")


def delete_task(request: HttpRequest, task: str) -> HttpResponse:
    current = get_task(request.user, task)
    if request.method == "POST":
        services.delete_task(request.user, current)
        messages.success(request, f"Deleted the task {current.name}.")
        return redirect("home")
    policy.administer.require(request.user, None, "delete tasks")
    held = current.datasets.aggregate(datasets=Count("id", distinct=True), runs=Count("runs"))
    loss = "Its datasets ({datasets:,}), their runs ({runs:,}) and any final boards are deleted with it, for good."
    return confirm_deletion(request, f"the task {current.name}", loss.format(**held), current.url("edit_task"))


def choose_datasets(request: HttpRequest, task: str) -> HttpResponse:
    current = get_task(request.user, task)
    policy.organise.require(request.user, current, "choose which datasets count")
    form = PlacementForm(request, current)
    if form.is_valid():
        with form.showing_refusals():
            place_datasets(request.user, current, form.values, form.seen)
            messages.success(request, "The overall board is saved.")
            return redirect(current)
    return render(request, "catalog/choose_datasets.html", {"task": current, "form": form})
