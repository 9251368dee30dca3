from django.db import models
from django.utils import timezone


class Status(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


PENDING = (Status.QUEUED, Status.RUNNING)
ENDED = (Status.DONE, Status.FAILED)


class Priority(models.IntegerChoices):
    UPLOAD = 0, "Someone is waiting"
    BACKGROUND = 1, "Re-scoring"


class Job(models.Model):
    """A row that is its own job, so that no broker can lose it. Notes and errors are stored as codes with data."""

    status = models.CharField(max_length=8, choices=Status, default=Status.QUEUED)
    priority = models.PositiveSmallIntegerField(choices=Priority, default=Priority.UPLOAD)
    attempts = models.PositiveSmallIntegerField(default=0)
    lease = models.UUIDField(null=True, blank=True)  # Names the attempt that may write the result.
    # When a worker may take it: for a running job, the lease's end.
    due_at = models.DateTimeField(default=timezone.now)
    created_at = models.DateTimeField(default=timezone.now)
    held_up_since = models.DateTimeField(null=True, blank=True)  # When an outage first stopped it.
    ended_at = models.DateTimeField(null=True, blank=True)
    notes = models.JSONField(default=list, blank=True)
    errors = models.JSONField(default=list, blank=True)

    class Meta:
        abstract = True
        indexes = [models.Index(fields=["status", "priority", "id"], name="%(class)s_queue")]


class Rebuild(Job):
    """A derived file that a request found to be lost. The row goes once the file is made again."""

    name = models.CharField(max_length=100, unique=True)

    def __str__(self) -> str:
        return f"Rebuilding {self.name}"


class LooseFile(models.Model):
    """A stored file that no row refers to: not yet, or no longer."""

    name = models.CharField(max_length=100)
    batch = models.UUIDField(db_index=True)
    lease = models.UUIDField(null=True, blank=True)  # Of the attempt that wrote it.
    due_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name


class Worker(models.Model):
    name = models.CharField(max_length=300, unique=True)
    processes = models.PositiveSmallIntegerField()
    started_at = models.DateTimeField(default=timezone.now)
    seen_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name
