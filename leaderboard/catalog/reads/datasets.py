"""A dataset's state and what its judgments hold."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple

from django.db import models

from leaderboard.accounts.access import policy
from leaderboard.accounts.access.messages import dataset_errors, dataset_notes
from leaderboard.accounts.models import Viewer
from leaderboard.catalog.models import Dataset, Judgments, SourceKind, Texts
from leaderboard.catalog.reads.find import current_judgments, first_job
from leaderboard.catalog.reads.handouts import Handout, handouts
from leaderboard.catalog.reads.segments import visible_segments
from leaderboard.catalog.shared import keys
from leaderboard.catalog.shared.editable import dataset_snapshot, latest_version
from leaderboard.catalog.shared.versions import DOUBTS, stop_revision
from leaderboard.common.wording import NoteText
from leaderboard.jobs.models import PENDING, Job, Status
from leaderboard.jobs.queue import Progress, Queue, Retry, answers_about


class Offer(NamedTuple):
    """A reading option of the dataset, and the value to give it."""

    label: str
    option: str
    value: str
    version: int  # The one that it is about.


def offers(viewer: Viewer, dataset: Dataset, notes: Iterable[NoteText]) -> list[Offer]:
    """Returns the offers that these notes and errors call for, if the viewer can choose them."""
    notes = [one for one in notes if one.answers or one.code == "returns_itself"]
    if not notes or not policy.change_dataset(viewer, dataset):
        return []
    found, version = [], current_judgments(dataset)
    if latest_version(dataset) != version:
        return []
    for one in notes:
        if one.code == "returns_itself":
            found.append(Offer("Ignore identical ids", "ignore_identical_ids", "on", version.version))
        for answer in one.answers:
            if separator := answer["options"].get("chunk_separator"):
                found.append(Offer(answer["label"], "chunk_separator", separator, version.version))
        for answer in () if version.merges or version.is_generated else answers_about("judgments", one.answers):
            if answer["options"]:  # Without any, it is about reading a run again.
                found.append(Offer(answer["label"], "columns", json.dumps(answer["options"]), version.version))
    return found


class GradeBin(NamedTuple):
    name: str
    size: int
    share: str


@dataclass(frozen=True)
class JudgmentsSummary:
    queries: int
    judgments: int
    documents: int
    grades: list[GradeBin]  # The highest first. Empty where the judgments give no grades.
    judged_queries: int

    @property
    def largest_bin(self) -> int:
        return max(grade.size for grade in self.grades)


class Source(NamedTuple):
    name: str
    kind: str
    grades: int


@dataclass(frozen=True)
class JudgmentsFile:
    version: int
    name: str
    size: int
    sha256: str
    merges: bool
    uploader: str
    uploaded_at: datetime
    sources: list[Source]
    model: str  # This and the prompt are set where a model was asked here.
    prompt: str
    is_relabelled: bool  # Whether its download is not the uploaded file, which lacks the model label.
    lists_queries: bool

    @property
    def label(self) -> str:
        if self.lists_queries:
            return f"{'with' if self.merges else 'none yet, for'} the queries in {self.name}"
        return f"merged with {self.name}" if self.merges else self.name


@dataclass(frozen=True)
class DatasetReport:
    dataset: Dataset
    progress: Progress
    summary: JudgmentsSummary | None  # None before the judgments are read, and while they are hidden.
    revision: str | None  # For a viewer who may edit it.


class PendingTexts(NamedTuple):
    kind: str
    file_name: str
    progress: Progress


@dataclass(frozen=True)
class DatasetDetails(DatasetReport):
    file: JudgmentsFile | None = None
    reading: Mapping[str, Any] | None = None  # How the file was understood, with its first rows.
    matrix_shape: Sequence[int] | None = None  # Participants need it even where the judgments are hidden.
    handouts: list[Handout] = field(default_factory=list)
    withheld: Sequence[Texts] = ()  # Uploaded texts that participants do not get.
    new_texts: list[PendingTexts] = field(default_factory=list)
    offers: Sequence[Offer] = ()

    @property
    def is_busy(self) -> bool:
        return self.progress.pending or any(texts.progress.pending for texts in self.new_texts)


def dataset_reports(viewer: Viewer, datasets: Sequence[Dataset]) -> list[DatasetReport]:
    """The datasets must come with their keys, as the selectors give them."""
    waiting = [dataset for dataset in datasets if not dataset.has_board]
    models.prefetch_related_objects(waiting, "all_versions")
    models.prefetch_related_objects([d for d in datasets if policy.change_dataset(viewer, d)], "owner")
    queue = Queue(current_judgments(dataset) for dataset in waiting if not dataset.lacks_judgments)
    return [
        DatasetReport(
            dataset,
            _progress(viewer, dataset, queue),
            summary_of(viewer, dataset, current_judgments(dataset)) if dataset.has_board else None,
            dataset_snapshot(dataset).revision if policy.change_dataset(viewer, dataset) else None,
        )
        for dataset in datasets
    ]


def dataset_details(viewer: Viewer, dataset: Dataset) -> DatasetDetails:
    [report] = dataset_reports(viewer, [dataset])
    if dataset.lacks_judgments:
        return DatasetDetails(**vars(report))
    judgments = current_judgments(dataset)
    offered, may_change = handouts(viewer, dataset), policy.change_dataset(viewer, dataset)
    return DatasetDetails(
        **vars(replace(report, progress=_with_column_notes(viewer, dataset, report.progress))),
        file=file_of(viewer, dataset, judgments) if policy.see_judgments_file(viewer, dataset) else None,
        reading=judgments.reading if report.summary and judgments.reading.get("format") else None,
        matrix_shape=judgments.summary.get("matrix"),
        handouts=offered,
        offers=offers(viewer, dataset, filter(None, [report.progress.question])) if dataset.has_board else [],
        withheld=list(dataset.texts.exclude(kind__in=[file.kind for file in offered])) if may_change else [],
        new_texts=[
            PendingTexts(row.kind, row.file_name, Progress(row.status, dataset_errors(viewer, dataset, row.errors)))
            for row in (dataset.new_texts.order_by("id") if may_change else ())
        ],
    )


def is_first_board(viewer: Viewer, dataset: Dataset) -> bool:
    """Whether the viewer is to be told of the task's settings that are proposed from this dataset."""
    task = dataset.task
    return bool(task.proposal) and policy.organise(viewer, task) and task.datasets.count() == 1


