"""The home page, search, health checks, and the admins' page on the queue."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from leaderboard.accounts.models import User
from leaderboard.demo.load import tour
from leaderboard.home.health import is_healthy, readiness
from leaderboard.home.own import needs, recent_runs
from leaderboard.home.search import search as search_site
from leaderboard.home.status import read_site_log, read_status
from leaderboard.home.tasks import read_home

LISTED_CHANGES = 30


def home(request: HttpRequest) -> HttpResponse:
    viewer = request.user
    lines, benchmarks = read_home(viewer)
    context: dict[str, object] = {"lines": lines, "benchmarks": benchmarks, "tour": tour(viewer)}
    if isinstance(viewer, User):
        context |= {"runs": recent_runs(viewer), "needs": needs(viewer)}
    return render(request, "boards/home.html", context)


def search(request: HttpRequest) -> HttpResponse:
    found = {kind: own for kind, own in search_site(request.user, request.GET.get("q", "")).items() if own.hits}
    return render(request, "search.html", {"found": found})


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
