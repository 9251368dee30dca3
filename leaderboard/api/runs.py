from typing import Any, Literal

from django.http import HttpRequest
from ninja import File, Form, Query, Router, Schema, Status, UploadedFile
from pydantic import Field

from leaderboard.api.forms import valid
from leaderboard.api.schemas import BoardOut, RunOut, job_fields
from leaderboard.boards.entries import scored_entries
from leaderboard.boards.scope import Means, Scope
from leaderboard.boards.standings import Standings
from leaderboard.catalog import access
from leaderboard.catalog.selectors import get_dataset, get_key
from leaderboard.jobs import models as jobs
from leaderboard.runs.forms import OneRunForm
from leaderboard.runs.models import Run
from leaderboard.runs.selectors import get_run, run_progress, shown_scoring
from leaderboard.runs.services import add_runs

router = Router(tags=["runs and boards"])


@router.post("/tasks/{slug:task}/datasets/{slug:dataset}/runs", response={202: RunOut})
def upload_run(
    request: HttpRequest,
    task: str,
    dataset: str,
    file: File[UploadedFile],
    system: Form[str] = "",
    params: Form[str] = "",
    columns: Form[str] = "",
) -> Status[dict[str, Any]]:
    user = access.signed_in(request.user)
    current = get_dataset(user, task, dataset)
    [run] = add_runs(user, current, [valid(OneRunForm(request.POST, request.FILES)).upload])
    return Status(202, _run_out(request, run, None))


@router.get("/runs/{int:run_id}", response=RunOut)
def read_run(request: HttpRequest, run_id: int, threshold: str | None = None) -> dict[str, Any]:
    return _run_out(request, get_run(request.user, run_id), threshold)


def _scores(scope: Scope, means: Means) -> dict[str, float]:
    return {metric.name: scope.mean(means, metric) for metric in scope.rules.metrics}


def _run_out(request: HttpRequest, run: Run, threshold: str | None) -> dict[str, Any]:
    scoring, dataset = shown_scoring(run), run.dataset
    done = scoring and scoring.status == jobs.Status.DONE
    return job_fields(request.user, dataset.task, run.owner_id, run_progress(run, scoring)) | {
        "id": run.id,
        "task": dataset.task.slug,
        "dataset": dataset.slug,
        "system": run.system.name,
        "params": run.params,
        "sha256": run.sha256,
        "scores": _scores(Scope.of(dataset, threshold), scoring.means) if scoring and done else {},
    }


class BoardQuery(Schema):
    threshold: str | None = Field(None, description="A number above 0. The default is the task's.")
    sort: str | None = Field(None, description="A metric, best first. The default is the primary one.")
    version: str | None = Field(None, description="An earlier version, such as 1 or 1.2.")
    rows: Literal["systems", "all"] = "systems"
    limit: int = Field(100, ge=0, le=10_000)
    offset: int = Field(0, ge=0)


@router.get("/tasks/{slug:task}/datasets/{slug:dataset}/leaderboard", response=BoardOut)
def read_board(request: HttpRequest, task: str, dataset: str, query: Query[BoardQuery]) -> dict[str, Any]:
    current = get_dataset(request.user, task, dataset)
    if current.shown_key is None:
        rules = current.task.rules
        return {"count": 0, "rows": [], "sort": rules.primary.name, "threshold": rules.threshold, "conventions": ""}
    scope = Scope.of(current, query.threshold, get_key(current, query.version) if query.version else None)
    standings = Standings(scope, scored_entries(scope, all_runs=query.rows == "all"), scope.metric(query.sort))
    rows = [
        {"rank": rank, "system": e.system, "run": e.run, "owner": e.owner, "scores": _scores(scope, e.means)}
        for rank, e in standings.ranked[query.offset :][: query.limit]
    ]
    about = {
        "sort": standings.metric.name,
        "threshold": scope.threshold,
        "conventions": scope.conventions,
        "version": scope.key.name,
    }
    return {"count": len(standings.ranked), "rows": rows} | about
