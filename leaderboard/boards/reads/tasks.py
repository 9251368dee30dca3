"""The list of tasks, and one task's overview."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from django.db import models
from django.db.models import Count

from leaderboard.accounts.models import Viewer
from leaderboard.boards.analyses.standings import Standings
from leaderboard.boards.choices import BoardChoices
from leaderboard.boards.filters import Filters
from leaderboard.boards.overall.task import DatasetScores, Overall
from leaderboard.boards.reads.overall import TaskBoardReport, task_board
from leaderboard.boards.scores.entries import RunLink
from leaderboard.catalog.handouts import Handout, handouts
from leaderboard.catalog.models import Benchmark, Dataset, Phase, Task
from leaderboard.catalog.reads.datasets import DatasetReport, dataset_reports
from leaderboard.catalog.selectors import visible_benchmarks, visible_tasks
from leaderboard.runs.selectors import visible_runs
from metrics.measures.names import Metric

LISTED_DATASETS = 12


class TaskLine(NamedTuple):
    task: Task
    datasets: list[Dataset]
    run_count: int

    @property
    def listed(self) -> list[Dataset]:
        return self.datasets[:LISTED_DATASETS]

    @property
    def unlisted(self) -> int:
        return len(self.datasets) - len(self.listed)


@dataclass(frozen=True)
class DatasetLine:
    report: DatasetReport
    handouts: list[Handout]
    systems: int | None = None  # None until it has a board.
    leader: RunLink | None = None
    tied: int = 0  # How many others share the first place.
    metric: Metric | None = None
    best: float | None = None
    warning: str = ""  # About the leader's run.


@dataclass(frozen=True)
class TaskOverview:
    task: Task
    relevance: str
    datasets: list[DatasetLine]
    benchmarks: list[Benchmark]
    overall: TaskBoardReport | None  # Where two or more datasets have a board.

    @property
    def has_handouts(self) -> bool:
        return any(line.handouts for line in self.datasets)

    @property
    def is_busy(self) -> bool:
        return any(line.report.progress.pending for line in self.datasets)


def read_task_lines(viewer: Viewer) -> list[TaskLine]:
    tasks = {task.id: task for task in visible_tasks(viewer)}
    # Prefetching would make a query set for each task, which would be most of this page's work.
    datasets: dict[int, list[Dataset]] = {task: [] for task in tasks}
    for task in tasks.values():
        task.schedule = []
    for phase in Phase.objects.filter(task__in=tasks).prefetch_related("datasets"):
        phase.task = tasks[phase.task_id]
        phase.task.schedule.append(phase)
    for dataset in Dataset.objects.filter(task__in=tasks):
        dataset.task = tasks[dataset.task_id]
        datasets[dataset.task_id].append(dataset)
    runs = visible_runs(viewer, [dataset for own in datasets.values() for dataset in own])
    counts = dict(runs.values_list("dataset").annotate(count=Count("id")))
    return [TaskLine(tasks[at], own, sum(counts.get(one.id, 0) for one in own)) for at, own in datasets.items()]


def read_task_overview(
    viewer: Viewer,
    task: Task,
    choices: BoardChoices,
    filters: Filters,
    *,
    group: str = "",
    metric: str | None = None,
    baseline: str = "",
) -> TaskOverview:
    [whole] = Overall.of_each(viewer, [task], choices)
    datasets, scores = list(task.datasets.all()), {part.dataset: part for part in whole.parts}
    if task.is_campaign:
        models.prefetch_related_objects(datasets, "texts", "all_versions")
    return TaskOverview(
        task,
        task.threshold_words(task.binary_relevance_threshold),
        [_line(viewer, report, scores.get(report.dataset)) for report in dataset_reports(viewer, datasets)],
        list(visible_benchmarks(viewer).filter(tasks=task)),
        task_board(whole, choices, filters, group, metric, "metric", baseline) if len(scores) > 1 else None,
    )


def _line(viewer: Viewer, report: DatasetReport, scores: DatasetScores | None) -> DatasetLine:
    line = DatasetLine(report, handouts(viewer, report.dataset) if report.dataset.task.is_campaign else [])
    if not scores:
        return line
    scope, metric = scores.scope, scores.scope.settings.primary
    leaders = Standings(scope, list(scores.entries.values()), metric).leaders
    line = replace(line, systems=len(scores.entries), metric=metric)
    if not leaders:
        return line
    first, tied = leaders[0], len(leaders) - 1
    return replace(line, leader=first.link, tied=tied, best=scope.mean(first.means, metric), warning=first.warning_text)
