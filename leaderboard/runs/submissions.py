"""One archive for a whole task: storing it, and the job that makes a run of each file."""

from typing import Any

from django.core.files import File
from django.db import transaction
from django.utils import timezone

from leaderboard.accounts.models import User
from leaderboard.catalog.keys import lock_dataset, lock_task
from leaderboard.catalog.models import Task
from leaderboard.catalog.receipts import ConflictError, Once, count_upload
from leaderboard.catalog.selectors import found
from leaderboard.jobs.attempts import Attempt
from leaderboard.jobs.new_files import NewFiles
from leaderboard.jobs.wake import wake_on_commit
from leaderboard.runs.admission import admit
from leaderboard.runs.entrants import Entrant
from leaderboard.runs.matching import assign
from leaderboard.runs.models import Run, Submission
from leaderboard.runs.services import create_runs
from leaderboard.runs.unpacking import store_member
from metrics.model.notes import note, refusal
from metrics.readers.io.containers import files_in


def submit(
    user: User, task: Task, *, file: "File[Any]", system: str, phase: int | None = None, key: str = ""
) -> Submission:
    received_at = timezone.now()
    count_upload(user, key)
    with NewFiles() as files:
        fields = files.save_upload("uploads", file)
        with transaction.atomic():
            current = found(lock_task(task.id), "task")
            once = Once(user, key, "submission", task.id, system, phase, fields["sha256"])
            if earlier := current.submissions.filter(id=once.earlier_id).first():
                return earlier
            if standing := admit(user, current, received_at, phase_id=phase):
                fields |= {"phase": standing.phase, "charge": standing.charge(1)[0]}
            if not current.datasets.exists():
                raise ConflictError("This task has no dataset yet.")
            owner = Entrant.of(user, current)
            submission = current.submissions.create(
                system=owner.system(system), owner=user, created_at=received_at, **fields
            )
            once.record(submission.id)
            files.keep()
            wake_on_commit()
    return submission


def read_submission(job: Submission, attempt: Attempt) -> None:
    """Every file is read through before any run exists, so a damaged archive makes none."""
    files = files_in(job.source())
    matched, notes = assign(job.file_name, [file.name for file in files], job.task, job.phase)
    by_path = {file.name: file for file in files}
    stored = {dataset: store_member(by_path[path], attempt.files) for dataset, path in matched.items()}
    with attempt.finishing(notes, lock=lambda: lock_task(job.task_id)):
        job.refresh_from_db()  # Its uploader may have joined a team meanwhile.
        shared = {name: getattr(job, name) for name in ("system", "owner", "phase", "charge", "created_at")}
        for dataset in sorted(stored, key=lambda dataset: dataset.id):
            if not (current := lock_dataset(dataset.id)):
                raise refusal("failure", reason=f"the dataset {dataset.name} was deleted meanwhile.")
            origin = note("from_submission", path=matched[dataset], archive=job.file_name, submission=job.id)
            create_runs(current, [Run(submission=job, origin=origin.to_json(), **shared, **stored[dataset])])
