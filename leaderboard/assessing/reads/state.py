"""Which grades count, and what is left to judge. All of it is derived from the grades and the queue's items."""

import hashlib
import json
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from leaderboard.assessing.models import Assessment, Item, ModelGrade, ModelJudging, Pool
from leaderboard.boards.scores.scope import NoBoardError
from leaderboard.catalog.models import Dataset, Judgments, SourceKind
from leaderboard.common.errors import InvalidError, blaming
from leaderboard.jobs.models import Status
from rankboard.judge.prompt import Scale, default_prompt
from rankboard.judge.server import Server
from rankboard.metrics.model.conventions import show_grade
from rankboard.metrics.model.grade_words import MOST_GRADES, USUAL_LABELS, grade_scale
from rankboard.metrics.model.numbers import is_number
from rankboard.metrics.model.regrading import parse_grades

# A version that was cancelled or refused has not applied its grades.
UNAPPLIED = Q(is_applied=False) & (Q(version=None) | Q(version__status=Status.FAILED))
WITHDRAWAL = "withdrawal"  # The method in the recipe of a version that leaves out stale grades.
HELD_MINUTES = 10  # Then an item on someone's screen goes to others too.
_GIVEN = Q(grade__isnull=False)


def in_force(dataset: Dataset) -> Judgments:
    """The official version that the next will add to. The board may still be moving to it."""
    return dataset.versions.filter(status=Status.DONE).latest("version")


@dataclass(frozen=True)
class GradingScale:
    """The scale of a dataset's judgments, as a grade records it."""

    grades: Scale  # Those that are offered. A task's labels can add some that the judgments do not use.
    regrading: str  # The dataset's change of grades.
    top_grade: float  # Of the judgments in force.
    uploaded_top_grade: float  # The same before any additions, which may be undone.

    @classmethod
    def of(cls, dataset: Dataset) -> "GradingScale":
        version = in_force(dataset)
        replacing = dataset.versions.filter(status=Status.DONE, merges=False).order_by("-version")
        whole = next((one for one in replacing if one.recipe.get("method") != WITHDRAWAL), version)
        histogram = version.summary["histogram"]
        is_exact = all(low == high for low, high, _ in histogram)
        used = [low for low, _, _ in histogram] if is_exact else list(map(float, range(MOST_GRADES + 1)))
        changed_away = {float(old) for old in parse_grades(version.grades) if is_number(old) and "," not in old}
        labels = {float(grade): label for grade, label in dataset.task.grade_labels.items()}
        labels = {grade: label for grade, label in labels.items() if grade in used or grade not in changed_away}
        if not labels and whole.is_empty:
            labels = USUAL_LABELS
        with blaming("grade_labels"):
            grades = grade_scale(used, labels)
        return cls(grades, version.grades, _top_grade(version), min(_top_grade(version), _top_grade(whole)))

    @property
    def fields(self) -> dict[str, Any]:
        offered = ",".join(map(show_grade, self.grades))
        return {"offered": offered, "regrading": self.regrading, "top_grade": self.uploaded_top_grade}

    @property
    def holds(self) -> Q:
        """A filter for the grades that were given on this scale."""
        is_offered = Q(offered=self.fields["offered"]) | Q(offered="", grade__in=list(self.grades))
        return is_offered & Q(regrading=self.regrading, top_grade__lte=self.top_grade)


def _top_grade(version: Judgments) -> float:
    return max((high for _, high, _ in version.summary["histogram"]), default=0)


def prompt_of(dataset: Dataset) -> str:
    return dataset.task.judge_prompt or default_prompt(GradingScale.of(dataset).grades, dataset.task.guidelines)


def model_server() -> Server | None:
    """The one that the operator has set up."""
    if not (settings.JUDGE_URL and settings.JUDGE_MODEL):
        return None
    request = (settings.JUDGE_KEY, settings.JUDGE_EXTRA, settings.JUDGE_MAX_CHARACTERS)
    return Server(settings.JUDGE_URL, settings.JUDGE_MODEL, *request)


