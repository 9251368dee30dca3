from collections.abc import Sequence
from typing import Any

from leaderboard.accounts.models import Viewer
from leaderboard.catalog.access import require_run_owner, visible_tasks
from leaderboard.catalog.models import Dataset, ScoreKey
from leaderboard.catalog.selectors import Progress, dataset_progress, found, job_progress
from leaderboard.jobs.models import Status
from leaderboard.runs.details import DETAILS
from leaderboard.runs.models import Run, Scoring
from metrics.notes import note


def get_run(viewer: Viewer, run_id: int) -> Run:
    runs = Run.objects.filter(id=run_id, dataset__task__in=visible_tasks(viewer))
    return found(
        runs.select_related("system", "owner", "dataset__task", "dataset__shown_key__judgments").first(), "run"
    )


def shown_scoring(run: Run, key: ScoreKey | None = None) -> Scoring | None:
    if key:
        return found(run.scorings.filter(key=key).first(), "run in this version")
    key_id = run.dataset.shown_key_id
    return run.scorings.filter(key=key_id).first() if key_id else None


def run_progress(run: Run, scoring: Scoring | None) -> Progress:
    if scoring:
        key = run.dataset.shown_key
        about_task = [item for item in key.notes if item["code"] == "above_top_grade"] if key and scoring.means else []
        return job_progress(scoring)._replace(notes=[*filter(None, [run.origin]), *about_task, *scoring.notes])
    if dataset_progress(run.dataset).status == Status.FAILED:
        reason = "the dataset's judgments could not be read. This run is scored as soon as they are uploaded again."
        return Progress(Status.FAILED, [note("failure", reason=reason).to_json()])
    return Progress(Status.QUEUED)


def details_of(run: Run) -> dict[str, Any]:
    return {"system": run.system.name} | {name: getattr(run, name) for name in DETAILS}


def same_file_as(run: Run) -> list[int]:
    """The first few earlier runs on its dataset that have the very same file."""
    earlier = Run.objects.filter(dataset=run.dataset_id, sha256=run.sha256, id__lt=run.id)
    return list(earlier.order_by("id").values_list("id", flat=True)[:5])


def runs_to_change(viewer: Viewer, dataset: Dataset, ids: Sequence[int]) -> list[Run]:
    runs = list(dataset.runs.filter(id__in=ids).select_related("system").order_by("id"))
    found(runs if len(runs) == len(set(ids)) else None, "run")
    for owner_id in {run.owner_id for run in runs}:
        require_run_owner(viewer, dataset.task, owner_id)
    return runs
