"""Tells the workers that there is something to do."""

import logging

from django.conf import settings
from django.db import transaction

from leaderboard.celery import app

TASK_NAME = "rankboard.work"
# A frozen Redis would otherwise hold an upload for good.
_REDIS_OPTIONS = {"socket_timeout": 1, "socket_connect_timeout": 1, "max_retries": 0}

logger = logging.getLogger(__name__)


def wake() -> None:
    """A failure here loses nothing: the rows stay queued, and the sweep finds them."""
    try:
        with app.connection_for_write(transport_options=_REDIS_OPTIONS if settings.REDIS_URL else None) as connection:
            app.send_task(TASK_NAME, connection=connection, retry=False, ignore_result=True)
    except Exception as error:
        logger.warning("Could not wake a worker (%s). Jobs stay queued.", error)


def wake_on_commit() -> None:
    transaction.on_commit(wake)
