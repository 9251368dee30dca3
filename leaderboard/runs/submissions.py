"""One archive for a whole task: storing it, and the job that makes a run of each file."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.core.files import File
from django.db import transaction
from django.utils import timezone

from leaderboard.accounts.models import User
from leaderboard.catalog.keys import lock_dataset, lock_task
from leaderboard.catalog.models import Dataset, Task
from leaderboard.catalog.receipts import ConflictError, Once, count_upload
from leaderboard.catalog.selectors import found
from leaderboard.jobs.attempts import Attempt
from leaderboard.jobs.new_files import NewFiles
from leaderboard.jobs.wake import wake_on_commit
from leaderboard.runs.admission import admit
from leaderboard.runs.entrants import Entrant
from leaderboard.runs.matching import match, other_pair
from leaderboard.runs.models import Run, Submission
from leaderboard.runs.services import create_runs
from leaderboard.runs.unpacking import store_member
from metrics.notes import SAMPLE_SIZE, Note, note, refusal
from metrics.readers import Source
from metrics.readers.archives import Archive
from metrics.readers.containers import RunFile, is_workbook, unwrap

LISTED = 50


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
    datasets = list(job.task.datasets.all())
    wanted = [dataset for dataset in datasets if not job.phase or job.phase.covers(dataset)]
    matched, notes = _assign(job.file_name, _files_in(job.source()), datasets, wanted)
    stored = {dataset: store_member(file, attempt.files) for dataset, file in matched.items()}
    if missing := [dataset.slug for dataset in wanted if dataset not in matched]:
        notes.insert(0, note("datasets_missing", datasets=missing[:LISTED]))
    with attempt.finishing(notes[:LISTED], lock=lambda: lock_task(job.task_id)):
        job.refresh_from_db()  # Its uploader may have joined a team meanwhile.
        shared = {name: getattr(job, name) for name in ("system", "owner", "phase", "charge", "created_at")}
        for dataset in sorted(stored, key=lambda dataset: dataset.id):
            if not (current := lock_dataset(dataset.id)):
                raise refusal("failure", reason=f"the dataset {dataset.name} was deleted meanwhile.")
            origin = note("from_submission", path=matched[dataset].name, archive=job.file_name, submission=job.id)
            create_runs(current, [Run(submission=job, origin=origin.to_json(), **shared, **stored[dataset])])


def _files_in(source: Source) -> list[RunFile]:
    content = unwrap(source)
    if isinstance(content, Archive) and not is_workbook(content):
        return [RunFile(member.path, member.source) for member in content.members]
    only = content.source if isinstance(content, Archive) else content
    return [RunFile(only.name.removeprefix(f"{source.name}/"), only)]


def _assign(
    archive: str, files: Sequence[RunFile], datasets: Sequence[Dataset], wanted: Sequence[Dataset]
) -> tuple[dict[Dataset, RunFile], list[Note]]:
    offers: dict[Dataset, list[tuple[int, RunFile]]] = defaultdict(list)
    unused: dict[str, str] = {}
    for file in files:
        closeness, fit = match(file.name, datasets)
        if len(fit) != 1:
            unused[file.name] = f"its name fits {' and '.join(d.slug for d in fit) or 'no dataset'}"
        elif fit[0] not in wanted:
            unused[file.name] = f"{fit[0].slug} is not part of this phase"
        else:
            offers[fit[0]].append((closeness, file))
    matched = {}
    for dataset, candidates in offers.items():
        (closest, matched[dataset]), *others = sorted(candidates, key=lambda candidate: -candidate[0])
        if others and others[0][0] == closest:
            paths = [matched[dataset].name, others[0][1].name]
            raise refusal("two_files_match", file=archive, paths=paths, dataset=dataset.slug)
        unused |= {file.name: f"{matched[dataset].name} is a closer match for {dataset.slug}" for _, file in others}
    if not matched:
        paths, names = [file.name for file in files[:SAMPLE_SIZE]], [dataset.slug for dataset in wanted[:LISTED]]
        raise refusal("no_file_matches", file=archive, paths=paths, datasets=names)
    notes = [
        note("other_language_pair", path=file.name, dataset=dataset.slug, named=pair)
        for dataset, file in matched.items()
        if (pair := other_pair(file.name, dataset))
    ]
    return matched, notes + [note("file_not_used", path=path, reason=reason) for path, reason in unused.items()]
