"""Which scores a read is about. A function that needs more than means says so by taking an `OpenScope`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

from django.utils.text import capfirst

from leaderboard.accounts.access import policy
from leaderboard.accounts.models import Viewer
from leaderboard.boards.choices import DEFAULT_CHOICES, BoardChoices
from leaderboard.catalog.models import OFFICIAL, Dataset, Judge, JudgeOrDataset, ScoreKey, Task
from leaderboard.catalog.models.score_settings import ScoreSettings
from leaderboard.catalog.reads.find import get_judge, other_judges
from leaderboard.catalog.reads.segments import visible_segments
from leaderboard.catalog.reads.stored import judgment_arrays, official_of
from leaderboard.catalog.shared import keys
from leaderboard.catalog.shared.editable import require_judgments
from leaderboard.common.errors import ConflictError, InvalidError, NotAllowedError, blaming
from leaderboard.common.wording import listing
from leaderboard.runs.models import Backfill
from rankboard.metrics.analysis.coverage import COVERAGE
from rankboard.metrics.measures import Kind
from rankboard.metrics.measures.names import Metric, parse_metric
from rankboard.metrics.model.arrays import Floats
from rankboard.metrics.model.conventions import ANY_GRADE, show_grade
from rankboard.metrics.model.judgments import JudgmentArrays
from rankboard.metrics.model.levels import Levels
from rankboard.metrics.model.notes import excerpt, refusal
from rankboard.metrics.model.segments import Segment, Segments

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
    def name_parts(self) -> tuple[str, str]:
        """The grade, and its label in brackets if it has one."""
        grade, bracket, label = self.name.partition(" (")
        return grade, bracket + label

    @property
    def heading(self) -> str:
        return str(capfirst(self.words.removeprefix("at ")))

    @property
    def sign(self) -> str:
        return "> 0" if self.value <= ANY_GRADE else f"≥ {self.parameter}"


class NoBoardError(ConflictError):
    code = "not_ready"

    def __init__(self, judge: Judge | None = None) -> None:
        if judge:
            super().__init__(f"The runs have not been scored under the judge {judge.name} yet.")
        else:
            super().__init__("This dataset has not been read yet, so it has no scores.")


class NoSegmentError(InvalidError):
    """It reads the same for a segment that is kept from the viewer as for one that does not exist."""

    def __init__(self, scope: "Scope", name: str) -> None:
        board = scope.dataset.name if scope.is_current else f"Version {scope.key.name} of {scope.dataset.name}"
        others = listing((f'"{excerpt(segment.name)}"' for segment in scope.segments), 20) or "none"
        open_to_you = "" if isinstance(scope, OpenScope) else " that is open to you"
        super().__init__(f'{board} has no segment "{excerpt(name)}"{open_to_you}. It has {others}.', field="segment")


@dataclass(frozen=True)
class Scope:
    """A board under some choices, for a viewer who may see only its means. Others get an `OpenScope`."""

    viewer: Viewer
    dataset: Dataset
    choices: BoardChoices
    key: ScoreKey
    threshold: float
    level: int | None  # None above the top grade, where nothing is relevant.
    includes_sealed: bool = False  # Only for making a final board.
    segment: Segment | None = None  # The one that the choices name.
    judge: Judge | None = None  # None for the official one.
    lists_unscored: bool = False  # Whether runs are loaded even while nothing is judged, so that they have no scores.

    @staticmethod
    def of(
        viewer: Viewer, dataset: Dataset, choices: BoardChoices = DEFAULT_CHOICES, key: ScoreKey | None = None
    ) -> "Scope":
        """A `key` that is already loaded takes the place of the choices' judge and version."""
        name = choices.judge if not key else key.judgments.judge.name if key.judgments.judge else None
        judge = get_judge(viewer, dataset, name)
        choices = replace(choices, judge=judge.name if judge else None)
        if not (current := keys.current(judge or dataset)):
            require_judgments(dataset)
            raise NoBoardError(judge)
        if key := key or (keys.named(judge or dataset, choices.version) if choices.version else None):
            choices = replace(choices, version=key.name)
        key = key or current
        threshold = choices.threshold or key.score_settings.threshold
        with blaming("threshold"):
            level = key.levels.find(threshold)
        kind = OpenScope if policy.read_judgments(viewer, dataset) else Scope
        scope = kind(viewer, dataset, choices, key, threshold, level, judge=judge)
        key.judgments.dataset = dataset
        # Set beside the plain score, a judged-only one would tell which documents are judged.
        if choices.judged_only and not scope.opened().has_judged_only:
            raise ConflictError("This board's judged-only scores are not worked out yet. Try again in a minute.")
        if choices.segment:
            if not (segment := next((each for each in scope.segments if each.name == choices.segment), None)):
                raise NoSegmentError(scope, choices.segment)
            return scope.in_segment(segment)
        return scope

    def opened(self) -> "OpenScope":
        """This very scope, for a read of anything finer than a mean. It refuses a viewer who may see only means."""
        if not isinstance(self, OpenScope):
            raise NotAllowedError(policy.HIDDEN)
        return self

    @property
    def has_scores(self) -> bool:
        return not self.key.judgments.is_empty

    def with_unscored_runs(self) -> Self:
        """For a read that is about the runs' results, and shows no mean."""
        return replace(self, lists_unscored=True)

    @cached_property
    def settings(self) -> ScoreSettings:
        return self.key.score_settings.for_means_only()

    @property
    def shown_metrics(self) -> frozenset[str] | None:
        """The names of the stored means that the viewer may see. None is all of them."""
        return frozenset(metric.name for metric in self.settings.stored_metrics if metric != COVERAGE)

    @property
    def shows_coverage(self) -> bool:
        """Whether a run's judged share is shown. It says nothing where only relevant documents are judged."""
        return False

    @property
    def judge_or_dataset(self) -> JudgeOrDataset:
        return self.judge or self.dataset

    @property
    def judge_name(self) -> str:
        return self.judge.name if self.judge else OFFICIAL

    @cached_property
    def judges(self) -> dict[str, ScoreKey]:
        """Maps each visible judge to its key, now or at the chosen moment. The official one is first."""
        others = {judge.name: judge for judge in other_judges(self.viewer, self.dataset)}
        by_name: dict[str, JudgeOrDataset] = {OFFICIAL: self.dataset, **others}
        found = {name: keys.current(judge_or_dataset) for name, judge_or_dataset in by_name.items()}
        if (at := self.choices.at) and others:
            found = {
                name: keys.history(judge_or_dataset).filter(shown_at__lte=at).last()
                for name, judge_or_dataset in by_name.items()
            }
        return {name: key for name, key in (found | {self.judge_name: self.key}).items() if key}

    @cached_property
    def _segments(self) -> Segments:
        return visible_segments(self.viewer, self.dataset, self.key)

    @property
    def segments(self) -> list[Segment]:
        """Lists all the segments that the viewer may see, whichever is chosen."""
        return self._segments.all

    def in_segment(self, segment: Segment | None) -> Self:
        """Returns this scope with another segment chosen.

        None is all queries. An entry keeps the means that it was loaded with.
        """
        return replace(self, segment=segment, choices=replace(self.choices, segment=segment.name if segment else None))

    @property
    def weights(self) -> Floats | None:
        """Returns a weight for every judged query, in the segment or not.

        None where there are none, or they are hidden.
        """
        return self._segments.weights

    @property
    def segments_version(self) -> int:
        """Returns the number that a permanent link keeps.

        It is 0 where nothing that the viewer sees can depend on the queries file.
        """
        return official_of(self.key.judgments).segments_version if self.segments or self.weights is not None else 0

    def judged_only_words(self, metric: Metric) -> str:
        return ", judged only" if self.choices.judged_only and metric.measure.kind is not Kind.COVERAGE else ""

    @property
    def is_current(self) -> bool:
        return self.key == keys.current(self.judge_or_dataset)

    @property
    def is_live(self) -> bool:
        """Whether new runs appear on it."""
        return self.is_current and not self.choices.at

    def url(self, page: str, **parameters: object) -> str:
        return self.choices.url(self.dataset, page, **parameters)

    @property
    def task(self) -> Task:
        return self.dataset.task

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

    def at(self, level: Level) -> Self:
        return replace(self, threshold=level.value, level=level.position)

    def at_threshold(self, threshold: float) -> Self:
        return replace(self, threshold=threshold, level=self.levels.find(threshold))

    @property
    def relevance(self) -> str:
        """The words that follow "relevant"."""
        return self.task.threshold_words(self.threshold) if self.levels.graded else "if listed"

    def level_of(self, metric: Metric) -> int | None:
        """A metric that the threshold does not affect is stored at level 0 only."""
        return self.level if metric.follows_threshold else 0

    def has_relevant(self, metric: Metric) -> bool:
        """Whether any document reaches the threshold of this metric, if it has one."""
        if metric.measure.kind is not Kind.BINARY or not self.levels.graded:
            return True
        return (metric.rel or self.threshold) <= self.levels.top_grade

    def mean(self, means: Means, metric: Metric) -> float:
        level = self.level_of(metric)
        return 0.0 if level is None else means[metric.name][level]

    def scores(self, means: Means) -> dict[str, float]:
        return {metric.name: self.mean(means, metric) for metric in self.settings.metrics}

    def metric(self, name: str | None, among: Sequence[Metric] = (), parameter: str = "metric") -> Metric:
        """The named metric, or else the first. `among` defaults to the task's metrics."""
        among = among or self.settings.metrics
        with blaming(parameter):
            metric = parse_metric(name) if name else among[0]
            if metric not in among:
                names = [each.name for each in among]
                raise refusal("bad_choice", what="metric for this board:", value=name, choices=names)
        return metric

    def group(self, metric: Metric) -> str:
        """The heading that tells graded columns from binary ones."""
        kind = metric.measure.kind
        heading = f"Binary: relevant {self.relevance}" if metric.follows_threshold else kind.value.capitalize()
        return ("Binary, with its own threshold" if metric.rel else heading) + self.judged_only_words(metric)

    @property
    def grouped_metrics(self) -> list[Metric]:
        """The task's metrics with those of a kind together, the primary one's kind first."""
        groups = list(map(self.group, self.settings.metrics))
        return sorted(self.settings.metrics, key=lambda metric: groups.index(self.group(metric)))


