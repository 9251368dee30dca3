import logging
import uuid
from collections.abc import Callable

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection

from leaderboard.jobs.queue import live_workers

logger = logging.getLogger(__name__)


def _database_answers() -> bool:
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    return True


def _storage_takes_a_file() -> bool:
    name = f"probes/{uuid.uuid4().hex}"
    try:
        return bool(default_storage.save(name, ContentFile(b"ready")))
    finally:
        default_storage.delete(name)


def _passes(check: Callable[[], bool]) -> bool:
    try:
        return check()
    except Exception as error:
        logger.warning("A health check failed: %r", error)
        return False


def readiness() -> dict[str, bool]:
    checks = {"database": _database_answers, "storage": _storage_takes_a_file, "worker": live_workers().exists}
    return {name: _passes(check) for name, check in checks.items()}


def is_healthy() -> bool:
    return _passes(_database_answers)
