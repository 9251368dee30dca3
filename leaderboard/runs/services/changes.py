"""Changes to runs that have been uploaded."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from django.db import transaction

from leaderboard.accounts.access import policy
from leaderboard.accounts.models import Actor
from leaderboard.catalog import keys
from leaderboard.catalog.locks import locked_dataset
from leaderboard.catalog.models import Dataset
from leaderboard.common import audit, validation
from leaderboard.common.errors import ConflictError, blaming
from leaderboard.jobs.attempts import reset_fields
from leaderboard.jobs.models import PENDING, Priority, Status
from leaderboard.jobs.queue import cancel
from leaderboard.jobs.wake import wake_on_commit
from leaderboard.runs.admission import AWAITS_FIRST_SCORES, readmit
from leaderboard.runs.details import DETAILS, RUN_INPUTS, run_snapshot
from leaderboard.runs.models import Charge, Run
from leaderboard.runs.selectors import locked_run, runs_to_change
from metrics.model.conventions import check_choice


class Action(NamedTuple):
    sets: Mapping[str, bool]
    audit_text: str


ACTIONS = {
    "pin": Action({"pinned": True, "archived": False}, "Pinned {}."),
    "unpin": Action({"pinned": False}, "Unpinned {}."),
    "mark_baseline": Action({"baseline": True}, "Marked {} as a baseline."),
    "unmark_baseline": Action({"baseline": False}, "Took the baseline mark off {}."),
    "archive": Action({"archived": True, "pinned": False, "official": False}, "Archived {}."),
    "restore": Action({"archived": False}, "Restored {}."),
}


@transaction.atomic
def edit_run(actor: Actor, run: Run, values: Mapping[str, Any], revision: str = "") -> None:
    """Change the details that are given. A new "system" moves the run to its entrant's system of that name."""
    run = locked_run(run)
    policy.manage_upload.require(actor, run, "edit a run")
    before = run_snapshot(run)
    if not (
        changes := before.changes({name: values[name] for name in ("system", *DETAILS) if name in values}, revision)
    ):
        return
    audit.record(actor, run.task, f"Changed {run.describe()}: {before.describe(changes)}.")
    if name := changes.get("system"):
        policy.change_entry.require(actor, run)
        system = run.entrant.system(name)
        if run.official and system.runs.filter(dataset=run.dataset_id, phase=run.phase_id, official=True).exists():
            raise ConflictError(f"{name} has an official run on this dataset already.", field="system")
        changes |= {"system": system, "pinned": False}
    Run.objects.filter(id=run.id).update(**changes)


@transaction.atomic
def act_on_runs(actor: Actor, dataset: Dataset, run_ids: Collection[int], action: str) -> None:
    """Pin, mark or archive runs, or undo that. `action` is one of `ACTIONS`."""
    dataset = locked_dataset(dataset)
    runs = runs_to_change(actor, dataset, run_ids)
    with blaming("action"):
        sets, audit_text = ACTIONS[check_choice("action", action, tuple(ACTIONS))]
    if "baseline" in sets:
        policy.mark_baselines.require(actor, dataset.task)
    if action == "pin":
        systems = {run.system_id for run in runs}
        if len(systems) < len(runs):
            raise ConflictError("A system can have only one pinned run.", field="runs")
        dataset.runs.filter(system__in=systems).update(pinned=False)
    dataset.runs.filter(id__in=run_ids).update(**sets)
    for run in runs:
        if any(getattr(run, name) != value for name, value in sets.items()):
            audit.record(actor, dataset.task, audit_text.format(run.describe()))


@transaction.atomic
def retry_run(actor: Actor, run: Run, columns: Mapping[str, str] | None = None) -> None:
    """Queue a run again if it failed, optionally with another choice of columns."""
    run = locked_run(run)
    policy.manage_upload.require(actor, run, "have a run read again")
    changes = validation.clean(RUN_INPUTS, {} if columns is None else {"columns": columns})
    failed = run.scorings.filter(key__in=keys.in_use(run.dataset), status=Status.FAILED)
    if not (first := failed.first()):
        return
    if first.errors[0]["code"] != "failure":  # After a fault of the site, a retry is allowed past the deadline too.
        policy.change_entry.require(actor, run)
    readmit(run)
    failed.update(**reset_fields(), priority=Priority.UPLOAD)
    Run.objects.filter(id=run.id).update(**changes)
    audit.record(actor, run.task, f"Had {run.describe()} read again.")
    wake_on_commit()


@transaction.atomic
def cancel_run(actor: Actor, run: Run) -> None:
    """Stop the scoring of a run that has no scores yet. A run on the board is never left out of a re-scoring."""
    run = locked_run(run)
    policy.manage_upload.require(actor, run, "cancel a run")
    policy.change_entry.require(actor, run)
    if run.scorings.filter(key=keys.current(run.dataset), status__in=PENDING).exists():
        cancel(run.scorings.filter(key__in=keys.in_use(run.dataset)))
        audit.record(actor, run.task, f"Cancelled {run.describe()}.")
        keys.switch_if_ready(run.dataset_id)


@transaction.atomic
def delete_run(actor: Actor, run: Run) -> None:
    """Delete a run with its file and scores. That gives nothing back to a quota."""
    run = locked_run(run)
    policy.manage_upload.require(actor, run, "delete a run")
    policy.change_entry.require(actor, run)
    Charge.objects.filter(runs__in=Run.objects.filter(AWAITS_FIRST_SCORES, id=run.id)).update(spent=True)
    audit.record(actor, run.task, f"Deleted {run.describe()}.")
    Run.objects.filter(id=run.id).delete()
    keys.switch_if_ready(run.dataset_id)  # It may have been the last run that a re-scoring was waiting for.
