from functools import cached_property
from typing import TYPE_CHECKING

from django.core.validators import RegexValidator
from django.db import models
from django.urls import reverse

from leaderboard.accounts.models import Team, User
from leaderboard.catalog.rules import Rules
from leaderboard.files import Upload
from leaderboard.jobs.models import Job
from metrics.conventions import ANY_GRADE, choose_conventions, show_grade
from metrics.levels import Levels
from metrics.names import DEFAULT_METRICS

if TYPE_CHECKING:
    from leaderboard.catalog.models.campaigns import Phase

SLUG_LENGTH = 60
validate_slug = RegexValidator(r"\A[A-Za-z0-9]", "Start with a letter or a digit.")


def default_metrics() -> list[str]:
    return list(DEFAULT_METRICS)


class Visibility(models.TextChoices):
    PUBLIC = "public", "Public: anyone can read it"
    SIGNED_IN = "signed-in", "Signed-in users"
    PRIVATE = "private", "Private: its organisers, participants and viewers"


class Uploaders(models.TextChoices):
    ANYONE = "anyone", "Any signed-in user who can see the task"
    ORGANISERS = "organisers", "Only its organisers"


class Role(models.TextChoices):
    ORGANISER = "organiser"
    PARTICIPANT = "participant"
    VIEWER = "viewer"


class Task(models.Model):
    slug = models.SlugField(max_length=SLUG_LENGTH, unique=True, validators=[validate_slug])
    name = models.CharField(max_length=200)
    description = models.TextField(blank=True, max_length=20_000)
    grade_labels = models.JSONField(default=dict, blank=True)  # {"3": "essential"}
    binary_relevance_threshold = models.FloatField(default=ANY_GRADE)
    extra_thresholds = models.JSONField(default=list, blank=True)
    metrics = models.JSONField(default=default_metrics)  # The first is the primary one.
    preset = models.CharField(max_length=20, default="default")
    gain = models.CharField(max_length=20, blank=True)  # Blank follows the preset, here and below.
    no_positive = models.CharField(max_length=20, blank=True)
    duplicates = models.CharField(max_length=20, default="resolve")
    visibility = models.CharField(max_length=20, choices=Visibility, default=Visibility.PUBLIC)
    dataset_uploaders = models.CharField(max_length=20, choices=Uploaders, default=Uploaders.ANYONE)
    hidden_judgments = models.BooleanField(default=False)
    invitation_only = models.BooleanField(default=False)
    rules_page = models.TextField(blank=True, max_length=100_000)  # Markdown.
    teams = models.ManyToManyField(Team, blank=True, related_name="tasks")  # A user is in at most one of them.
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name", "id"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return self.url("task")

    def url(self, page: str) -> str:
        return reverse(page, args=[self.slug])

    @cached_property
    def schedule(self) -> "list[Phase]":
        return list(self.phases.prefetch_related("datasets"))

    @property
    def is_campaign(self) -> bool:
        """Whether its users compete, so that datasets and baselines are the organisers' alone."""
        return self.hidden_judgments or self.invitation_only or bool(self.schedule)

    @property
    def rules(self) -> Rules:
        conventions = choose_conventions(self.preset, self.gain, self.no_positive)
        return Rules(
            metric_names=self.metrics,
            threshold=self.binary_relevance_threshold,
            extra_thresholds=self.extra_thresholds,
            preset=self.preset,
            gain=conventions.gain,
            no_positive=conventions.no_positive,
            duplicates=self.duplicates,
        )

    @property
    def labelled_grades(self) -> list[tuple[str, str]]:
        return sorted(self.grade_labels.items(), key=lambda item: -float(item[0]))

    def grade_name(self, grade: float) -> str:
        label = self.grade_labels.get(show_grade(grade))
        return f"{show_grade(grade)} ({label})" if label else show_grade(grade)

    def threshold_words(self, threshold: float) -> str:
        """Follows "relevant"."""
        return "at any grade above 0" if threshold <= ANY_GRADE else f"from grade {self.grade_name(threshold)}"


class Membership(models.Model):
    task = models.ForeignKey(Task, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=20, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["task", "user"], name="one_role_per_task")]

    def __str__(self) -> str:
        return f"{self.user}: {self.role} of {self.task}"


class Benchmark(models.Model):
    slug = models.SlugField(max_length=SLUG_LENGTH, unique=True, validators=[validate_slug])
    name = models.CharField(max_length=200)
    description = models.TextField(blank=True, max_length=20_000)
    tasks = models.ManyToManyField(Task, related_name="benchmarks")

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("benchmark", args=[self.slug])