class JudgingState:
    """How the judging of one dataset stands. Its scale and its queue's row are read once, so it is for one moment."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset

    @cached_property
    def pool(self) -> Pool | None:
        return Pool.objects.filter(dataset=self.dataset).first()

    @cached_property
    def scale(self) -> GradingScale:
        if not self.dataset.has_board:
            raise NoBoardError
        return GradingScale.of(self.dataset)

    @cached_property
    def why_no_scale(self) -> str:
        """Says why the judgments have no scale on which to grade, or returns "" if they have one."""
        try:
            _ = self.scale
        except InvalidError as error:
            return str(error)
        return ""

    @property
    def is_outdated(self) -> bool:
        """Whether the items have yet to follow new texts or reading options. Nothing is offered or applied then."""
        return bool(self.pool and self.pool.is_outdated)

    @property
    def items(self) -> QuerySet[Item]:
        return Item.objects.filter(pool=self.pool)

    @property
    def revision(self) -> str:
        """Changes with the texts, the reading options and the scale."""
        seen = [self.pool and self.pool.material, self.why_no_scale or self.scale.fields]
        return hashlib.sha256(json.dumps(seen).encode()).hexdigest()[:24]

    def screen_id(self, item: Item) -> str:
        """Names an item with its texts and the scale, so that a grade from a stale screen is noticed."""
        shown = hashlib.sha256(json.dumps([item.as_shown, self.scale.fields]).encode()).hexdigest()
        return item.digest[:40] + shown[:24]

    def item_on_screen(self, screen_id: str) -> Item | None:
        item = self.queued.filter(digest__startswith=screen_id[:40]).first()
        return item if item and self.screen_id(item) == screen_id else None

    # Filters for grades of either kind

    def _has_item(self, **values: object) -> Q:
        return Q(Exists(self.items.filter(digest=OuterRef("digest"), **values)))

    @property
    def same_texts(self) -> Q:
        """A grade that was given without a text has an empty digest, with which every other starts."""
        digests = {f"{name}__startswith": OuterRef(name) for name in ("query_digest", "text_digest")}
        return self._has_item(is_obsolete=False, **digests)

    @cached_property
    def holds(self) -> Q:
        return Q(id=None) if self.why_no_scale else self.same_texts & self.scale.holds

    # People's grades

    @property
    def assessments(self) -> QuerySet[Assessment]:
        return Assessment.objects.filter(dataset=self.dataset)

    @property
    def _coming(self) -> QuerySet[Assessment]:
        """Returns the grades that wait, or whose version is being read."""
        return self.assessments.filter(_GIVEN, self.holds, is_applied=False)

    @property
    def _lacks_peoples_grade(self) -> Q:
        return ~self._has_item(judged_by=SourceKind.PEOPLE)

    @property
    def waiting(self) -> QuerySet[Assessment]:
        return self._coming.filter(UNAPPLIED, self._lacks_peoples_grade)

    @property
    def superseded(self) -> QuerySet[Assessment]:
        """Returns the grades that would wait, but the judgments have got another person's grade for the pair."""
        return self._coming.filter(UNAPPLIED, ~self._lacks_peoples_grade)

    @property
    def stale(self) -> QuerySet[Assessment]:
        """Returns the grades that were given on other texts or another scale, unless the pair has been graded again."""
        unapplied = self.assessments.filter(_GIVEN, UNAPPLIED, self._lacks_peoples_grade)
        return unapplied.filter(~self.holds).exclude(digest__in=self._coming.values("digest"))

    @property
    def renewable(self) -> QuerySet[Assessment]:
        """The stale ones that an organiser can declare to hold."""
        offered = [] if self.why_no_scale else list(self.scale.grades)
        return self.stale.filter(self._has_item(is_obsolete=False), grade__in=offered)

    # The queue

    @property
    def queued(self) -> QuerySet[Item]:
        return self.items.filter(place__isnull=False).order_by("place", "id")

    @property
    def open_items(self) -> QuerySet[Item]:
        """Returns the items that have no grade, and have none coming from a person or from a version that is being
        read.
        """
        filling = ModelGrade.objects.filter(judging__dataset=self.dataset, is_applied=False).exclude(UNAPPLIED)
        unjudged = self.queued.filter(judged_by="").exclude(digest__in=self._coming.values("digest"))
        return unjudged.exclude(digest__in=filling.values("digest"))

    @property
    def partly_graded(self) -> QuerySet[Item, Any]:
        """The ids of the queries that applying would leave with some of their queued results unjudged."""
        return self.open_items.filter(query__in=self.waiting.values("query")).order_by().values("query").distinct()

    def own(self, assessor_id: int) -> QuerySet[Assessment]:
        """An assessor's grades and skips that hold and are not yet in the judgments."""
        return self.assessments.filter(self.holds, assessor=assessor_id, is_applied=False)

    def open_to(self, assessor_id: int) -> QuerySet[Item]:
        items = self.open_items.exclude(digest__in=self.own(assessor_id).values("digest"))
        return items.none() if self.is_outdated else items

    def free_for(self, assessor_id: int) -> QuerySet[Item]:
        """The open items that an assessor can be given now, since nobody else has them on screen."""
        is_left = Q(taken_at__lt=timezone.now() - timedelta(minutes=HELD_MINUTES))
        return self.open_to(assessor_id).filter(Q(assessor=None) | Q(assessor=assessor_id) | is_left)

    # A model's grades

    def to_ask(self, judging: ModelJudging | None, *, is_sample: bool) -> QuerySet[Item]:
        """The items that have both texts, and no grade from this model that holds."""
        sample = self.items.filter(known_grade__isnull=False).order_by("id")
        items = (sample if is_sample else self.open_items).exclude(text="").exclude(query_text="")
        if not judging:
            return items
        return items.exclude(digest__in=judging.grades.filter(_GIVEN, self.holds, is_applied=False).values("digest"))

    def fillers(self, judging: ModelJudging) -> QuerySet[ModelGrade]:
        """Its grades that can fill a gap. A person's grade comes first."""
        grades = judging.grades.filter(_GIVEN, UNAPPLIED, self.holds, self._has_item(judged_by=""))
        return grades.exclude(digest__in=self._coming.values("digest"))

    def stale_of(self, judging: ModelJudging) -> QuerySet[ModelGrade]:
        """Its grades that were given on other texts or another scale, for pairs that are still without one."""
        again = judging.grades.filter(_GIVEN, self.holds).values("digest")
        return judging.grades.filter(_GIVEN, UNAPPLIED, ~self.holds, self._has_item(judged_by="")).exclude(
            digest__in=again
        )
