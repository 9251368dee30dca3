from typing import Any

from django.http import HttpRequest, HttpResponseBase
from ninja import File, Form, Query, Router, Status, UploadedFile

from leaderboard.api.common import DATASET, RUN, IdempotencyKey, Paged, Paging, as_typed, valid
from leaderboard.api.schemas import Retry, RunChange, RunOut, RunsAction, job_fields
from leaderboard.boards.scope import Scope
from leaderboard.catalog import access
from leaderboard.catalog.selectors import get_dataset, get_key
from leaderboard.jobs import models as jobs
from leaderboard.runs import services, views
from leaderboard.runs.details import DETAILS, DetailsForm
from leaderboard.runs.forms import OneRunForm
from leaderboard.runs.models import Run
from leaderboard.runs.selectors import details_of, get_run, run_progress, runs_to_change, same_file_as, shown_scoring

router = Router(tags=["runs"])


def _run_out(
    request: HttpRequest, run: Run, threshold: str | None = None, version: str | None = None
) -> dict[str, Any]:
    dataset = run.dataset
    key = get_key(dataset, version) if version else None
    scoring = shown_scoring(run, key)
    done = scoring and scoring.status == jobs.Status.DONE
    return job_fields(request.user, dataset.task, run.owner_id, run_progress(run, scoring)) | {
        **{
            name: getattr(run, name)
            for name in (*DETAILS, "id", "sha256", "created_at", "pinned", "baseline", "archived")
        },
        "task": dataset.task.slug,
        "dataset": dataset.slug,
        "system": run.system.name,
        "owner": run.owner.username,
        "unpacked_runs": run.origin.get("others", []),
        "same_file_as": same_file_as(run),
        "scores": Scope.of(dataset, threshold, key).scores(scoring.means) if scoring and done else {},
    }


def _to_change(request: HttpRequest, run_id: int) -> Run:
    run = get_run(access.signed_in(request.user), run_id)
    access.require_run_owner(request.user, run.dataset.task, run.owner_id)
    return run


@router.get(f"{DATASET}/runs", response=Paged[RunOut])
def list_runs(request: HttpRequest, task: str, dataset: str, paging: Query[Paging]) -> dict[str, Any]:
    """The newest first, whatever their status, archived ones too."""
    runs = get_dataset(request.user, task, dataset).runs.select_related("system", "owner").order_by("-id")
    return paging.of(runs, lambda run: _run_out(request, run))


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
    form = valid(OneRunForm(request.POST.dict() | {"dirty": dirty}, request.FILES))
    [run] = services.add_runs(user, current, [form.upload], key)
    return Status(202, _run_out(request, run))


@router.post(f"{DATASET}/runs/actions", response={204: None})
def act_on_runs(request: HttpRequest, task: str, dataset: str, body: RunsAction) -> Status[None]:
    current = get_dataset(access.signed_in(request.user), task, dataset)
    services.act_on_runs(current, runs_to_change(request.user, current, body.runs), body.action)
    return Status(204, None)


@router.get(RUN, response=RunOut)
def read_run(
    request: HttpRequest, run_id: int, threshold: str | None = None, version: str | None = None
) -> dict[str, Any]:
    return _run_out(request, get_run(request.user, run_id), threshold, version)


@router.patch(RUN, response=RunOut)
def edit_run(request: HttpRequest, run_id: int, body: RunChange) -> dict[str, Any]:
    """Changes the fields that are given. Null clears one."""
    run, changes = _to_change(request, run_id), body.dict(exclude_unset=True)
    form = valid(DetailsForm(as_typed(DetailsForm(initial=details_of(run)), changes)))
    services.edit_run(run, {name: form.cleaned_data[name] for name in changes})
    return _run_out(request, get_run(request.user, run_id))


@router.delete(RUN, response={204: None})
def delete_run(request: HttpRequest, run_id: int) -> Status[None]:
    services.delete_run(_to_change(request, run_id))
    return Status(204, None)


@router.post(f"{RUN}/retry", response={202: RunOut})
def retry_run(request: HttpRequest, run_id: int, body: Retry) -> Status[dict[str, Any]]:
    """Queues a failed run again, optionally with a choice of columns."""
    run = _to_change(request, run_id)
    services.retry_run(run, body.chosen("run"))
    return Status(202, _run_out(request, run))


@router.post(f"{RUN}/cancel", response=RunOut)
def cancel_run(request: HttpRequest, run_id: int) -> dict[str, Any]:
    run = _to_change(request, run_id)
    services.cancel_run(run)
    return _run_out(request, run)


@router.get(f"{RUN}/file")
def download_run(request: HttpRequest, run_id: int) -> HttpResponseBase:
    return views.download_run(request, run_id)
