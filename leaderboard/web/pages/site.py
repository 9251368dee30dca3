"""The home page, health checks, and the admins' page on the queue."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from leaderboard.boards.reads.tasks import read_task_lines
from leaderboard.catalog.selectors import visible_benchmarks
from leaderboard.ops.health import is_healthy, readiness
from leaderboard.ops.status import read_site_log, read_status

LISTED_CHANGES = 30


def home(request: HttpRequest) -> HttpResponse:
    context = {"lines": read_task_lines(request.user), "benchmarks": visible_benchmarks(request.user)}
    return render(request, "boards/home.html", context)


@never_cache
def healthz(request: HttpRequest) -> HttpResponse:
    healthy = is_healthy()
    return HttpResponse(
        "ok\n" if healthy else "no database\n", status=200 if healthy else 503, content_type="text/plain"
    )


@never_cache
def readyz(request: HttpRequest) -> JsonResponse:
    checks = readiness()
    return JsonResponse(checks, status=200 if all(checks.values()) else 503)


def status(request: HttpRequest) -> HttpResponse:
    context = {"site": read_status(request.user), "log": read_site_log(request.user)[:LISTED_CHANGES]}
    return render(request, "status.html", context)
