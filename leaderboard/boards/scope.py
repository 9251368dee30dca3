"""Which scores a view is about: a dataset, the key it shows, a threshold, and what of those its viewer may see."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from django.contrib.auth.models import AnonymousUser
from django.db.models import QuerySet
from django.urls import reverse
from django.utils.text import capfirst

from leaderboard.accounts.models import Viewer
from leaderboard.boards.exports import Subject
from leaderboard.catalog import access
from leaderboard.catalog.models import Dataset, ScoreKey, Task
from leaderboard.catalog.rules import Rules
from leaderboard.runs.access import sealed_runs
from leaderboard.runs.models import Run
from metrics.measures import Kind
from metrics.measures.names import Metric, parse_metric
from metrics.model.conventions import ANY_GRADE, parse_threshold, show_grade
from metrics.model.levels import Levels
from metrics.model.notes import refusal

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
    means_only: bool = True  # Whether the judgments are hidden from the viewer.
    sealed: QuerySet[Run] | None = None

    @classmethod
    def of(
        cls, dataset: Dataset, threshold: str | None = None, key: ScoreKey | None = None, viewer: Viewer | None = None
    ) -> "Scope":
        """Without a viewer, it is as the public sees it."""
        viewer, pinned, key = viewer or AnonymousUser(), key is not None, key or dataset.shown_key
        assert key is not None
        value = parse_threshold(threshold) if threshold else key.rules.threshold
        means_only = not access.may_read_judgments(viewer, dataset)
        return cls(dataset, key, value, key.levels.find(value), pinned, means_only, sealed_runs(viewer, dataset))

    def require_judgments(self) -> None:
        if self.means_only:
            raise access.NotAllowedError(access.HIDDEN)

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

    @cached_property
    def rules(self) -> Rules:
        return self.key.rules.for_means_only() if self.means_only else self.key.rules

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

    def at_threshold(self, threshold: float) -> "Scope":
        return replace(self, threshold=threshold, level=self.levels.find(threshold))

    @property
    def relevance(self) -> str:
        """Follows "relevant"."""
        return self.task.threshold_words(self.threshold) if self.levels.graded else "if listed"

    @property
    def parameter(self) -> str:
        return show_grade(self.threshold)

    @property
    def query_count(self) -> int:
        self.require_judgments()
        return int(self.key.judgments.summary["queries"])

    def level_of(self, metric: Metric) -> int | None:
        """A metric that the threshold does not affect has just one."""
        return self.level if metric.is_binary else 0

    def mean(self, means: Means, metric: Metric) -> float:
        level = self.level_of(metric)
        return 0.0 if level is None else means[metric.name][level]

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
        about = "(hidden)"
        if not self.means_only:
            about = f"({source}), {self.query_count:,} {'query' if self.query_count == 1 else 'queries'}"
        return (
            f"Judgments version {judgments.version} {about}, {self.rules.preset} preset. "
            f"{self.rules.conventions.describe()} Of equal scores, {ties} ranks first."
        )

    @property
    def subject(self) -> Subject:
        task, dataset, rules, judgments = self.task, self.dataset, self.rules, self.key.judgments
        digest = {} if self.means_only else {"judgments_sha256": judgments.sha256}
        return Subject(
            title=f"{task.name}, {dataset.name}",
            file_stem=f"{task.slug}-{dataset.slug}",
            identity={"task": task.slug, "dataset": dataset.slug} | digest,
            provenance={"judgments_version": judgments.version} | rules.provenance,
            conventions=self.conventions,
            relevance=self.relevance,
        )
