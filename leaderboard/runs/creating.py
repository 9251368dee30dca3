"""Saves new runs and queues their scoring, for uploads and for the jobs that unpack archives."""

from collections.abc import Sequence

from django.db.models import QuerySet

from leaderboard.catalog import keys
from leaderboard.catalog.models import Dataset
from leaderboard.jobs.models import Priority, Status
from leaderboard.jobs.wake import wake_on_commit
from leaderboard.runs.models import Run, Scoring


def create_runs(dataset: Dataset, runs: list[Run]) -> list[Run]:
    """The dataset must be locked."""
    for run in runs:
        run.dataset = dataset
    Run.objects.bulk_create(runs)
    queue_scorings(dataset, runs)
    return runs


def queue_scorings(dataset: Dataset, runs: Sequence[Run]) -> None:
    # A key whose own job is still to come will queue these runs itself.
    ready = [key for key in keys.in_use(dataset) if key.status == Status.DONE]
    Scoring.objects.bulk_create(Scoring(run=run, key=key) for run in runs for key in ready)
    wake_on_commit()


def queue_under_other_judges(dataset_id: int, official: QuerySet[Scoring]) -> None:
    """A run goes to the other judges once it is on the official board. The dataset must be locked."""
    if ready := [key for key in keys.of_other_judges(dataset_id) if key.status == Status.DONE]:
        runs = official.filter(status=Status.DONE, held=False).values_list("run", flat=True)
        rows = (Scoring(run_id=run, key=key, priority=Priority.BACKGROUND) for run in runs for key in ready)
        Scoring.objects.bulk_create(rows, ignore_conflicts=True)
        wake_on_commit()
