"""The home, task and dataset pages."""

from typing import Any

from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from leaderboard.boards.entries import scored_entries
from leaderboard.boards.readings import column_choice, describe_reading
from leaderboard.boards.scope import Scope
from leaderboard.boards.standings import Standings
from leaderboard.catalog import access
from leaderboard.catalog.models import Dataset, Judgments, Task
from leaderboard.catalog.selectors import current_judgments, dataset_progress, get_dataset, get_task


def home(request: HttpRequest) -> HttpResponse:
    tasks = access.visible_tasks(request.user).annotate(run_count=Count("datasets__runs")).order_by("name", "id")
    return render(request, "boards/home.html", {"tasks": tasks.prefetch_related("datasets")})


def task(request: HttpRequest, task: str) -> HttpResponse:
    current = get_task(request.user, task)
    datasets = [_dataset_line(dataset) for dataset in current.datasets.select_related("shown_key__judgments")]
    context = {
        "task": current,
        "rules": current.rules,
        "relevance": current.threshold_words(current.binary_relevance_threshold),
        "datasets": datasets,
        "busy": any(line["progress"].pending for line in datasets),
        "may_edit": access.organises(request.user, current),
        "may_add": access.may_add_dataset(request.user, current),
    }
    return render(request, "boards/task.html", context)


def _dataset_line(dataset: Dataset) -> dict[str, Any]:
    line: dict[str, Any] = {"dataset": dataset, "progress": dataset_progress(dataset)}
    if dataset.shown_key:
        scope = Scope.of(dataset)
        ranked = Standings(scope, scored_entries(scope), scope.rules.primary).ranked
        line |= {"queries": scope.query_count, "systems": len(ranked), "metric": scope.rules.primary}
        if leaders := [entry for rank, entry in ranked if rank == 1]:
            best = scope.mean(leaders[0].means, scope.rules.primary)
            line |= {"leader": leaders[0], "tied": len(leaders) - 1, "best": f"{best:.4f}"}
    return line


def dataset(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    current = get_dataset(request.user, task, dataset)
    progress, judgments = dataset_progress(current), current_judgments(current)
    context = {
        "dataset": current,
        "tab": "dataset",
        "judgments": judgments,
        "progress": progress,
        **column_choice("judgments", progress.errors, judgments.columns),
        "errors": access.shown_errors(request.user, current.task, current.owner_id, progress.errors),
        "notes": access.shown_notes(request.user, current.task, progress.notes),
        "reading": describe_reading(judgments.reading),
        "histogram": _histogram(current.task, judgments),
        "replace_url": reverse("upload_dataset", args=[task], query={"slug": current.slug, "name": current.name}),
        "run_count": current.runs.count(),
        "may_change": access.may_change(request.user, current.task, current.owner_id),
        "may_delete": access.may_delete_dataset(request.user, current),
    }
    return render(request, "boards/dataset.html", context)


def _histogram(task: Task, judgments: Judgments) -> list[dict[str, Any]]:
    bins = judgments.summary.get("histogram", [])
    return [
        {
            "name": task.grade_name(low) if low == high else f"{low:.4g} to {high:.4g}",
            "count": count,
            "share": f"{count / judgments.summary['judgments']:.1%}",
            "most": max(size for _, _, size in bins),
        }
        for low, high, count in reversed(bins)
    ]
