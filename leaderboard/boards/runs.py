"""The pages of runs and submissions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from django.db import models
from django.urls import reverse

from leaderboard.accounts.access import policy
from leaderboard.accounts.access.messages import run_errors, run_notes
from leaderboard.accounts.models import Viewer
from leaderboard.boards.choices import DEFAULT_CHOICES, BoardChoices
from leaderboard.boards.movement import means_table
from leaderboard.boards.queries import run_queries_table
from leaderboard.boards.report import BoardInfo, Report, about
from leaderboard.boards.scores.entries import RunWarning, bare_entry, poorly_judged
from leaderboard.boards.scores.per_query import segment_means
from leaderboard.boards.scores.scope import OpenScope, Scope
from leaderboard.boards.scores.wording import choice_words
from leaderboard.catalog.models import Dataset, Phase, Task
from leaderboard.catalog.reads.datasets import Offer, offers
from leaderboard.catalog.reads.find import datasets_of, is_unreadable
from leaderboard.catalog.shared import keys
from leaderboard.common.errors import found
from leaderboard.common.wording import NoteText, render_notes
from leaderboard.jobs.models import Status
from leaderboard.jobs.queue import Progress, Queue, Retry, answers_about
from leaderboard.runs.models import Run, Scoring, Submission
from leaderboard.runs.reads.find import (
    same_files,
    sealed_runs,
    seals_any,
    visible_runs,
    why_not_replaceable,
    with_owners,
)
from leaderboard.runs.shared.details import DETAILS, run_snapshot
from rankboard.metrics.analysis.coverage import COVERAGE
from rankboard.metrics.analysis.fusion import METHODS
from rankboard.metrics.model.notes import note
from rankboard.metrics.readers.run_extras import Usage
from rankboard.params import Flat, flat_params
from rankboard.tables.table import Table


@dataclass(frozen=True)
class Parent:
    run: int | None  # None, like the system, while a blind phase keeps it from the viewer.
    system: str | None
    weight: float
    deleted: bool


@dataclass(frozen=True)
class Fusion:
    method: str
    parents: list[Parent]

    @property
    def method_in_words(self) -> str:
        return METHODS[self.method]

    @property
    def is_weighted(self) -> bool:
        return any(parent.weight != 1 for parent in self.parents)


def fusions(viewer: Viewer, runs: Sequence[Run]) -> dict[int, Fusion]:
    """Maps the id of each fused run to its fusion.

    A parent has its current name or, once deleted, the name that it had.
    """
    if not (fused := [run for run in runs if run.fusion]):
        return {}
    ids, datasets = {p["run"] for run in fused for p in run.fusion["parents"]}, list({run.dataset for run in fused})
    names = dict(visible_runs(viewer, datasets).filter(id__in=ids).values_list("id", "system__name"))
    existing = set(Run.objects.filter(id__in=ids).values_list("id", flat=True))

    def parent_of(child: Run, run: int, system: str, weight: float) -> Parent:
        if run in names:
            return Parent(run, names[run], weight, deleted=False)
        # A deleted run may have been sealed.
        if run not in existing and (policy.inspect_upload(viewer, child) or not seals_any(viewer, [child.dataset])):
            return Parent(run, system, weight, deleted=True)
        return Parent(None, None, weight, deleted=False)

    return {
        run.id: Fusion(run.fusion["method"], [parent_of(run, **parent) for parent in run.fusion["parents"]])
        for run in fused
    }


_HELD = NoteText("This run is kept off the board, since its file may be the wrong one.", True, "held")


@dataclass(frozen=True)
class RunReport:
    id: int
    dataset: Dataset
    system: str
    system_id: int
    owner: str
    team: str | None
    phase: Phase | None
    created_at: datetime
    sha256: str
    details: Mapping[str, Any]  # Its parameters, tags and the rest of `DETAILS`.
    usage: Usage
    pinned: bool
    baseline: bool
    archived: bool
    official: bool
    held: bool  # Kept off the board, as its file may be the wrong one.
    disqualified: bool
    disqualified_reason: str  # For its team and the organisers, like the next two.
    path_in_archive: str
    revision: str | None
    unpacked_runs: list[int]
    same_file_as: list[int]
    fusion: Fusion | None
    progress: Progress
    sealed: bool
    scores: dict[str, float]  # Empty until it is scored, and while it is sealed.
    headline: str  # Its primary metric.
    judged_share: float | None  # Of its top 10. None where judgments are hidden, or list only relevant documents.
    segment: str | None  # The one that those scores are over.
    judge: str | None  # The one that they are under, if not the official one.
    model_share: float | None
    model_labelled: bool  # Whether a model gave any of the grades.
    awaits_judgments: bool  # Whether it is accepted, and has no scores since nothing is judged yet.

    @property
    def has_warnings(self) -> bool:
        return any(note.warning for note in self.progress.notes)

    @property
    def url(self) -> str:
        return reverse("run", args=[self.id])

    @property
    def status(self) -> str:
        return "valid" if self.sealed and self.progress.status == Status.DONE else self.progress.status


@dataclass(frozen=True, kw_only=True)
class RunDetails(Report):
    offers: list[Offer]
    run: RunReport
    params: list[tuple[str, Flat]]
    file: tuple[str, int] | None  # Its name and size, for a viewer who may download it.
    locked_because: str  # Why its team can no longer change it.
    can_replace: bool
    can_use_anyway: bool
    taken_name: str  # The system that it may be a new run of, for a viewer who can say so.
    board: BoardInfo | None = None
    reading: Mapping[str, Any] | None = None
    depth: int | None = None
    means: Table | None = None
    queries: Table | None = None

    @property
    def caveats(self) -> list[str]:
        own = [f"{self.run.system}: {note.text}" for note in self.run.progress.notes if note.warning]
        return [*own, *(self.board.caveats if self.board else ())]


@dataclass(frozen=True)
class SubmissionReport:
    id: int
    task: Task
    system: str
    file_name: str
    created_at: datetime
    phase: Phase | None
    progress: Progress
    runs: list[RunReport]

    @property
    def is_busy(self) -> bool:
        return self.progress.pending or any(run.progress.pending for run in self.runs)

    @property
    def scored_nothing(self) -> bool:
        return not self.progress.pending and all(run.progress.errors for run in self.runs)


def run_reports(viewer: Viewer, runs: Sequence[Run], choices: BoardChoices = DEFAULT_CHOICES) -> list[RunReport]:
    """Reports on these runs, in a fixed number of queries.

    The runs must be visible to the viewer, with their owners and datasets loaded.
    """
    datasets = list({run.dataset for run in runs})
    if choices.version:
        found(all(dataset.has_board for dataset in datasets) or None, "version")
    scopes = {dataset: Scope.of(viewer, dataset, choices) for dataset in datasets if dataset.has_board}
    stored = Scoring.objects.filter(key__in=[scope.key for scope in scopes.values()], run__in=runs)
    scorings = {row.run_id: row for row in stored}
    if choices.version or any(scope.judge for scope in scopes.values()):
        found(len(scorings) == len(runs) or None, "run in this version" if choices.version else "run under this judge")
    sealed = set[int]()
    if seals_any(viewer, datasets):
        sealed.update(
            sealed_runs(viewer, datasets).filter(id__in=[run.id for run in runs]).values_list("id", flat=True)
        )
    queue, same, fused = Queue(scorings.values()), same_files(viewer, runs), fusions(viewer, runs)
    models.prefetch_related_objects([dataset for dataset in datasets if not dataset.has_board], "all_versions")

    scored = [row for row in scorings.values() if row.means and row.run_id not in sealed]
    means = [{row.run_id: row.means for row in scored if row.key_id == own.key.id} for own in scopes.values()]
    for own, found_means in zip(scopes.values(), means, strict=True):
        if own.segment:
            found_means.update(
                zip(list(found_means), segment_means(own, [scorings[run].id for run in found_means]), strict=True)
            )
    in_segment = {run: one for own in means for run, one in own.items()} if choices.segment else {}
    coverage = poorly_judged(list(scopes.values()), means)

    def report(run: Run) -> RunReport:
        scope, scoring, is_theirs = scopes.get(run.dataset), scorings.get(run.id), policy.inspect_upload(viewer, run)
        scores, headline, judged_share = {}, "", None
        is_shown = run.id not in sealed and not _is_withheld(viewer, run, scoring)
        if scope and scope.has_scores and scoring and scoring.status == Status.DONE and is_shown:
            metric = scope.settings.for_means_only().primary
            means = in_segment.get(run.id) or (scoring.judged_means if choices.judged_only else scoring.means)
            scores = scope.scores(means)
            label = f"{metric.label}{scope.judged_only_words(metric)}{choice_words(scope)}"
            headline = f"{label} {scope.mean(means, metric):.4f}"
            if scope.shows_coverage:
                judged_share = scope.mean(scoring.means, COVERAGE)
        return RunReport(
            **{name: getattr(run, name) for name in _PUBLIC_FIELDS},
            system=run.system.name,
            owner=run.owner.username,
            team=run.system.team.name if run.system.team else None,
            details={name: getattr(run, name) for name in DETAILS},
            disqualified=bool(run.disqualified),
            disqualified_reason=run.disqualified if is_theirs else "",
            path_in_archive=run.origin.get("data", {}).get("path", "") if is_theirs else "",
            revision=run_snapshot(run).revision if policy.manage_upload(viewer, run) else None,
            unpacked_runs=run.origin.get("others", []),
            same_file_as=same[run.id],
            fusion=fused.get(run.id),
            held=bool(scoring and scoring.held),
            progress=_progress(viewer, run, scoring, queue, coverage.get(run.id)),
            sealed=run.id in sealed,
            scores=scores,
            headline=headline,
            judged_share=judged_share,
            model_labelled=bool(scope and scope.key.judgments.model_sources),
            awaits_judgments=bool(scope and not scope.has_scores and scoring and scoring.status == Status.DONE),
            segment=choices.segment,
            judge=scope.choices.judge if scope else None,
            model_share=scoring.model_share if isinstance(scope, OpenScope) and scoring and scores else None,
        )

    return list(map(report, runs))


_PUBLIC_FIELDS = (
    "id",
    "dataset",
    "system_id",
    "phase",
    "created_at",
    "sha256",
    "pinned",
    "baseline",
    "archived",
    "official",
    "usage",
)


def _is_withheld(viewer: Viewer, run: Run, scoring: Scoring | None) -> bool:
    """A held run may be the wrong file and a private one, so others get neither its scores nor its notes."""
    return bool(scoring and scoring.held) and not policy.see_held_run(viewer, run)


def _progress(viewer: Viewer, run: Run, scoring: Scoring | None, queue: Queue, coverage: RunWarning | None) -> Progress:
    if not scoring:
        if not is_unreadable(run.dataset):
            return Progress(Status.QUEUED)
        reason = "the dataset's judgments could not be read. This run is scored as soon as they are uploaded again."
        return Progress(Status.FAILED, run_errors(viewer, run, [note("failure", reason=reason).to_json()]))
    if _is_withheld(viewer, run, scoring):
        return Progress(scoring.status, notes=[_HELD])
    key, may_change = keys.current(run.dataset), policy.manage_upload(viewer, run)
    about_task = [item for item in key.notes if item["code"] == "above_top_grade"] if key and scoring.means else []
    notes = run_notes(viewer, run, [*filter(None, [run.origin]), *about_task, *scoring.notes])
    if run.taken_name and may_change:
        notes += render_notes([note("name_taken", name=run.taken_name).to_json()], may_read_judgments=False)
    if coverage:
        text = f"The score may be too low, since unjudged documents count as not relevant: {coverage.text}."
        notes.append(NoteText(text, True, "poorly_judged"))
    if scoring.held:
        notes.append(_HELD)
    errors = run_errors(viewer, run, scoring.errors)
    progress = replace(queue.progress(scoring, may_cancel=may_change), errors=errors, notes=notes)
    retry = Retry.after(scoring.errors, "run", run.columns)
    if not retry and progress.question:
        retry = Retry("run", run.columns, answers=answers_about("run", progress.question.answers))
    return replace(progress, retry=retry if may_change else None)


def list_runs(viewer: Viewer, dataset: Dataset, offset: int, limit: int) -> tuple[int, list[RunReport]]:
    """How many there are, and one page of them, the newest first."""
    every = with_owners(visible_runs(viewer, [dataset])).order_by("-id")
    runs = list(every[offset : offset + limit])
    for run in runs:
        run.dataset = dataset
    return every.count(), run_reports(viewer, runs)


def read_run(viewer: Viewer, run: Run, choices: BoardChoices) -> RunDetails:
    [report], may_download = run_reports(viewer, [run], choices), policy.download_run(viewer, run)
    is_locked = policy.manage_upload(viewer, run) and not policy.change_entry(viewer, run)
    if is_locked:
        may_retry = any(error.code == "failure" for error in report.progress.errors)
        progress = replace(report.progress, can_cancel=False, retry=report.progress.retry if may_retry else None)
        report = replace(report, progress=progress)
    may_change = policy.manage_upload(viewer, run) and not is_locked
    needs_file = bool(report.progress.errors or report.held) and may_change
    details = RunDetails(
        offers=offers(viewer, run.dataset, [*report.progress.errors, *report.progress.notes]),
        can_replace=needs_file and not why_not_replaceable(run),
        can_use_anyway=report.held and may_change and policy.overrule_doubt(viewer, run),
        taken_name=run.taken_name if may_change else "",
        run=report,
        params=sorted((flat_params(run.params) | flat_params(run.usage)).items()),
        file=(run.file_name, run.size) if may_download else None,
        locked_because=policy.why_locked(run) if is_locked else "",
    )
    if not report.scores:
        return details
    scope = Scope.of(viewer, run.dataset, choices)
    entry = bare_entry(scope, run.id)
    details = replace(details, **about(scope, links_moment=False), means=means_table(scope, entry))
    if may_download:
        reading = run.stored_ranks.get(judgments=scope.key.judgments).reading
        details = replace(details, reading=reading | ({} if isinstance(scope, OpenScope) else {"queries": None}))
    if not isinstance(scope, OpenScope):
        return details
    queries = run_queries_table(scope, entry).sorted_by_default("query", is_main=True)
    return replace(details, depth=entry.depth, queries=queries)


def read_submission_report(viewer: Viewer, submission: Submission) -> SubmissionReport:
    policy.inspect_upload.require(viewer, submission, "see a submission")
    datasets = {dataset.id: dataset for dataset in datasets_of(submission.task)}
    runs = list(with_owners(submission.runs.order_by("dataset")))
    for run in runs:
        run.dataset = datasets[run.dataset_id]
    progress = replace(
        Queue([submission]).progress(submission),
        errors=render_notes(submission.errors, may_read_judgments=False),
        notes=render_notes(submission.notes, may_read_judgments=False),
    )
    about_it = (submission.system.name, submission.file_name, submission.created_at, submission.phase)
    return SubmissionReport(submission.id, submission.task, *about_it, progress, run_reports(viewer, runs))