@dataclass(frozen=True)
class OpenScope(Scope):
    """The scope of a viewer who may read the judgments. Only this leads to their arrays and to per-query scores."""

    @cached_property
    def settings(self) -> ScoreSettings:
        return self.key.score_settings

    @property
    def shown_metrics(self) -> None:
        return None

    @property
    def shows_coverage(self) -> bool:
        return bool(self.key.judgments.summary["has_non_relevant"])

    @property
    def judgments(self) -> JudgmentArrays:
        return judgment_arrays(self.key.judgments)

    @property
    def query_count(self) -> int:
        """The number in the segment, if one is chosen."""
        return len(self.segment.queries) if self.segment else int(self.key.judgments.summary["queries"])

    @property
    def judged_count(self) -> int:
        """The number of those queries that have been judged so far."""
        return self.query_count if self.segment else self.key.judgments.summary.get("judged_queries", self.query_count)

    @property
    def has_judged_only(self) -> bool:
        return not Backfill.objects.filter(key=self.key).exists()

    @property
    def offers_judged_only(self) -> bool:
        """Where only relevant documents were judged, it would make every ranking perfect."""
        return self.shows_coverage or bool(self.choices.judged_only)

    @property
    def has_cuts(self) -> bool:
        """Whether there are scores for runs cut at a depth."""
        return not self.choices.judged_only

    def under(self, judge: str) -> "OpenScope":
        """The same board under another of `judges`, at the same threshold."""
        if judge == self.judge_name:
            return self
        key, choices = self.judges[judge], replace(self.choices, version=None, judge=judge, threshold=self.threshold)
        return Scope.of(self.viewer, self.dataset, choices, key if choices.at else None).opened()
