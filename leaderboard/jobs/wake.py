"""Tells the workers that there is something to do."""

import logging
import threading

from django.conf import settings
from django.db import transaction

from leaderboard.celery import app

TASK_NAME = "rankboard.work"
PATIENCE_SECONDS = 0.5
# Publishing to a frozen Redis would otherwise block for good.
_REDIS_OPTIONS = {"socket_timeout": 2, "socket_connect_timeout": 2, "max_retries": 0}

logger = logging.getLogger(__name__)


def wake() -> None:
    """Never waits long and never fails: the rows stay queued, and the sweep finds them."""
    publisher = threading.Thread(target=_publish, name="wake", daemon=True)
    publisher.start()
    publisher.join(PATIENCE_SECONDS)


def _publish() -> None:
    try:
        with app.connection_for_write(transport_options=_REDIS_OPTIONS if settings.REDIS_URL else None) as connection:
            app.send_task(TASK_NAME, connection=connection, retry=False, ignore_result=True)
    except Exception as error:
        logger.warning("Could not wake a worker (%s). Jobs stay queued.", error)


def wake_on_commit() -> None:
    transaction.on_commit(wake)
