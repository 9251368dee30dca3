"""What a participant's script needs in a campaign."""

from datetime import datetime
from typing import Any

from django.http import HttpRequest
from django.utils import timezone
from ninja import File, Form, Query, Router, Schema, Status, UploadedFile
from pydantic import Field

from leaderboard.accounts.models import User
from leaderboard.api.boards import tables_out
from leaderboard.api.common import TASK, IdempotencyKey, Paged, Paging, valid
from leaderboard.api.schemas import JobOut, TablesOut, job_fields
from leaderboard.campaigns.views.results import results_page
from leaderboard.catalog import access
from leaderboard.catalog.models import Phase
from leaderboard.catalog.selectors import get_task, job_progress
from leaderboard.jobs.messages import worded
from leaderboard.runs import submissions
from leaderboard.runs.admission import standings
from leaderboard.runs.forms import SubmissionForm
from leaderboard.runs.models import Submission
from leaderboard.runs.selectors import get_submission

router = Router(tags=["campaigns"])


class PhaseOut(Schema):
    id: int
    name: str
    opens_at: datetime
    closes_at: datetime | None = Field(description="For the caller, with any extension.")
    datasets: list[str]
    blind: bool
    daily_quota: int | None
    total_quota: int | None
    official_runs: int
    left_today: int | None = None
    left_in_all: int | None = None
    results: list[int] = Field(description="The numbers of its published final boards.")


class SubmissionOut(JobOut):
    id: int
    system: str
    runs: dict[str, int] = Field(description="Once it is done: the run that was made for each dataset.")


def _submission_out(submission: Submission) -> dict[str, Any]:
    progress = job_progress(submission)
    errors, notes = (worded(stored, may_read_judgments=False) for stored in (progress.errors, progress.notes))
    runs = dict(submission.runs.values_list("dataset__slug", "id"))
    return job_fields(progress, errors, notes) | {"id": submission.id, "system": submission.system.name, "runs": runs}


@router.get(f"{TASK}/phases", response=Paged[PhaseOut])
def list_phases(request: HttpRequest, task: str, paging: Query[Paging]) -> dict[str, Any]:
    viewer, current = request.user, get_task(request.user, task)
    own = {s.phase: s._asdict() for s in standings(viewer, current, timezone.now())} if isinstance(viewer, User) else {}

    def row(phase: Phase) -> dict[str, Any]:
        datasets = [dataset.slug for dataset in current.datasets.all() if phase.covers(dataset)]
        results = [board.number for board in phase.final_boards.defer("content")]
        return vars(phase) | own.get(phase, {}) | {"datasets": datasets, "results": results}

    return paging.of(current.schedule, row)


@router.post(f"{TASK}/submissions", response={202: SubmissionOut})
def submit(
    request: HttpRequest,
    task: str,
    file: File[UploadedFile],
    system: Form[str] = "",
    phase: Form[int | None] = None,
    key: IdempotencyKey = "",
) -> Status[dict[str, Any]]:
    """An archive with a file for each dataset. `phase` is needed only while several are open."""
    current = get_task(access.signed_in(request.user), task)
    user = access.require_submitter(request.user, current)
    form = valid(SubmissionForm(request.POST, request.FILES))
    return Status(202, _submission_out(submissions.submit(user, current, **form.cleaned_data, key=key)))


@router.get("/submissions/{int:submission_id}", response=SubmissionOut)
def read_submission(request: HttpRequest, submission_id: int) -> dict[str, Any]:
    return _submission_out(get_submission(request.user, submission_id))


@router.get(f"{TASK}/results/{{int:number}}", response=TablesOut)
def read_results(request: HttpRequest, task: str, number: int, paging: Query[Paging]) -> dict[str, Any]:
    """A frozen final board."""
    return tables_out(results_page(request, task, number), paging)