class Dataset(models.Model):
    task = models.ForeignKey(Task, models.CASCADE, related_name="datasets")
    slug = models.SlugField(max_length=SLUG_LENGTH, validators=[validate_slug])
    name = models.CharField(max_length=200)
    description = models.TextField(blank=True, max_length=20_000)
    owner = models.ForeignKey(User, models.PROTECT, related_name="datasets")
    counts = models.BooleanField(default=True)  # Towards its task's overall board.
    groups = models.JSONField(default=list, blank=True)  # Names, each of which has a mean on that board.
    revealed = models.BooleanField(default=False)  # Its judgments are open although its task hides them.
    # The board shows one key's scores, and moves to the target when every run has been scored under it.
    shown_key = models.ForeignKey("ScoreKey", models.SET_NULL, null=True, blank=True, related_name="+")
    target_key = models.ForeignKey("ScoreKey", models.SET_NULL, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name", "id"]
        constraints = [models.UniqueConstraint(fields=["task", "slug"], name="one_slug_per_task")]

    def __str__(self) -> str:
        return f"{self.task.slug}/{self.slug}"

    def get_absolute_url(self) -> str:
        return self.url("board")

    def url(self, page: str) -> str:
        return reverse(page, args=[self.task.slug, self.slug])

    @property
    def is_hidden(self) -> bool:
        return self.task.hidden_judgments and not self.revealed

    @property
    def phases(self) -> "list[Phase]":
        return [phase for phase in self.task.schedule if phase.covers(self)]


class Judgments(Job, Upload):
    """One immutable version of a dataset's judgments. Reading it is the job."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="versions")
    version = models.PositiveIntegerField()
    merges = models.BooleanField(default=False)  # Whether its file adds to the version before, or replaces it.
    comment = models.CharField(max_length=500, blank=True)
    uploader = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    arrays = models.FileField(blank=True)
    query_texts = models.FileField(blank=True)
    document_texts = models.FileField(blank=True)  # Those that came in the same file or archive.
    public_queries = models.FileField(blank=True)  # See handouts.py, for this and the next.
    public_documents = models.FileField(blank=True)
    reading = models.JSONField(default=dict, blank=True)
    summary = models.JSONField(default=dict, blank=True)  # Counts and the grade histogram.

    class Meta(Job.Meta):
        verbose_name_plural = "judgments"
        constraints = [models.UniqueConstraint(fields=["dataset", "version"], name="one_row_per_version")]

    def __str__(self) -> str:
        return f"Judgments of {self.dataset}, version {self.version}"


class Texts(Upload):
    class Kind(models.TextChoices):
        QUERIES = "queries"
        DOCUMENTS = "documents"

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="texts")
    kind = models.CharField(max_length=20, choices=Kind)
    excerpts = models.FileField(blank=True)  # For documents: as much of each as a page shows.
    is_plain = models.BooleanField(default=False)  # Whether it was found to hold nothing that could be a label.

    class Meta:
        verbose_name_plural = "texts"
        constraints = [models.UniqueConstraint(fields=["dataset", "kind"], name="one_file_per_kind")]

    def __str__(self) -> str:
        return f"The {self.kind} of {self.dataset}"


class ScoreKey(Job):
    """All that a score depends on besides the run. Its job is to work out the levels and queue every run under it."""

    judgments = models.ForeignKey(Judgments, models.CASCADE, related_name="keys")
    settings = models.JSONField()
    engine_version = models.PositiveSmallIntegerField()
    level_data = models.JSONField(default=dict, blank=True)
    level_counts = models.JSONField(default=list, blank=True)  # Per level: positives, and queries with none.
    shown_at = models.DateTimeField(null=True, blank=True)
    revision = models.PositiveIntegerField(default=0)  # Counts the keys of one version as they come to be shown.

    def __str__(self) -> str:
        return f"Score key {self.id} of {self.judgments.dataset}"

    @property
    def name(self) -> str:
        return f"{self.judgments.version}.{self.revision}"

    @cached_property
    def rules(self) -> Rules:
        return Rules(**self.settings)

    @cached_property
    def levels(self) -> Levels:
        return Levels(**self.level_data | {"values": tuple(self.level_data["values"])})


class Receipt(models.Model):
    """What an upload with an Idempotency-Key made. The key and the request are kept as hashes."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    key = models.CharField(max_length=64)
    request = models.CharField(max_length=64)
    result_id = models.PositiveBigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "key"], name="one_receipt_per_key")]

    def __str__(self) -> str:
        return f"Receipt {self.id}"
