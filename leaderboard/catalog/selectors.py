"""Finds tasks and datasets for a viewer. What they may not see does not exist for them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from django.http import Http404

from leaderboard.accounts.models import Viewer
from leaderboard.catalog.access import visible_tasks
from leaderboard.catalog.models import Dataset, Judgments, Task
from leaderboard.jobs.models import PENDING, Job, Status

Row = TypeVar("Row")


def found(row: Row | None, what: str) -> Row:
    if row is None:
        raise Http404(f"There is no such {what}, or it is not open to you.")
    return row


def get_task(viewer: Viewer, slug: str) -> Task:
    return found(visible_tasks(viewer).filter(slug=slug).first(), "task")


def get_dataset(viewer: Viewer, task: str, slug: str) -> Dataset:
    datasets = Dataset.objects.filter(task__in=visible_tasks(viewer), task__slug=task, slug=slug)
    return found(datasets.select_related("task", "owner", "shown_key__judgments").first(), "dataset")


class Progress(NamedTuple):
    status: str
    errors: Sequence[Mapping[str, Any]] = ()
    notes: Sequence[Mapping[str, Any]] = ()

    @property
    def pending(self) -> bool:
        return self.status in PENDING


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
    return Progress(Status.QUEUED if judgments.status == Status.QUEUED else Status.RUNNING)
