"""The admins' page on workers, the queue and failures."""

from typing import Any

from django.db.models import Count, Min, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from leaderboard.catalog import access
from leaderboard.catalog.models import Judgments, NewTexts, ScoreKey
from leaderboard.jobs.messages import worded
from leaderboard.jobs.models import PENDING, Priority, Status, Worker
from leaderboard.jobs.queue import live_workers
from leaderboard.ops.health import readiness
from leaderboard.runs.models import Scoring, Submission

LISTED = 30


def status(request: HttpRequest) -> HttpResponse:
    access.require_admin(request.user, "see the workers and the queue")
    lanes = {
        "Reading judgments": Judgments.objects.all(),
        "Preparing boards": ScoreKey.objects.all(),
        "Scoring uploads": Scoring.objects.filter(priority=Priority.UPLOAD),
        "Re-scoring": Scoring.objects.filter(priority=Priority.BACKGROUND),
        "Unpacking submissions": Submission.objects.all(),
        "Reading texts": NewTexts.objects.all(),
    }
    queued = Q(status=Status.QUEUED)
    figures = {
        "queued": Count("id", filter=queued),
        "running": Count("id", filter=~queued),
        "oldest": Min("created_at", filter=queued),
    }
    context = {
        "checks": readiness(),
        "workers": Worker.objects.order_by("-seen_at")[:LISTED],
        "live": set(live_workers()),
        "lanes": [
            {"name": name, **rows.filter(status__in=PENDING).aggregate(**figures)} for name, rows in lanes.items()
        ],
        "failures": _failures(),
    }
    return render(request, "status.html", context)


def _failures() -> list[dict[str, Any]]:
    def latest(rows: Any, related: str) -> Any:
        return rows.filter(status=Status.FAILED).select_related(related).order_by("-ended_at")[:LISTED]

    found = [(job, str(job.run), job.run.get_absolute_url()) for job in latest(Scoring.objects, "run")]
    found += [(job, str(job), job.dataset.url("versions")) for job in latest(Judgments.objects, "dataset__task")]
    found += [(job, str(job), job.dataset.url("dataset")) for job in latest(NewTexts.objects, "dataset__task")]
    found += [
        (job, str(job), job.judgments.dataset.url("versions"))
        for job in latest(ScoreKey.objects, "judgments__dataset__task")
    ]
    found += [(job, str(job), job.get_absolute_url()) for job in latest(Submission.objects, "task")]
    found.sort(key=lambda item: item[0].ended_at, reverse=True)
    return [
        {"job": job, "name": name, "url": url, "reason": worded(job.errors, may_read_judgments=True)[0].text}
        for job, name, url in found[:LISTED]
    ]
