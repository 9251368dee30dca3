from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from leaderboard.accounts.models import Viewer
from leaderboard.catalog.access import signed_in, visible_tasks
from leaderboard.catalog.models import Dataset, ScoreKey
from leaderboard.catalog.selectors import Progress, dataset_progress, found, job_progress
from leaderboard.jobs.messages import Worded
from leaderboard.jobs.models import Status
from leaderboard.runs.access import (
    holds,
    is_sealed,
    require_holder,
    require_unfixed,
    sealed_runs,
    shown_run_errors,
    shown_run_notes,
    visible_runs,
)
from leaderboard.runs.details import DETAILS
from leaderboard.runs.models import Run, Scoring, Submission
from metrics.model.notes import note


def get_run(viewer: Viewer, run_id: int) -> Run:
    runs = Run.objects.filter(id=run_id, dataset__task__in=visible_tasks(viewer))
    related = ("system__team", "owner", "phase", "dataset__task", "dataset__shown_key__judgments")
    run = found(runs.select_related(*related).first(), "run")
    return found(run if visible_runs(viewer, run.dataset).filter(id=run.id).exists() else None, "run")


def get_submission(viewer: Viewer, submission_id: int) -> Submission:
    row = Submission.objects.filter(id=submission_id, task__in=visible_tasks(viewer)).first()
    return found(row if row and holds(viewer, row) else None, "submission")


def run_to_change(viewer: Viewer, run_id: int, action: str = "change a run") -> Run:
    run = get_run(signed_in(viewer), run_id)
    require_holder(viewer, run, action)
    return run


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


def same_files(viewer: Viewer, dataset: Dataset, runs: Sequence[Run]) -> dict[int, list[int]]:
    """For each, the first few earlier runs that have the very same file."""
    by_digest: dict[str, list[int]] = defaultdict(list)
    alike = visible_runs(viewer, dataset).filter(sha256__in={run.sha256 for run in runs})
    for digest, run_id in alike.order_by("id").values_list("sha256", "id"):
        by_digest[digest].append(run_id)
    return {run.id: [other for other in by_digest[run.sha256][:5] if other < run.id] for run in runs}


def same_file_as(run: Run, viewer: Viewer) -> list[int]:
    return same_files(viewer, run.dataset, [run])[run.id]


def runs_to_change(viewer: Viewer, dataset: Dataset, ids: Sequence[int]) -> list[Run]:
    runs = list(visible_runs(viewer, dataset).filter(id__in=ids).select_related("system__team", "phase").order_by("id"))
    found(runs if len(runs) == len(set(ids)) else None, "run")
    for run in {(run.system_id, run.owner_id, run.phase_id, run.disqualified): run for run in runs}.values():
        require_holder(viewer, run)
        require_unfixed(viewer, run)
    return runs


class Outcome(NamedTuple):
    """What became of a run, as far as one viewer may know."""

    run: Run
    progress: Progress
    errors: list[Worded]
    notes: list[Worded]
    scoring: Scoring | None  # None until it is done, and while its scores are sealed.
    sealed: bool

    @property
    def status(self) -> str:
        return "valid" if self.sealed and self.progress.status == Status.DONE else self.progress.status

    @property
    def headline(self) -> str:
        """Its primary metric, at the task's threshold."""
        if not self.scoring:
            return ""
        key = self.scoring.key
        metric = key.rules.for_means_only().primary
        level = key.levels.find(key.rules.threshold) if metric.is_binary else 0
        return f"{metric.label} {0 if level is None else self.scoring.means[metric.name][level]:.4f}"


def outcome(viewer: Viewer, run: Run, key: ScoreKey | None = None) -> Outcome:
    return _outcome(viewer, run, shown_scoring(run, key), sealed=is_sealed(viewer, run))


def outcomes(viewer: Viewer, dataset: Dataset, runs: Sequence[Run]) -> list[Outcome]:
    scorings = {row.run_id: row for row in Scoring.objects.filter(key=dataset.shown_key_id, run__in=runs)}
    sealed = set(sealed_runs(viewer, dataset).values_list("id", flat=True))
    return [_outcome(viewer, run, scorings.get(run.id), sealed=run.id in sealed) for run in runs]


def _outcome(viewer: Viewer, run: Run, scoring: Scoring | None, *, sealed: bool) -> Outcome:
    progress = run_progress(run, scoring)
    errors, notes = shown_run_errors(viewer, run, progress.errors), shown_run_notes(viewer, run, progress.notes)
    return Outcome(run, progress, errors, notes, None if sealed or progress.status != Status.DONE else scoring, sealed)
