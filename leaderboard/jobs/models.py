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
    due_at = models.DateTimeField(
        default=timezone.now
    )  # When a worker may take it: for a running job, the lease's end.
    created_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True, blank=True)
    notes = models.JSONField(default=list, blank=True)
    errors = models.JSONField(default=list, blank=True)

    class Meta:
        abstract = True
        indexes = [models.Index(fields=["status", "priority", "id"], name="%(class)s_queue")]
