"""The queue as people see it, and what they can do to it."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone

from leaderboard.jobs.attempts import failure
from leaderboard.jobs.models import PENDING, Job, Status, Worker
from leaderboard.jobs.registry import KINDS
from metrics.model.notes import note


def place_in_queue(job: Job) -> int | None:
    """1 for the next to be taken."""
    if job.status != Status.QUEUED:
        return None
    ahead = Q(priority__lt=job.priority) | Q(priority=job.priority, created_at__lt=job.created_at)
    return 1 + sum(kind.rows.filter(ahead, status=Status.QUEUED).count() for kind in KINDS)


def cancel(jobs: QuerySet[Any]) -> None:
    """A worker that has one of them in hand finds its lease gone, and writes nothing."""
    jobs.filter(status__in=PENDING).update(**failure([note("cancelled")]))


def live_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(seen_at__gt=timezone.now() - timedelta(seconds=settings.JOB_LEASE_SECONDS))
