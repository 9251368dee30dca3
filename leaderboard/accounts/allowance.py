"""The limit on how fast one user can upload: a bucket that holds an hour's allowance and refills evenly."""

import math
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from leaderboard.accounts.models import User
from leaderboard.common.errors import TooManyUploadsError
from leaderboard.common.idempotency import is_repeat

HOUR = timedelta(hours=1)


def use_allowance(user: User, request_id: str = "", uploads: int = 1) -> None:
    """A repeat of an upload that has already arrived uses nothing."""
    if is_repeat(user, request_id):
        return
    with transaction.atomic():
        row, now = User.objects.filter(id=user.id), timezone.now()
        full_at = row.select_for_update(no_key=True).values_list("allowance_full_at", flat=True).get()
        full_at = max(full_at or now, now) + HOUR * uploads / settings.UPLOADS_PER_HOUR
        if (wait := (full_at - now - HOUR).total_seconds()) > 0.01:
            seconds, limit = math.ceil(wait), settings.UPLOADS_PER_HOUR
            message = f"You have reached the limit of {limit:,} uploads an hour. Try again in {seconds:,} seconds."
            raise TooManyUploadsError(message, seconds)
        row.update(allowance_full_at=full_at)
