"""The home, task and dataset pages."""

from dataclasses import replace
from typing import Any

from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from leaderboard.accounts.models import Viewer
from leaderboard.boards.overall import Overall, Part
from leaderboard.boards.readings import column_choice, describe_reading
from leaderboard.boards.standings import Standings
from leaderboard.boards.views.overall import overall_board
from leaderboard.boards.views.pages import Page
from leaderboard.catalog import access
from leaderboard.catalog.handouts import handouts
from leaderboard.catalog.models import Dataset, Judgments, Phase, Task
from leaderboard.catalog.selectors import current_judgments, dataset_progress, get_dataset, get_task, visible_benchmarks
from leaderboard.jobs.models import PENDING
from leaderboard.runs.access import visible_runs


def home(request: HttpRequest) -> HttpResponse:
    tasks = access.visible_tasks(request.user).annotate(run_count=Count("datasets__runs")).order_by("name", "id")
    listed = list(tasks.prefetch_related("datasets"))
    blind = set(Phase.objects.filter(blind=True, published_at=None).values_list("task", flat=True))
    for task in (task for task in listed if task.id in blind):
        task.run_count = sum(visible_runs(request.user, dataset).count() for dataset in task.datasets.all())
    return render(request, "boards/home.html", {"tasks": listed, "benchmarks": visible_benchmarks(request.user)})


def task(request: HttpRequest, task: str) -> HttpResponse:
    viewer, current = request.user, get_task(request.user, task)
    overall = Overall.of(viewer, current)
    parts = {part.dataset: part for part in overall.parts}
    datasets = current.datasets.select_related("shown_key__judgments")
    lines = [_dataset_line(viewer, dataset, parts.get(dataset)) for dataset in datasets]
    context = {
        "task": current,
        "rules": current.rules,
        "relevance": current.threshold_words(current.binary_relevance_threshold),
        "datasets": lines,
        "has_texts": current.is_campaign and any(line["texts"] for line in lines),
        "busy": any(line["progress"].pending for line in lines),
        "may_edit": access.organises(viewer, current),
        "may_add": access.may_add_dataset(viewer, current),
        "benchmarks": visible_benchmarks(viewer).filter(tasks=current),
    }
    if len(parts) < 2:
        return Page("task", None, context).response(request)
    board = overall_board(request, overall)
    return replace(board, context=board.context | context).response(request)


def _dataset_line(viewer: Viewer, dataset: Dataset, part: Part | None) -> dict[str, Any]:
    texts = handouts(viewer, dataset) if dataset.task.is_campaign else []
    line: dict[str, Any] = {"dataset": dataset, "progress": dataset_progress(dataset), "texts": texts}
    if part:
        scope = part.scope
        ranked = Standings(scope, list(part.entries.values()), scope.rules.primary).ranked
        queries = "hidden" if scope.means_only else f"{scope.query_count:,}"
        line |= {"queries": queries, "systems": len(ranked), "metric": scope.rules.primary}
        if leaders := [entry for rank, entry in ranked if rank == 1]:
            best = scope.mean(leaders[0].means, scope.rules.primary)
            line |= {"leader": leaders[0], "tied": len(leaders) - 1, "best": f"{best:.4f}"}
    return line


def dataset(request: HttpRequest, task: str, dataset: str) -> HttpResponse:
    current = get_dataset(request.user, task, dataset)
    progress, judgments = dataset_progress(current), current_judgments(current)
    may_change = access.may_change_dataset(request.user, current)
    texts = handouts(request.user, current)
    new_texts = list(current.new_texts.all()) if may_change else []
    context = {
        "dataset": current,
        "tab": "dataset",
        "judgments": judgments,
        "progress": progress,
        **column_choice("judgments", progress.errors, judgments.columns),
        "errors": access.shown_dataset_errors(request.user, current, progress.errors),
        "notes": access.shown_dataset_notes(request.user, current, progress.notes),
        "reading": describe_reading(judgments.reading),
        "histogram": _histogram(current.task, judgments),
        "replace_url": reverse("upload_dataset", args=[task], query={"slug": current.slug, "name": current.name}),
        "run_count": visible_runs(request.user, current).count(),
        "may_change": may_change,
        "new_texts": [(row, access.shown_dataset_errors(request.user, current, row.errors)) for row in new_texts],
        "busy": progress.pending or any(row.status in PENDING for row in new_texts),
        "texts": texts,
        "withheld": current.texts.exclude(kind__in=[file.kind for file in texts]) if may_change else [],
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
