"""Boards across datasets and across tasks."""

from typing import Any

from django.http import HttpRequest, HttpResponse

from leaderboard.boards.benchmarks import BenchmarkBoard
from leaderboard.boards.filters import Filters, only_rows
from leaderboard.boards.overall import Overall, OverallMovement
from leaderboard.boards.presenting import present
from leaderboard.boards.views.pages import Page
from leaderboard.boards.views.thresholds import movement_context
from leaderboard.catalog.selectors import get_benchmark, get_task

UNSETTLED = "The runs are being scored again under new settings. The means are back as soon as every dataset is done."


def obstacle(overall: Overall) -> str:
    """Why there is nothing to average, or nothing."""
    if not overall.counted:
        return "No dataset counts towards an overall board yet."
    return "" if overall.is_settled else UNSETTLED


def overall_board(request: HttpRequest, whole: Overall) -> Page:
    overall = whole.narrowed(request.GET.get("group", ""), request.GET.get("threshold"))
    context: dict[str, Any] = {"overall": overall, "groups": list(whole.groups), "obstacle": obstacle(overall)}
    if context["obstacle"]:
        return Page("task", None, context)
    metric, filters = overall.scope.metric(request.GET.get("metric"), overall.metrics), Filters.of(request.GET)
    context["without_runs"] = [part.dataset for part in overall.counted if not part.entries]
    table = only_rows(overall.table(metric), filters.keep(overall.systems))
    table.notes.extend(filters.describe())
    return Page(
        "task", overall.subject, context | {"metric": metric, "table": present(request, table, "mean", main=True)}
    )


def task_thresholds_page(request: HttpRequest, task: str) -> Page:
    whole = Overall.of(request.user, get_task(request.user, task))
    overall = whole.narrowed(request.GET.get("group", ""))
    context: dict[str, Any] = {"task": whole.task, "overall": overall, "groups": list(whole.groups)}
    if reason := obstacle(overall):
        return Page("task_thresholds", None, context | {"obstacle": reason})
    metrics = overall.scope.rules.binary_metrics
    movement = OverallMovement.across(overall, overall.scope.metric(request.GET.get("metric"), metrics))
    if len(movement.levels) < 2:
        context["obstacle"] = "These judgments are binary, so no threshold can change which documents count."
    elif len(movement.entries) < 2:
        context["obstacle"] = "A comparison needs two systems that each have a run on every dataset that counts."
    else:
        context |= movement_context(request, movement)
        context["table"].table.notes.append(f"{overall.method(movement.metric)} Incomplete systems are left out.")
    return Page("task_thresholds", overall.subject, context | {"metric": movement.metric, "metrics": metrics})


def task_thresholds(request: HttpRequest, task: str) -> HttpResponse:
    return task_thresholds_page(request, task).response(request)


def benchmark(request: HttpRequest, benchmark: str) -> HttpResponse:
    board = BenchmarkBoard.of(request.user, get_benchmark(request.user, benchmark))
    context: dict[str, Any] = {"benchmark": board.benchmark, "obstacle": "" if board.is_settled else UNSETTLED}
    if context["obstacle"] or not board.systems:
        return Page("benchmark", None, context).response(request)
    shown = Filters.of(request.GET).keep(board.systems)
    context["table"] = present(request, only_rows(board.table(), shown), "mean", main=True)
    context["heat_map"] = present(request, only_rows(board.heat_map(), shown))
    return Page("benchmark", board.subject, context).response(request)
