import hashlib
import json

from django.db import models
from django.utils import timezone

from leaderboard.accounts.models import User
from leaderboard.catalog.models import Dataset, Judgments
from leaderboard.jobs.models import Job


def pair_digest(query: str, doc: str) -> str:
    return hashlib.sha256(json.dumps([query, doc]).encode()).hexdigest()


class Pair(models.Model):
    query = models.TextField()
    doc = models.TextField()
    digest = models.CharField(max_length=64)  # Of the two ids, which can be too long for an index.

    class Meta:
        abstract = True

    @property
    def pair_fields(self) -> dict[str, str]:
        return {"query": self.query, "doc": self.doc, "digest": self.digest}


class Pool(Job):
    """A dataset's queue of results to judge. Finding them and their texts is the job."""

    dataset = models.OneToOneField(Dataset, models.CASCADE, related_name="+")
    depth = models.PositiveSmallIntegerField()
    runs = models.JSONField(default=list, blank=True)  # Their ids. Empty for each system's run on the board.
    with_text_only = models.BooleanField(default=False)
    unjudged = models.PositiveIntegerField(default=0)  # How many were found, which may be more than it holds.

    def __str__(self) -> str:
        return f"Judging queue of {self.dataset}"


class Item(Pair):
    """Their ids are in the order of the queue."""

    pool = models.ForeignKey(Pool, models.CASCADE, related_name="items")
    query_text = models.TextField(blank=True)
    text = models.TextField(blank=True)
    known_grade = models.FloatField(
        null=True, blank=True
    )  # Set in the sample of judged pairs, on which a model is tried.
    assessor = models.ForeignKey(
        User, models.SET_NULL, null=True, blank=True, related_name="+"
    )  # Who has it on screen.
    taken_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["pool", "digest"], name="one_item_per_pair")]

    def __str__(self) -> str:
        return f"Item {self.id}"


class Assessment(Pair):
    """One person's grade. It outlives the queue."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="assessments")
    assessor = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    grade = models.FloatField(null=True, blank=True)  # None if they skipped it.
    given_at = models.DateTimeField(default=timezone.now)
    version = models.ForeignKey(Judgments, models.SET_NULL, null=True, blank=True, related_name="+")  # Once applied.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dataset", "digest", "assessor"], name="one_grade_per_assessor")]

    def __str__(self) -> str:
        return f"Assessment {self.id}"


class ModelJudging(Job):
    """One model under one prompt, on a dataset's gaps or on its sample. Asking for the missing grades is the job."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="model_judgings")
    is_sample = models.BooleanField()
    model = models.CharField(max_length=200)
    prompt = models.TextField()
    scale = models.JSONField()  # The grades.

    def __str__(self) -> str:
        return f"Judging of {self.dataset} by {self.model}"


class ModelGrade(Pair):
    judging = models.ForeignKey(ModelJudging, models.CASCADE, related_name="grades")
    grade = models.FloatField(null=True, blank=True)
    why_not = models.TextField(blank=True)
    known_grade = models.FloatField(null=True, blank=True)
    version = models.ForeignKey(Judgments, models.SET_NULL, null=True, blank=True, related_name="+")  # Once applied.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["judging", "digest"], name="one_grade_per_judging")]

    def __str__(self) -> str:
        return f"Model grade {self.id}"
