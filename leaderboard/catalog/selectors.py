"""Finds tasks and datasets for a viewer. What they may not see does not exist for them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from django.db.models import QuerySet
from django.http import Http404

from leaderboard.accounts.models import Viewer
from leaderboard.catalog.access import require_judgments_uploader, signed_in, visible_tasks
from leaderboard.catalog.models import Benchmark, Dataset, Judgments, ScoreKey, Task
from leaderboard.jobs.models import PENDING, Job, Status
from leaderboard.jobs.queue import live_workers, place_in_queue
from metrics.readers.columns.roles import QUESTIONS

Row = TypeVar("Row")


def found(row: Row | None, what: str) -> Row:
    if row is None:
        raise Http404(f"There is no such {what}, or it is not open to you.")
    return row


def get_task(viewer: Viewer, slug: str) -> Task:
    return found(visible_tasks(viewer).filter(slug=slug).first(), "task")


def visible_benchmarks(viewer: Viewer) -> QuerySet[Benchmark]:
    """A mean over part of a benchmark would mislead, and one over all of it would show a private task's scores."""
    closed = Task.objects.exclude(id__in=visible_tasks(viewer))
    return Benchmark.objects.exclude(tasks__in=closed).order_by("name", "id")


def get_benchmark(viewer: Viewer, slug: str) -> Benchmark:
    return found(visible_benchmarks(viewer).filter(slug=slug).first(), "benchmark")


def get_dataset(viewer: Viewer, task: str, slug: str) -> Dataset:
    datasets = Dataset.objects.filter(task__in=visible_tasks(viewer), task__slug=task, slug=slug)
    if dataset := datasets.select_related("task", "owner", "shown_key__judgments").first():
        return dataset
    others = ", ".join(get_task(viewer, task).datasets.values_list("slug", flat=True)[:20])
    raise Http404(f"There is no such dataset. The task has {others or 'none'}.")


def dataset_to_change(viewer: Viewer, task: str, slug: str) -> Dataset:
    dataset = get_dataset(signed_in(viewer), task, slug)
    require_judgments_uploader(viewer, dataset)
    return dataset


class Progress(NamedTuple):
    status: str
    errors: Sequence[Mapping[str, Any]] = ()
    notes: Sequence[Mapping[str, Any]] = ()
    place: int | None = None  # In the queue.
    no_worker: bool = False
    can_cancel: bool = False

    @property
    def pending(self) -> bool:
        return self.status in PENDING

    @property
    def asks(self) -> bool:
        """Whether it failed only for want of the user's word on a column or a sheet."""
        return bool(self.errors) and self.errors[0]["code"] in QUESTIONS


def job_progress(job: Job) -> Progress:
    if job.status not in PENDING:
        return Progress(job.status, job.errors, job.notes)
    return Progress(job.status, place=place_in_queue(job), no_worker=not live_workers().exists(), can_cancel=True)


def shown_keys(dataset: Dataset) -> QuerySet[ScoreKey]:
    """Every key that has been on the board, in that order."""
    keys = ScoreKey.objects.filter(judgments__dataset=dataset).exclude(shown_at=None)
    return keys.select_related("judgments").order_by("judgments__version", "revision")


def get_key(dataset: Dataset, name: str) -> ScoreKey:
    """By a name such as "2.1", or "2" for the last that version 2 was shown under."""
    match = found(re.fullmatch(r"([0-9]{1,9})(?:\.([0-9]{1,9}))?", name), "version")
    keys = shown_keys(dataset).filter(judgments__version=int(match[1]))
    return found((keys.filter(revision=int(match[2])) if match[2] else keys).last(), "version")


def current_judgments(dataset: Dataset) -> Judgments:
    """The version on the board or, before there is a board, the one being read."""
    return dataset.shown_key.judgments if dataset.shown_key else dataset.versions.latest("version")


def dataset_progress(dataset: Dataset) -> Progress:
    judgments = current_judgments(dataset)
    if dataset.shown_key:
        return Progress(Status.DONE, notes=judgments.notes + dataset.shown_key.notes)
    job: Job = dataset.target_key or judgments
    if job.status == Status.FAILED:
        return Progress(Status.FAILED, job.errors)
    return job_progress(judgments) if judgments.status in PENDING else Progress(Status.RUNNING)
