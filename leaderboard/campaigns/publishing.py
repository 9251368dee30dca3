"""A phase's final board."""

from dataclasses import replace

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from leaderboard.accounts.models import User
from leaderboard.boards.activity import rescoring
from leaderboard.boards.entries import scored_entries
from leaderboard.boards.overall import Overall, Part, ready_datasets
from leaderboard.boards.scope import Scope
from leaderboard.boards.standings import MEANS_ONLY, Standings
from leaderboard.boards.tables import Table
from leaderboard.campaigns.frozen import Results, freeze
from leaderboard.campaigns.models import FinalBoard
from leaderboard.campaigns.official import final_runs
from leaderboard.catalog import audit
from leaderboard.catalog.keys import lock_dataset, lock_task
from leaderboard.catalog.models import Dataset, Phase
from leaderboard.catalog.receipts import ConflictError
from leaderboard.jobs.models import PENDING
from leaderboard.runs.admission import AWAITS_FIRST_SCORES

_HIDDEN_THEN = "The judgments were hidden at publication, so there are no intervals or tests."


def _part(dataset: Dataset, runs: list[int]) -> Part:
    """As the public will see it once the phase is no longer blind, with the organisers' baselines."""
    scope = replace(Scope.of(dataset, key=dataset.shown_key), sealed=None)
    baselines = dataset.runs.filter(phase=None, baseline=True, archived=False, disqualified="")
    entries = scored_entries(scope, runs=[*runs, *baselines.values_list("id", flat=True)])
    return Part.of(scope, [entry._replace(pinned=False) for entry in entries])


def _dataset_table(part: Part) -> Table:
    table = Standings(part.scope, list(part.entries.values()), part.scope.rules.primary).table()
    notes = [_HIDDEN_THEN if note == MEANS_ONLY else note for note in table.notes]
    return replace(table, name=f"board-{part.dataset.slug}", title=f"{part.dataset.name}, {table.title}", notes=notes)


def final_results(phase: Phase) -> Results | None:
    """What would be published now."""
    runs = final_runs(phase.runs.all())
    datasets = [dataset for dataset in ready_datasets(phase.task) if phase.covers(dataset)]
    parts = [_part(dataset, [run.id for run in runs if run.dataset_id == dataset.id]) for dataset in datasets]
    overall = Overall(phase.task, parts, [part for part in parts if part.dataset.counts] or parts)
    if not overall.systems or not overall.is_settled:
        return None
    tables = [overall.table(overall.scope.rules.primary)] if len(parts) > 1 else []
    subject = overall.subject._replace(title=f"{phase.task.name}, results of {phase.name}")
    return Results(subject, tables + [_dataset_table(part) for part in parts if part.entries])


def needs_correction(phase: Phase) -> bool:
    """Whether the live boards have gone on to other judgments or other scoring since its last final board."""
    published_at = phase.final_boards.values_list("created_at", flat=True).last()
    newer = phase.task.datasets.filter(shown_key__shown_at__gt=published_at) if published_at else ()
    return any(map(phase.covers, newer))


def why_not_publishable(user: User, phase: Phase) -> str:
    extended = phase.extensions.aggregate(last=Max("closes_at"))["last"]
    if not phase.closes_at:
        return "The phase has no closing time. Give it one first."
    if timezone.now() < (last := max(phase.closes_at, extended or phase.closes_at)):
        return f"It takes runs until {audit.in_utc(last)}{' through an extension' * (last > phase.closes_at)}."
    if phase.submissions.filter(status__in=PENDING).exists() or phase.runs.filter(AWAITS_FIRST_SCORES).exists():
        return "Some runs that came in time have not been scored yet."
    if any(rescoring(dataset, user).rescored for dataset in ready_datasets(phase.task) if phase.covers(dataset)):
        return "The runs are being scored again. Wait until that is done."
    return ""


@transaction.atomic
def publish(user: User, phase: Phase, comment: str = "") -> FinalBoard:
    """Freezes the final board and, if the phase was blind, shows its scores everywhere."""
    lock_task(phase.task_id)
    phase = Phase.objects.get(id=phase.id)
    for dataset in phase.task.datasets.order_by("id"):
        lock_dataset(dataset.id)
    if reason := why_not_publishable(user, phase):
        raise ConflictError(reason)
    if not (results := final_results(phase)):
        raise ConflictError("There is no valid run to publish.")
    number = phase.task.final_boards.count() + 1
    board = phase.final_boards.create(task=phase.task, number=number, comment=comment, content=freeze(results))
    Phase.objects.filter(id=phase.id, published_at=None).update(published_at=board.created_at)
    audit.record(user, phase.task, f"Published the results of {phase.name} as final board {number}. {comment}".strip())
    return board
