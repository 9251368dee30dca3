"""Deletes uploads that failed long ago, and that nobody has mended."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db import connection, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from leaderboard.accounts.access.messages import FOR_THE_DATASET
from leaderboard.accounts.models import SYSTEM
from leaderboard.catalog.models import NewTexts, RaterFile
from leaderboard.catalog.shared.locks import lock_dataset
from leaderboard.common import audit
from leaderboard.jobs.models import Status
from leaderboard.runs.models import Run, Scoring, Submission

# Nothing may be wrong with these files: the site failed, or the dataset's owner has yet to answer a question.
KEPT_FAILURES = ("failure", *FOR_THE_DATASET)
_AT_ONCE = 500
FIRST_WITH_EXPIRY = ("runs", "0016_reported_scores")


def _expired_runs(before: datetime) -> QuerySet[Run]:
    """A run expires only if every scoring that it has had was refused, so one that was ever on a board stays."""
    scorings = Scoring.objects.filter(run=OuterRef("id"))
    refused = Scoring.objects.filter(status=Status.FAILED, ended_at__lt=before).exclude(
        errors__0__code__in=KEPT_FAILURES
    )
    others = scorings.exclude(id__in=refused.values("id"))
    return Run.objects.filter(id__in=refused.values("run"), disqualified="").exclude(Exists(others))


def delete_failed_uploads() -> None:
    before = timezone.now() - timedelta(days=settings.FAILED_UPLOAD_DAYS)
    # Earlier releases kept them for good, so their time starts with the upgrade.
    upgrade = MigrationRecorder(connection).applied_migrations().get(FIRST_WITH_EXPIRY)
    if upgrade and upgrade.applied > before:
        return
    for run in _expired_runs(before).select_related("dataset__task", "system")[:_AT_ONCE]:
        with transaction.atomic():
            lock_dataset(run.dataset_id)
            if _expired_runs(before).filter(id=run.id).delete()[0]:
                audit.record(SYSTEM, run.task, f"Deleted {run.describe()}, which had failed long ago.")
    for model in (Submission, RaterFile, NewTexts):
        model.objects.filter(status=Status.FAILED, ended_at__lt=before).delete()