def _with_column_notes(viewer: Viewer, dataset: Dataset, progress: Progress) -> Progress:
    """Which of the queries' further columns are not used. They are worked out when the columns are loaded."""
    if not (key := keys.current(dataset)):
        return progress
    notes = [found.to_json() for found in visible_segments(viewer, dataset, key).notes]
    return replace(progress, notes=[*progress.notes, *dataset_notes(viewer, dataset, notes)])


def job_progress(viewer: Viewer, dataset: Dataset, job: Job, judgments: Judgments, queue: Queue) -> Progress:
    """Reports on the job that reads a version of the judgments, or that prepares its board."""
    may_change = policy.change_dataset(viewer, dataset)
    retry = Retry.after(job.errors, "judgments", judgments.columns) if may_change else None
    return replace(
        queue.progress(job, may_cancel=may_change),
        errors=dataset_errors(viewer, dataset, job.errors),
        notes=dataset_notes(viewer, dataset, job.notes),
        retry=retry
        and replace(
            retry,
            overrules_doubt=job.errors[0]["code"] in DOUBTS,
            changes_grades=job.errors[0]["code"] == "would_change_grades",
            revision=stop_revision(judgments),
            asks_scale=job.errors[0]["code"] == "which_scale",
            top_grade=job.errors[0]["data"]["top"] if job.errors[0]["code"] == "threshold_above_grades" else "",
        ),
    )


def summary_of(viewer: Viewer, dataset: Dataset, judgments: Judgments) -> JudgmentsSummary | None:
    if not policy.read_judgments(viewer, dataset):
        return None
    counts = judgments.summary
    grades = [
        GradeBin(
            dataset.task.grade_name(low) if low == high else f"{low:.4g} to {high:.4g}",
            size,
            f"{size / counts['judgments']:.1%}",
        )
        for low, high, size in reversed(counts["histogram"] if counts["graded"] else [])
    ]
    return JudgmentsSummary(
        counts["queries"],
        counts["judgments"],
        counts["documents"],
        grades,
        counts.get("judged_queries", counts["queries"]),
    )


def file_of(viewer: Viewer, dataset: Dataset, judgments: Judgments) -> JudgmentsFile | None:
    if not policy.read_judgments(viewer, dataset):
        return None
    is_later_list = judgments.lists_queries and judgments.merges  # An upload of texts does not record who sent it.
    unknown = "the dataset's owner or an organiser" if is_later_list else "a former user"
    uploader = judgments.uploader.username if judgments.uploader else unknown
    about = (judgments.file_name, judgments.size, judgments.sha256, judgments.merges, uploader, judgments.created_at)
    counts = sorted(judgments.sources.items(), key=lambda pair: -pair[1])
    sources = [Source(*reversed(source.split(":", 1)), count) for source, count in counts]  # type: ignore[call-arg]
    recipe = judgments.recipe
    is_relabelled = judgments.is_one_file and judgments.kind == SourceKind.MODEL
    return JudgmentsFile(
        judgments.version,
        *about,
        sources,
        recipe.get("model", ""),
        recipe.get("prompt", ""),
        is_relabelled,
        judgments.lists_queries,
    )


def _progress(viewer: Viewer, dataset: Dataset, queue: Queue) -> Progress:
    if dataset.lacks_judgments:
        return Progress(Status.DONE)
    judgments = current_judgments(dataset)
    if key := keys.current(dataset):
        return Progress(Status.DONE, notes=dataset_notes(viewer, dataset, judgments.notes + key.notes))
    job = first_job(dataset)
    if job.status == Status.FAILED or judgments.status in PENDING:
        return job_progress(viewer, dataset, job, judgments, queue)
    return Progress(Status.RUNNING)
