"""Finds the work that a lost message, a dead worker or a crash left behind."""

import logging

from django.utils import timezone

from leaderboard.jobs.attempts import MAX_ATTEMPTS, failed_fields, gave_up, is_anything_due
from leaderboard.jobs.models import PENDING
from leaderboard.jobs.new_files import remove_loose_files
from leaderboard.jobs.registry import KINDS, SWEEP_STEPS
from leaderboard.jobs.scratch import clear_stale_scratch
from leaderboard.jobs.wake import wake

logger = logging.getLogger(__name__)


def sweep() -> None:
    cause = "the worker stopped each time, most likely for lack of memory or time"
    for kind in KINDS:
        abandoned = kind.rows.filter(status__in=PENDING, due_at__lte=timezone.now(), attempts__gte=MAX_ATTEMPTS)
        for job in abandoned:
            if abandoned.filter(id=job.id).update(**failed_fields([gave_up(cause)])):
                logger.error("%s: failed, since %s", job, cause)
    if is_anything_due():
        wake()
    for step in (*SWEEP_STEPS, remove_loose_files, clear_stale_scratch):
        step()
