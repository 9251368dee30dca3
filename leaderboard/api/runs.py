from typing import Any

from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone
from ninja import File, Form, Query, Router, Status, UploadedFile

from leaderboard.api.common import DATASET, RUN, TASK, IdempotencyKey, Paged, Paging, as_typed, valid
from leaderboard.api.schemas import CheckOut, Retry, RunChange, RunOut, RunsAction, UploadPlan, job_fields
from leaderboard.boards.scope import Scope
from leaderboard.catalog import access
from leaderboard.catalog.receipts import ConflictError
from leaderboard.catalog.selectors import get_dataset, get_key, get_task
from leaderboard.runs import services, views
from leaderboard.runs.access import visible_runs
from leaderboard.runs.admission import admit
from leaderboard.runs.details import DETAILS, DetailsForm
from leaderboard.runs.forms import OneRunForm
from leaderboard.runs.matching import assign
from leaderboard.runs.models import Run
from leaderboard.runs.selectors import (
    Outcome,
    details_of,
    get_run,
    outcome,
    outcomes,
    run_to_change,
    runs_to_change,
    same_file_as,
    same_files,
)

router = Router(tags=["runs"])


def _run_out(
    request: HttpRequest, run: Run, threshold: str | None = None, version: str | None = None
) -> dict[str, Any]:
    key = get_key(run.dataset, version) if version else None
    found = outcome(request.user, run, key)
    scope = Scope.of(run.dataset, threshold, key, request.user) if found.scoring else None
    return _fields(found, scope, same_file_as(run, request.user))


def _fields(found: Outcome, scope: Scope | None, same_file: list[int]) -> dict[str, Any]:
    run, dataset = found.run, found.run.dataset
    return job_fields(found.progress, found.errors, found.notes) | {
        **{
            name: getattr(run, name)
            for name in (*DETAILS, "id", "sha256", "created_at", "pinned", "baseline", "archived", "official")
        },
        "task": dataset.task.slug,
        "dataset": dataset.slug,
        "system": run.system.name,
        "owner": run.owner.username,
        "unpacked_runs": run.origin.get("others", []),
        "same_file_as": same_file,
        "scores": scope.scores(found.scoring.means) if scope and found.scoring else {},
        "team": run.system.team and run.system.team.name,
        "phase": run.phase_id,
        "disqualified": bool(run.disqualified),
        "sealed": found.sealed,
    }


@router.get(f"{DATASET}/runs", response=Paged[RunOut])
def list_runs(request: HttpRequest, task: str, dataset: str, paging: Query[Paging]) -> dict[str, Any]:
    """The newest first, whatever their status, archived ones too."""
    viewer, current = request.user, get_dataset(request.user, task, dataset)
    page = paging.of(visible_runs(viewer, current).select_related("system__team", "owner").order_by("-id"))
    scope = Scope.of(current, viewer=viewer) if current.shown_key else None
    same = same_files(viewer, current, page["rows"])
    rows = [_fields(found, scope, same[found.run.id]) for found in outcomes(viewer, current, page["rows"])]
    return page | {"rows": rows}


@router.post(f"{DATASET}/runs", response={202: RunOut})
def upload_run(
    request: HttpRequest,
    task: str,
    dataset: str,
    file: File[UploadedFile],
    system: Form[str] = "",
    params: Form[str] = "",
    columns: Form[str] = "",
    tags: Form[str] = "",
    description: Form[str] = "",
    commit: Form[str] = "",
    dirty: Form[bool] = False,
    links: Form[str] = "",
    author: Form[str] = "",
    ran_at: Form[str] = "",
    key: IdempotencyKey = "",
) -> Status[dict[str, Any]]:
    """`params` is a JSON object; `tags` are parted by commas and `links` by line ends."""
    user = access.signed_in(request.user)
    current = get_dataset(user, task, dataset)
    access.require_submitter(user, current.task)
    form = valid(OneRunForm(request.POST.dict() | {"dirty": dirty}, request.FILES))
    [run] = services.add_runs(user, current, [form.upload], key)
    return Status(202, _run_out(request, run))


@router.post(f"{TASK}/check-upload", response=CheckOut)
def check_upload(request: HttpRequest, task: str, body: UploadPlan) -> dict[str, Any]:
    """Refuses as an upload would, by the caller's role, the phases, the quota, the details and an archive's paths."""
    user = access.signed_in(request.user)
    current = get_task(user, task)
    dataset = get_dataset(user, task, body.dataset) if body.dataset else None
    standing = admit(user, current, timezone.now(), dataset=dataset)
    if standing and (reason := standing.shortfall(body.count)):
        raise ConflictError(reason)
    valid(DetailsForm(as_typed(DetailsForm(), body.dict(exclude_none=True) | {"system": body.system or "unnamed"})))
    phase = standing.phase if standing else None
    notes = [note for name, paths in body.archives.items() for note in assign(name, paths, current, phase)[1]]
    return {"notes": [note.render() for note in notes]}


@router.post(f"{DATASET}/runs/actions", response={204: None})
def act_on_runs(request: HttpRequest, task: str, dataset: str, body: RunsAction) -> Status[None]:
    current = get_dataset(access.signed_in(request.user), task, dataset)
    services.act_on_runs(current, runs_to_change(request.user, current, body.runs), body.action, request.user)
    return Status(204, None)


@router.get(RUN, response=RunOut)
def read_run(
    request: HttpRequest, run_id: int, threshold: str | None = None, version: str | None = None
) -> dict[str, Any]:
    return _run_out(request, get_run(request.user, run_id), threshold, version)


@router.patch(RUN, response=RunOut)
def edit_run(request: HttpRequest, run_id: int, body: RunChange) -> dict[str, Any]:
    """Changes the fields that are given. Null clears one."""
    run, changes = run_to_change(request.user, run_id), body.dict(exclude_unset=True)
    form = valid(DetailsForm(as_typed(DetailsForm(initial=details_of(run)), changes)))
    services.edit_run(run, {name: form.cleaned_data[name] for name in changes}, request.user)
    return _run_out(request, get_run(request.user, run_id))


@router.delete(RUN, response={204: None})
def delete_run(request: HttpRequest, run_id: int) -> Status[None]:
    services.delete_run(run_to_change(request.user, run_id), request.user)
    return Status(204, None)


@router.post(f"{RUN}/retry", response={202: RunOut})
def retry_run(request: HttpRequest, run_id: int, body: Retry) -> Status[dict[str, Any]]:
    """Queues a failed run again, optionally with a choice of columns."""
    run = run_to_change(request.user, run_id)
    services.retry_run(run, body.chosen("run"), request.user)
    return Status(202, _run_out(request, run))


@router.post(f"{RUN}/cancel", response=RunOut)
def cancel_run(request: HttpRequest, run_id: int) -> dict[str, Any]:
    run = run_to_change(request.user, run_id)
    services.cancel_run(run, request.user)
    return _run_out(request, run)


@router.get(f"{RUN}/file")
def download_run(request: HttpRequest, run_id: int) -> HttpResponseBase:
    return views.download_run(request, run_id)
