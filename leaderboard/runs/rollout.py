"""Brings a dataset's board from its shown key to its target key, all at once."""

from dataclasses import asdict

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from leaderboard.catalog.keys import lock_dataset
from leaderboard.catalog.models import Dataset, ScoreKey
from leaderboard.catalog.stored import judgment_arrays
from leaderboard.jobs.attempts import Attempt
from leaderboard.jobs.models import PENDING, Priority, Status
from leaderboard.jobs.wake import wake_on_commit
from leaderboard.runs.models import Scoring
from metrics.engine.scoring import convention_notes
from metrics.model.levels import Levels


def roll_out(key: ScoreKey, attempt: Attempt) -> None:
    """Works out a new key's levels, and queues every run under it."""
    rules, judgments, dataset_id = key.rules, judgment_arrays(key.judgments), key.judgments.dataset_id
    levels = Levels.of(judgments, [rules.threshold, *rules.extra_thresholds])
    positives = [judgments.positives(level) for level in levels.values]
    with attempt.finishing(
        convention_notes(judgments, rules.metrics, [rules.threshold], rules.conventions),
        lock=lambda: lock_dataset(dataset_id),
        level_data=asdict(levels),
        level_counts=[[int(counts.sum()), int((counts == 0).sum())] for counts in positives],
    ):
        dataset = Dataset.objects.get(id=dataset_id)
        Scoring.objects.bulk_create(_scorings(dataset, key))
        switch_if_ready(dataset_id)
        wake_on_commit()


def _scorings(dataset: Dataset, key: ScoreKey) -> list[Scoring]:
    shown = dataset.shown_key
    priority = Priority.BACKGROUND if shown else Priority.UPLOAD
    scorings = {
        run: Scoring(run_id=run, key=key, priority=priority)
        for run in dataset.runs.order_by("id").values_list("id", flat=True)
    }
    for failed in shown.scorings.filter(status=Status.FAILED) if shown else ():
        if failed.errors[0]["code"] == "cancelled" or (shown and _reads_alike(shown, key)):
            ended = {"status": failed.status, "errors": failed.errors, "ended_at": failed.ended_at}
            scorings[failed.run_id] = Scoring(run_id=failed.run_id, key=key, **ended)
    return list(scorings.values())


def _reads_alike(old: ScoreKey, new: ScoreKey) -> bool:
    """Whether a file that was refused under one key would be refused again under the other."""
    same_rules = old.rules.duplicates == new.rules.duplicates and old.engine_version == new.engine_version
    return same_rules and old.judgments_id == new.judgments_id


@transaction.atomic
def switch_if_ready(dataset_id: int) -> None:
    """A dataset's first key is shown at once; a later one when every run is done or failed under it."""
    dataset = lock_dataset(dataset_id)
    target = dataset and dataset.target_key
    if not dataset or not target or target.id == dataset.shown_key_id or target.status != Status.DONE:
        return
    if dataset.shown_key_id and target.scorings.filter(status__in=PENDING).exists():
        return
    ScoreKey.objects.filter(id=target.id).update(
        shown_at=timezone.now(), revision=target.judgments.keys.exclude(shown_at=None).count() + 1
    )
    outgoing = Scoring.objects.filter(key=dataset.shown_key_id)
    outgoing.filter(run__pinned=True).update(was_pinned=True)
    outgoing.filter(run__archived=True).update(was_archived=True)
    Dataset.objects.filter(id=dataset_id).update(shown_key=target)


def after_scoring(job: Scoring) -> None:
    if not Scoring.objects.filter(key=job.key_id, status__in=PENDING).exists():
        for dataset_id in (
            Dataset.objects.filter(target_key=job.key_id).exclude(shown_key=job.key_id).values_list("id", flat=True)
        ):
            switch_if_ready(dataset_id)


def switch_ready_boards() -> None:
    waiting = Dataset.objects.filter(target_key__status=Status.DONE).exclude(shown_key=F("target_key"))
    for dataset_id in waiting.values_list("id", flat=True):
        switch_if_ready(dataset_id)
