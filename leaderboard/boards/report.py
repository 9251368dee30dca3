"""What every read of a board returns: its choices, its permanent link, and the work that is under way on it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Max, Q, QuerySet
from django.urls import reverse

from leaderboard.accounts.access import policy
from leaderboard.accounts.access.messages import FOR_THE_DATASET, run_errors, run_notes
from leaderboard.accounts.access.visibility import own_run_filter
from leaderboard.accounts.models import Viewer
from leaderboard.boards.choices import BoardChoices
from leaderboard.boards.scores.entries import Entry, warning_notes
from leaderboard.boards.scores.reported import last_reported
from leaderboard.boards.scores.scope import Level, OpenScope, Scope
from leaderboard.boards.scores.wording import caveats_of, conventions_of, judge_label, subject_of
from leaderboard.catalog.models import Dataset, Judge, Phase
from leaderboard.catalog.shared import keys
from leaderboard.common.errors import found
from leaderboard.common.wording import in_utc, render_notes
from leaderboard.jobs.models import ENDED, PENDING, Status
from leaderboard.jobs.queue import Progress, Queue
from leaderboard.runs.jobs.reducing import DOUBTS
from leaderboard.runs.models import Scoring
from leaderboard.runs.reads.find import sealed_runs, seals_any, visible_runs
from rankboard.metrics.analysis.verdict import Verdict
from rankboard.metrics.measures.names import Metric
from rankboard.tables.exports import Subject
from rankboard.tables.table import Table

_ONLY_RUNS = "Reported scores have no other threshold, no segments and no test over queries, so they are not here."


def last_change(scopes: Sequence[Scope]) -> datetime:
    """When these boards last changed for their viewer. The clock would do too, but gives another link at each visit."""
    first, datasets = scopes[0], [scope.dataset for scope in scopes]
    scorings = Scoring.objects.filter(
        key__in=[key for scope in scopes for key in scope.judges.values()], status=Status.DONE
    )
    if seals_any(first.viewer, datasets):
        scorings = scorings.exclude(run__in=sealed_runs(first.viewer, datasets))
    moments = [
        *scorings.aggregate(Max("ended_at"), Max("run__past_states__until")).values(),
        *(key.shown_at for scope in scopes for key in scope.judges.values()),
        *(phase.published_at for dataset in datasets for phase in dataset.phases),
    ]
    return max(filter(None, moments))


def segments_version(scopes: Sequence[Scope], choices: BoardChoices) -> int | None:
    """A link that is already permanent keeps its own, and with it any warning."""
    return choices.segments_version or sum(scope.segments_version for scope in scopes) or None


def replaced_segments(scopes: Sequence[Scope], choices: BoardChoices) -> list[str]:
    """A warning if the link was made under another queries file."""
    if choices.segments_version in (None, sum(scope.segments_version for scope in scopes)):
        return []
    return [
        "The queries' further columns have changed since this link was made. Segments and weighted means follow the "
        "new ones, so their numbers may differ from those that the link first showed. Means over all queries are the "
        "same."
    ]


LISTED_UNRANKED = 30


class Unranked(NamedTuple):
    system: str
    url: str
    progress: Progress
    replace_url: str  # Where another file is what it needs, and the viewer may send one.


class Activity(NamedTuple):
    waiting: Sequence[Unranked] = ()
    waiting_count: int = 0
    failed: Sequence[Unranked] = ()
    failed_count: int = 0
    held: Sequence[Unranked] = ()  # Each with its doubt as the error.
    doubtful: Sequence[Unranked] = ()  # For organisers: on the board only because the judgments are hidden.


class Rescoring(NamedTuple):
    text: str
    ended: int = 0
    total: int = 0
    has_failed: bool = False
    stranded: Sequence[Unranked] = ()  # Runs that the site failed to score again, as far as the viewer may see them.
    can_retry: bool = False


def activity(viewer: Viewer, dataset: Dataset, judge: Judge | None = None) -> Activity:
    """Everyone sees what is waiting; a failed or doubtful run is listed for those who can do something about it."""
    scorings = Scoring.objects.filter(key=keys.current(judge or dataset)).select_related("run__system")
    if seals_any(viewer, [dataset]):
        scorings = scorings.exclude(run__in=sealed_runs(viewer, [dataset]).exclude(own_run_filter(viewer)))
    waiting = scorings.filter(status__in=PENDING).order_by("id")
    pending = list(waiting[:LISTED_UNRANKED])
    queue = Queue(
        [row for row in pending if row.status == Status.QUEUED][:1] or pending
    )  # Only the first gets a place.

    def unranked(row: Scoring) -> Unranked:
        row.run.dataset = dataset
        doubts = [note for note in row.notes if note["code"] in DOUBTS]
        cure = [note for note in row.notes if note["code"] == "maybe_chunks" and doubts]  # The file is right, then.
        errors = run_errors(viewer, row.run, row.errors[:1]) or run_notes(viewer, row.run, cure or doubts[-1:])
        progress = replace(queue.progress(row), errors=errors)
        needs_file = errors and not (judge or cure or progress.needs_choice) and policy.take_part(viewer, dataset.task)
        replace_url = reverse("replace_file", args=[row.run_id]) if needs_file else ""
        return Unranked(row.run.system.name, row.run.get_absolute_url(), progress, replace_url)

    count = waiting.count() if pending else 0
    stopped = _needing_attention(viewer, dataset, scorings) if viewer.is_authenticated else scorings.none()
    latest = list(stopped.order_by("-run_id")[:LISTED_UNRANKED])
    return Activity(
        list(map(unranked, pending)),
        count,
        [unranked(row) for row in latest if not row.doubtful],
        stopped.filter(doubtful=False).count() if latest else 0,
        [unranked(row) for row in latest if row.held],
        [unranked(row) for row in latest if row.doubtful and not row.held],
    )


def _needing_attention(viewer: Viewer, dataset: Dataset, scorings: QuerySet[Scoring]) -> QuerySet[Scoring]:
    # With hidden judgments, that a run is doubtful is for the organisers alone to know.
    is_secret = Q(doubtful=True) if dataset.is_hidden and policy.organise(viewer, dataset.task) else Q(held=True)
    failed = scorings.filter(
        Q(status=Status.FAILED) | Q(held=True) | is_secret, run__archived=False, run__disqualified=""
    )
    if not policy.organise(viewer, dataset.task):
        is_theirs = Q(run__in=dataset.runs.filter(own_run_filter(viewer)))
        if policy.change_dataset(viewer, dataset):
            is_theirs |= Q(errors__0__code__in=FOR_THE_DATASET)
        failed = failed.filter(is_theirs)
    return failed


def rescoring(viewer: Viewer, dataset: Dataset, judge: Judge | None = None) -> Rescoring | None:
    """None unless the board is on its way to new judgments or new settings."""
    judge_or_dataset = judge or dataset
    upcoming, shown = keys.upcoming(judge_or_dataset), found(keys.current(judge_or_dataset), "board").judgments.version
    if upcoming and upcoming.status == Status.FAILED:
        return Rescoring("The latest change could not be applied, so these are the earlier scores.", has_failed=True)
    newest = judge_or_dataset.versions.exclude(status=Status.FAILED).aggregate(version=Max("version"))["version"]
    if not upcoming and newest <= shown:
        return None
    runs = visible_runs(viewer, [dataset])
    if (
        upcoming
        and not upcoming.scorings.filter(status__in=PENDING).exists()
        and keys.stranded(judge_or_dataset).exists()
    ):
        rows = keys.stranded(judge_or_dataset).filter(run__in=runs).select_related("run__system").order_by("run")
        stranded = [
            Unranked(row.run.system.name, row.run.get_absolute_url(), _failure(row), "")
            for row in rows[:LISTED_UNRANKED]
        ]
        text = (
            "The latest change is not applied, since the site failed to score some runs. These are the earlier scores."
        )
        return Rescoring(text, has_failed=True, stranded=stranded, can_retry=policy.change_dataset(viewer, dataset))
    ended, total = upcoming.scorings.filter(status__in=ENDED, run__in=runs).count() if upcoming else 0, runs.count()
    cause = (
        f"There are new judgments (version {newest}), and the" if newest > shown else "The task has changed, and its"
    )
    text = (
        f"{cause} runs are being scored again: {ended:,} of {total:,}. "
        f"Until all are done, you see the earlier scores, on version {shown}."
    )
    return Rescoring(text, ended, total)


def _failure(row: Scoring) -> Progress:
    return Progress(row.status, render_notes(row.errors, may_read_judgments=False))


@dataclass(frozen=True, kw_only=True)
class Report:
    """A subclass adds its tables as fields. The first is the one that an export gives unless another is named."""

    subject: Subject | None = None  # None where there are no scores to show.
    verdict: Verdict | None = None
    findings: Sequence[str] = ()  # What else it shows, in sentences.
    warnings: Sequence[str] = ()  # About the runs in it.

    @property
    def tables(self) -> dict[str, Table]:
        values = (getattr(self, each.name) for each in fields(self))
        return {value.name: value for value in values if isinstance(value, Table)}

    @property
    def caveats(self) -> list[str]:
        """What a page says above its findings, about the board as a whole."""
        return []

    @property
    def all_findings(self) -> list[str]:
        verdict = [str(self.verdict)] if self.verdict else []
        return list(dict.fromkeys([*verdict, *self.findings, *self.warnings, *self.caveats]))

    def exported(self, name: str) -> Table:
        return replace(self.tables[name], caveats=[*self.warnings, *self.caveats])


@dataclass(frozen=True)
class BoardInfo:
    """Which board is being looked at, and how."""

    dataset: Dataset
    choices: BoardChoices
    version: str
    is_current: bool
    permanent: BoardChoices  # For a link to what it shows now.
    phase_notices: list[str]
    judgments_hidden: bool  # From this viewer, who then gets means alone.
    metrics: list[Metric]
    binary_metrics: list[Metric]
    threshold: float
    level: int | None
    levels: list[Level]
    is_grid: bool
    conventions: str
    above_top: str  # A warning if no document reaches the threshold.
    score_caveats: list[str]
    offers_judged_only: bool
    segments: list[tuple[str, str]]  # The name and the label of each that can be chosen.
    judges: list[tuple[str, str]]  # Likewise, if there are several and this is no earlier version.
    has_judges: bool
    has_scores: bool  # False until a query has been judged.
    has_reported: bool
    rescoring: Rescoring | None

    @classmethod
    def of(cls, scope: Scope, *, links_moment: bool = True, shows_reported: bool = False) -> "BoardInfo":
        reported_at = last_reported(scope.viewer, [scope.dataset]) if links_moment else None
        at = scope.choices.at
        if links_moment and scope.is_live:
            at = max(filter(None, [last_change([scope]), reported_at]))
        caveats = [*replaced_segments([scope], scope.choices), *caveats_of(scope)]
        top_grade = f"{scope.levels.top_grade:.4f}".rstrip("0").rstrip(".")
        above_top = (
            f"No document is relevant {scope.relevance}: the top grade is {top_grade}. "
            "Every binary metric is 0 at this threshold."
        )
        columns = segments_version([scope], scope.choices)
        judges = [(name, judge_label(name, key.judgments)) for name, key in scope.judges.items()]
        return cls(
            dataset=scope.dataset,
            choices=scope.choices,
            version=scope.key.name,
            is_current=scope.is_current,
            permanent=replace(scope.choices, version=scope.key.name, at=at, segments_version=columns),
            phase_notices=phase_notices(scope.dataset.phases),
            judgments_hidden=not isinstance(scope, OpenScope),
            metrics=scope.grouped_metrics,
            binary_metrics=scope.settings.binary_metrics,
            threshold=scope.threshold,
            level=scope.level,
            levels=scope.all_levels,
            is_grid=not scope.levels.exact,
            conventions=conventions_of(scope),
            above_top=above_top if scope.level is None and scope.has_scores else "",
            score_caveats=[*caveats, _ONLY_RUNS] if reported_at and not shows_reported else caveats,
            segments=[(segment.name, segment.label) for segment in scope.segments],
            offers_judged_only=isinstance(scope, OpenScope) and scope.offers_judged_only,
            rescoring=rescoring(scope.viewer, scope.dataset, scope.judge) if scope.is_live else None,
            judges=judges if len(judges) > 1 and not scope.choices.version else [],
            has_judges=len(judges) > 1,
            has_scores=scope.has_scores,
            has_reported=bool(reported_at),
        )

    @property
    def earlier_version(self) -> str:
        if self.choices.at:
            return f"This is version {self.version} {as_it_stood(self.choices.at)}"
        return "" if self.is_current else f"This is version {self.version}, kept as it was for reference."

    @property
    def caveats(self) -> list[str]:
        rescoring = self.rescoring.text if self.rescoring else ""
        texts = [*self.phase_notices, self.earlier_version, rescoring, self.above_top, *self.score_caveats]
        return list(filter(None, texts))


@dataclass(frozen=True, kw_only=True)
class BoardReport(Report):
    """A report about one dataset."""

    board: BoardInfo

    @property
    def caveats(self) -> list[str]:
        return self.board.caveats


def about(
    scope: Scope, entries: Iterable[Entry] = (), *, links_moment: bool = True, shows_reported: bool = False
) -> dict[str, Any]:
    """The fields that every `BoardReport` has. `entries` are the runs whose scores it shows.

    Without `links_moment`, the permanent link names the version alone, which is enough for one run.
    """
    board = BoardInfo.of(scope, links_moment=links_moment, shows_reported=shows_reported)
    return {"board": board, "subject": subject_of(scope), "warnings": warning_notes(entries)}


def as_it_stood(moment: datetime) -> str:
    return f"as it stood at {in_utc(moment)}, without any run that has been deleted or disqualified since."


def phase_notices(phases: Iterable[Phase]) -> list[str]:
    """What a live board has to say about a campaign."""
    notices = []
    for phase in phases:
        if phase.published_at:
            notices.append(f"These scores are unofficial. The official results of {phase.name} are on its final board.")
        elif phase.is_sealed and phase.state != "upcoming":
            notices.append(
                f"{phase.name} is blind: only the organisers see its runs here, until they publish the results."
            )
    return notices
