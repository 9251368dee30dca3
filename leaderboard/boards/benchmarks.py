"""Standings across tasks: a benchmark's board and its heat map."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leaderboard.accounts.models import Viewer
from leaderboard.boards.entries import Entry
from leaderboard.boards.exports import Subject
from leaderboard.boards.overall import Overall, Part, systems_of
from leaderboard.boards.ranking import Ranking
from leaderboard.boards.tables import Cell, Column, Filled, Table, score_cells, table_of
from leaderboard.boards.verdicts import listing
from leaderboard.catalog.models import Benchmark
from metrics.model.arrays import Floats


def _measure(task: Overall) -> str:
    metric = task.scope.rules.primary
    return f"{metric.label}, relevant {task.relevance}" if metric.is_binary else metric.label


@dataclass(frozen=True)
class BenchmarkBoard:
    benchmark: Benchmark
    tasks: list[Overall]
    left_out: list[str]  # Tasks in which no dataset counts yet.

    @classmethod
    def of(cls, viewer: Viewer, benchmark: Benchmark) -> "BenchmarkBoard":
        tasks = [Overall.of(viewer, task) for task in benchmark.tasks.all()]
        return cls(benchmark, [t for t in tasks if t.counted], [t.task.name for t in tasks if not t.counted])

    @property
    def is_settled(self) -> bool:
        return all(task.is_settled for task in self.tasks)

    @cached_property
    def parts(self) -> list[Part]:
        return [part for task in self.tasks for part in task.counted]

    @cached_property
    def systems(self) -> list[Entry]:
        return systems_of(self.parts)

    def scores(self, part: Part) -> Floats:
        return part.scores(self.systems, part.scope.rules.primary)

    @cached_property
    def ranking(self) -> Ranking:
        means = np.array([np.mean([self.scores(part) for part in task.counted], axis=0) for task in self.tasks])
        lacking = [[str(part.dataset) for part in self.parts if s.system_id not in part.entries] for s in self.systems]
        return Ranking(self.systems, means, lacking)

    @property
    def method(self) -> str:
        each = "; ".join(f"{task.task.name} by {_measure(task)}" for task in self.tasks)
        return (
            "A task's score is the macro average over its datasets that count, and the mean is the average of the "
            f"tasks, so each task weighs the same. Each uses its own primary metric and threshold: {each}."
        )

    def table(self) -> Table:
        filled: list[Filled] = [
            (Column(f"task.{task.task.slug}", task.task.name, group="Tasks", help=_measure(task)), score_cells(means))
            for task, means in zip(self.tasks, self.ranking.scores, strict=True)
        ]
        notes = [self.method]
        notes += [f"Left out, since no dataset counts there yet: {listing(self.left_out)}."] if self.left_out else []
        return self.ranking.table("averaged over tasks", "All tasks", "task", filled, notes, None)

    def heat_map(self) -> Table:
        filled = [self.ranking.names()]
        for task in self.tasks:
            for part in task.counted:
                column = Column(f"dataset.{part.dataset}", part.dataset.name, group=task.task.name, help=_measure(task))
                filled.append((column, _shaded(part.cells(self.systems, part.scope.rules.primary), self.scores(part))))
        notes = ["Each dataset is shaded from its lowest score to its highest. A blank means no run."]
        keys = [entry.run for entry in self.systems]
        return self.ranking.in_order(table_of("heat-map", "systems by datasets", filled, keys=keys, notes=notes))

    @property
    def subject(self) -> Subject:
        return Subject(
            title=self.benchmark.name,
            file_stem=self.benchmark.slug,
            identity={"benchmark": self.benchmark.slug},
            provenance={
                "tasks": "; ".join(f"{t.task.slug}: {_measure(t)}, {t.scope.rules.preset}" for t in self.tasks)
            },
            conventions=" ".join(f"{task.task.name}: {task.subject.conventions}" for task in self.tasks),
        )


def _shaded(cells: list[Cell], scores: Floats) -> list[Cell]:
    present = scores[~np.isnan(scores)]
    if not len(present):
        return cells
    heat = (scores - present.min()) / np.ptp(present) if np.ptp(present) > 1e-12 else np.full(len(scores), 0.5)
    return [cell if cell.value is None else cell._replace(heat=h) for cell, h in zip(cells, heat.tolist(), strict=True)]
