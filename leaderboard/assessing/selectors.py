"""What is left to judge, and on which scale."""

from typing import TypeVar

from django.conf import settings
from django.db.models import Q, QuerySet

from leaderboard.assessing.models import Assessment, Item, ModelGrade, ModelJudging
from leaderboard.catalog.models import Dataset
from leaderboard.catalog.selectors import current_judgments
from leaderboard.common.errors import blaming
from leaderboard.jobs.models import Status
from leaderboard.model_judge.prompt import Scale, default_prompt
from leaderboard.model_judge.server import Server
from metrics.model.grade_scale import MOST_GRADES, grade_scale

Grade = TypeVar("Grade", Assessment, ModelGrade)


def scale_of(dataset: Dataset) -> Scale:
    histogram, labels = current_judgments(dataset).summary["histogram"], dataset.task.grade_labels
    is_exact = all(low == high for low, high, _ in histogram)
    used = [low for low, _, _ in histogram] if is_exact else list(map(float, range(MOST_GRADES + 1)))
    with blaming("grade_labels"):
        return grade_scale(used, {float(grade): label for grade, label in labels.items()})


def prompt_of(dataset: Dataset) -> str:
    return dataset.task.judge_prompt or default_prompt(scale_of(dataset), dataset.task.guidelines)


def model_server() -> Server | None:
    """The one that the operator has set up."""
    is_set = settings.JUDGE_URL and settings.JUDGE_MODEL
    return Server(settings.JUDGE_URL, settings.JUDGE_MODEL, settings.JUDGE_KEY) if is_set else None


def gaps(dataset_id: int) -> QuerySet[Item]:
    return Item.objects.filter(pool__dataset=dataset_id, known_grade=None).order_by("id")


def given_grades(dataset_id: int) -> QuerySet[Assessment]:
    return Assessment.objects.filter(dataset=dataset_id, grade__isnull=False)


def open_gaps(dataset_id: int) -> QuerySet[Item]:
    """Those that no person has graded, and that no model's grade has filled."""
    filled = ModelGrade.objects.filter(judging__dataset=dataset_id, version__isnull=False)
    filled = filled.exclude(version__status=Status.FAILED)
    ungraded = gaps(dataset_id).exclude(digest__in=given_grades(dataset_id).values("digest"))
    return ungraded.exclude(digest__in=filled.values("digest"))


def unapplied(grades: QuerySet[Grade]) -> QuerySet[Grade]:
    """A version that was cancelled or refused has not applied them."""
    return grades.filter(Q(version=None) | Q(version__status=Status.FAILED))


def to_ask(dataset_id: int, judging: ModelJudging | None, *, is_sample: bool) -> QuerySet[Item]:
    """The items that have a text, and no grade from this model yet."""
    sample = Item.objects.filter(pool__dataset=dataset_id, known_grade__isnull=False).order_by("id")
    items = (sample if is_sample else open_gaps(dataset_id)).exclude(text="")
    items = items.exclude(query_text="", query__regex=r"^[^ ]*[0-9][^ ]*$")  # Any other id may be the query's text.
    return items.exclude(digest__in=judging.grades.exclude(grade=None).values("digest")) if judging else items


def fillers(judging: ModelJudging) -> QuerySet[ModelGrade]:
    """Its grades that can still fill a gap. A person's grade comes first."""
    by_people = given_grades(judging.dataset_id).values("digest")
    return unapplied(judging.grades.exclude(grade=None).exclude(digest__in=by_people))
