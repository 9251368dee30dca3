"""The limit on how fast one user can upload: a bucket that holds an hour's allowance and refills evenly."""

import math
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from leaderboard.accounts.models import User

HOUR = timedelta(hours=1)


class TooManyUploadsError(Exception):
    def __init__(self, seconds: int) -> None:
        super().__init__(
            f"You have reached the limit of {settings.UPLOADS_PER_HOUR:,} uploads an hour. Try again in "
            f"{seconds:,} seconds."
        )
        self.seconds = seconds


@transaction.atomic
def use_allowance(user: User, uploads: int) -> None:
    row, now = User.objects.filter(id=user.id), timezone.now()
    full_at = row.select_for_update(no_key=True).values_list("allowance_full_at", flat=True).get()
    full_at = max(full_at or now, now) + HOUR * uploads / settings.UPLOADS_PER_HOUR
    if (wait := (full_at - now - HOUR).total_seconds()) > 0.01:
        raise TooManyUploadsError(math.ceil(wait))
    row.update(allowance_full_at=full_at)
