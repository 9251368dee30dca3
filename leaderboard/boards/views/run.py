import json

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from leaderboard.boards.presenting import present
from leaderboard.boards.readings import describe_reading
from leaderboard.boards.run_scores import means_table, per_query_table
from leaderboard.boards.scope import Scope
from leaderboard.catalog import access
from leaderboard.jobs.messages import worded
from leaderboard.jobs.models import Status
from leaderboard.runs.selectors import get_run, run_progress, shown_scoring


def run(request: HttpRequest, run_id: int) -> HttpResponse:
    current = get_run(request.user, run_id)
    dataset, scoring = current.dataset, shown_scoring(current)
    progress, may_read = run_progress(current, scoring), access.may_read_judgments(request.user, dataset.task)
    context = {
        "run": current,
        "dataset": dataset,
        "progress": progress,
        "errors": worded(progress.errors, may_read_judgments=may_read),
        "notes": worded(progress.notes, may_read_judgments=may_read),
        "may_change": access.may_change(request.user, dataset.task, current.owner_id),
        "params": json.dumps(current.params, indent=2, ensure_ascii=False) if current.params else "",
    }
    if scoring and scoring.status == Status.DONE:
        scope = Scope.of(dataset, request.GET.get("threshold"))
        context |= {
            "scope": scope,
            "depth": scoring.depth,
            "reading": describe_reading(current.stored_ranks.get(judgments=scope.key.judgments).reading),
            "means": present(request, means_table(scope, scoring.means), prefix="means-"),
            "queries": present(request, per_query_table(scope, scoring.id), "query"),
        }
    return render(request, "boards/run.html", context)
