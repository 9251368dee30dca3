"""The pages that only a task has: its overview, and its means at every threshold."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from django.db import models

from leaderboard.accounts.models import Viewer
from leaderboard.boards.choices import BoardChoices
from leaderboard.boards.movement import Movement
from leaderboard.boards.overall import wording
from leaderboard.boards.overall.board import BEING_RESCORED, Overall, leaders_of
from leaderboard.boards.overall.pages import OverallOptions, OverallReport, overall_board
from leaderboard.boards.overall.parts import Part
from leaderboard.boards.overall.report import AcrossReport, across
from leaderboard.boards.scores.entries import warning_notes
from leaderboard.boards.scores.scope import Level
from leaderboard.boards.thresholds import MovementReport, binary_metric, movement_fields
from leaderboard.catalog.models import Benchmark, Task
from leaderboard.catalog.reads.datasets import DatasetReport, dataset_reports
from leaderboard.catalog.reads.find import visible_benchmarks
from leaderboard.catalog.reads.handouts import Handout, handouts
from leaderboard.common.wording import listing
from rankboard.metrics.measures.names import Metric
from rankboard.metrics.model.arrays import Floats
from rankboard.metrics.model.conventions import show_grade


@dataclass(frozen=True)
class DatasetLine:
    report: DatasetReport
    handouts: list[Handout]
    systems: int | None = None  # None until it has scores.
    leader: str = ""
    leader_url: str = ""  # Of its run. Empty if its score is reported.
    tied: int = 0  # How many others share the first place.
    metric: Metric | None = None
    best: float | None = None
    warning: str = ""  # About the leader's run.
    model_labelled: bool = False
    is_partly_judged: bool = False


@dataclass(frozen=True)
class TaskOverview:
    task: Task
    relevance: str
    datasets: list[DatasetLine]
    benchmarks: list[Benchmark]
    overall: OverallReport | None  # Where two or more datasets have scores, or any are reported.

    @property
    def has_handouts(self) -> bool:
        return any(line.handouts for line in self.datasets)

    @property
    def is_busy(self) -> bool:
        return any(line.report.progress.pending for line in self.datasets)


def read_task_overview(viewer: Viewer, task: Task, choices: BoardChoices, options: OverallOptions) -> TaskOverview:
    whole = Overall.of(viewer, task, choices)
    datasets, parts = list(task.datasets.all()), {part.dataset: part for part in whole.parts}
    if task.is_campaign:
        models.prefetch_related_objects(datasets, "texts", "all_versions")
    own = [
        f"on {dataset.name} from grade {show_grade(threshold)}"
        for dataset in datasets
        if (threshold := dataset.binary_relevance_threshold)
    ]
    relevance = task.threshold_words(task.binary_relevance_threshold)
    return TaskOverview(
        task,
        f"{relevance}, but {listing(own)}" if own else relevance,
        [_line(viewer, report, whole, parts.get(report.dataset)) for report in dataset_reports(viewer, datasets)],
        list(visible_benchmarks(viewer).filter(tasks=task)),
        overall_board(whole, options) if len(parts) > 1 or any(part.has_reported for part in whole.parts) else None,
    )


def _line(viewer: Viewer, report: DatasetReport, board: Overall, part: Part | None) -> DatasetLine:
    line = DatasetLine(report, handouts(viewer, report.dataset) if report.dataset.task.is_campaign else [])
    if not part:
        return line
    systems, is_by_model = {*part.runs, *part.reported_positions}, bool(part.key and part.key.judgments.model_sources)
    line = replace(line, systems=len(systems), metric=part.settings.primary, model_labelled=is_by_model)
    if not (leaders := leaders_of(board, [part], 1)):
        return line
    [leader] = leaders
    line = replace(
        line, leader=leader.name, tied=leader.tied, best=leader.score, is_partly_judged=part.is_partly_judged
    )
    if not (run := part.runs.get(leader.system_id)):
        return line
    return replace(line, leader_url=part.url_of(run), warning="; ".join(one.text for one in run.warnings))


@dataclass(frozen=True)
class OverallMovement(Movement):
    """The means of the complete systems at every threshold."""

    board: Overall = field(kw_only=True)

    @cached_property
    def _places(self) -> np.ndarray:
        return np.searchsorted(self.board.system_ids, [entry.system_id for entry in self.entries])

    @property
    def details(self) -> None:
        return None

    @cached_property
    def levels(self) -> list[Level]:
        return self.board.levels

    @cached_property
    def scores(self) -> Floats:
        return np.array([self.board.averaged_at(level.value, self.metric).means[self._places] for level in self.levels])

    @cached_property
    def reference(self) -> Floats:
        return self.board.averaged(self.scope.settings.reference).means[self._places]


@dataclass(frozen=True, kw_only=True)
class TaskThresholdsReport(MovementReport, AcrossReport):
    metrics: Sequence[Metric] = ()


def read_task_thresholds(
    viewer: Viewer,
    task: Task,
    choices: BoardChoices,
    *,
    group: str = "",
    metric: str | None = None,
    highlight: Sequence[int] | None = None,
) -> TaskThresholdsReport:
    whole = Overall.of(viewer, task, replace(choices, threshold=None, reported=False))
    shared: dict[str, Any] = across(whole, group) | {"choices": choices}
    shared["permanent"] = replace(shared["permanent"], threshold=choices.threshold, reported=choices.reported)
    unused = "Reported scores have no other threshold, so this page leaves them out." if shared["has_reported"] else ""
    shared["score_caveats"] += [unused, *wording.left_out(whole)] if unused else []
    narrowed = whole.narrowed(group)
    board = replace(narrowed, parts=narrowed.counted)
    scope = wording.usual_part(board.parts).scope if board.parts else None
    if not scope or not narrowed.is_consistent:
        obstacle = BEING_RESCORED if scope else unused or "No dataset counts towards an overall board yet."
        return TaskThresholdsReport(**shared, findings=[obstacle], obstacle=obstacle)
    chosen, shared["instead"] = binary_metric(scope, metric)
    complete = [one for one in board.systems if all(one.system_id in part.runs for part in board.parts)]
    shared |= {"subject": wording.subject(narrowed), "metric": chosen, "metrics": scope.settings.binary_metrics}
    shared["warnings"], obstacle = warning_notes(complete), ""
    if len(board.levels) < 2:
        obstacle = "These judgments are binary, so no threshold can change which documents count."
        if any(len(one.levels.values) > 1 for one in board.scopes):
            obstacle = "The datasets that count have no two thresholds in common. Compare thresholds on each by itself."
    elif len(complete) < 2:
        obstacle = f"A comparison needs two systems that each have a run on every dataset that counts. {unused}".strip()
    if obstacle:
        return TaskThresholdsReport(**shared, findings=[obstacle], obstacle=obstacle)
    shared |= movement_fields(OverallMovement(scope, complete, chosen, board=board), highlight)
    shared["table"].notes.append(f"{wording.method(board, chosen)} Incomplete systems are left out.")
    return TaskThresholdsReport(**shared)
