"""Which scores a view is about: a dataset, the key it shows, and a threshold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from django.urls import reverse
from django.utils.text import capfirst

from leaderboard.catalog.models import Dataset, ScoreKey, Task
from leaderboard.catalog.rules import Rules
from metrics.conventions import ANY_GRADE, parse_threshold, show_grade
from metrics.levels import Levels
from metrics.measures import Kind
from metrics.names import Metric, parse_metric
from metrics.notes import refusal

Means = Mapping[str, Sequence[float]]


class Level(NamedTuple):
    position: int
    value: float
    name: str  # "2 (secondary)"
    words: str  # "from grade 2 (secondary)"

    @property
    def parameter(self) -> str:
        return show_grade(self.value)

    @property
    def heading(self) -> str:
        return str(capfirst(self.words.removeprefix("at ")))

    @property
    def sign(self) -> str:
        return "> 0" if self.value <= ANY_GRADE else f"≥ {self.parameter}"


@dataclass(frozen=True)
class Scope:
    dataset: Dataset
    key: ScoreKey
    threshold: float
    level: int | None  # None above the top grade, where nothing is relevant.
    pinned: bool = False  # Whether its address names the key, so that its links must too.

    @classmethod
    def of(cls, dataset: Dataset, threshold: str | None = None, key: ScoreKey | None = None) -> "Scope":
        pinned, key = key is not None, key or dataset.shown_key
        assert key is not None
        value = parse_threshold(threshold) if threshold else key.rules.threshold
        return cls(dataset, key, value, key.levels.find(value), pinned)

    @property
    def is_current(self) -> bool:
        return self.key.id == self.dataset.shown_key_id

    def url(self, page: str) -> str:
        return self.permanent_url(page) if self.pinned else self.dataset.url(page)

    def permanent_url(self, page: str = "board") -> str:
        return reverse(page, args=[self.task.slug, self.dataset.slug, self.key.name])

    @property
    def task(self) -> Task:
        return self.dataset.task

    @property
    def rules(self) -> Rules:
        return self.key.rules

    @property
    def levels(self) -> Levels:
        return self.key.levels

    @property
    def all_levels(self) -> list[Level]:
        levels = []
        for index, value in enumerate(self.levels.values):
            is_grade = index > 0 or (self.levels.exact and self.levels.top_grade > 0)
            name = self.task.grade_name(value) if is_grade else "above 0"
            levels.append(Level(index, value, name, f"from grade {name}" if is_grade else f"at any grade {name}"))
        return levels

    def at(self, level: Level) -> "Scope":
        return replace(self, threshold=level.value, level=level.position)

    @property
    def relevance(self) -> str:
        """Follows "relevant"."""
        return self.task.threshold_words(self.threshold) if self.levels.graded else "if listed"

    @property
    def parameter(self) -> str:
        return show_grade(self.threshold)

    @property
    def query_count(self) -> int:
        return int(self.key.judgments.summary["queries"])

    def mean(self, means: Means, metric: Metric) -> float:
        if not metric.is_binary:
            return means[metric.name][0]
        return 0.0 if self.level is None else means[metric.name][self.level]

    def scores(self, means: Means) -> dict[str, float]:
        return {metric.name: self.mean(means, metric) for metric in self.rules.metrics}

    def metric(self, name: str | None, among: Sequence[Metric] = ()) -> Metric:
        """The named one, or else the first, of the task's metrics or of those given."""
        among = among or self.rules.metrics
        metric = parse_metric(name) if name else among[0]
        if metric not in among:
            raise refusal("bad_choice", what="metric for this board:", value=name, choices=[m.name for m in among])
        return metric

    def group(self, metric: Metric) -> str:
        """The heading that tells graded columns from binary ones."""
        kind = metric.measure.kind
        return f"Binary: relevant {self.relevance}" if kind is Kind.BINARY else kind.value.capitalize()

    @property
    def grouped_metrics(self) -> list[Metric]:
        """The task's metrics with those of a kind together, the primary one's kind first."""
        kinds = [metric.measure.kind for metric in self.rules.metrics]
        return sorted(self.rules.metrics, key=lambda metric: kinds.index(metric.measure.kind))

    @property
    def conventions(self) -> str:
        judgments = self.key.judgments
        source = "with additions" if judgments.merges else f"SHA-256 {judgments.sha256[:12]}"
        ties = "the lower column" if judgments.summary["matrix"] else "the higher document id"
        return (
            f"Judgments version {judgments.version} ({source}), {self.query_count:,} "
            f"{'query' if self.query_count == 1 else 'queries'}, {self.rules.preset} preset. "
            f"{self.rules.conventions.describe()} Of equal scores, {ties} ranks first."
        )
