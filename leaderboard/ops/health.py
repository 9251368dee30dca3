import logging
import uuid
from collections.abc import Callable

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache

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


@never_cache
def healthz(request: HttpRequest) -> HttpResponse:
    healthy = _passes(_database_answers)
    return HttpResponse(
        "ok\n" if healthy else "no database\n", status=200 if healthy else 503, content_type="text/plain"
    )


@never_cache
def readyz(request: HttpRequest) -> JsonResponse:
    found = readiness()
    return JsonResponse(found, status=200 if all(found.values()) else 503)
