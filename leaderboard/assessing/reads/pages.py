"""How the judging of a dataset stands, for those who run it and for an assessor."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from django.db.models import Count, Max, QuerySet, Sum
from django.db.models.functions import Least, Length

from leaderboard.accounts.access import policy
from leaderboard.accounts.access.messages import dataset_errors
from leaderboard.accounts.access.permission import signed_in
from leaderboard.accounts.models import Viewer
from leaderboard.assessing.models import Assessment, Item, ModelJudging, Pool, pair_digest
from leaderboard.assessing.reads.state import HELD_MINUTES, UNAPPLIED, WITHDRAWAL, JudgingState, model_server, prompt_of
from leaderboard.boards.scores.scope import NoBoardError
from leaderboard.catalog.models import Dataset
from leaderboard.catalog.shared.editable import usable_name
from leaderboard.common.edits import Snapshot
from leaderboard.common.validation import Input
from leaderboard.jobs.models import PENDING, Job, Status
from leaderboard.jobs.queue import Progress, Queue
from rankboard.judge.prompt import LONGEST_TEXT, estimated_tokens
from rankboard.judge.server import Server
from rankboard.metrics.analysis.agreement import Agreement, agreement
from rankboard.metrics.model.conventions import show_grade


class GradeChoice(NamedTuple):
    value: str
    label: str
    key: str


class ShownItem(NamedTuple):
    id: str
    query: str
    doc: str
    query_text: str
    text: str
    is_cut: bool


@dataclass(frozen=True)
class AssessorView:
    """It holds nothing of any system."""

    item: ShownItem | None
    grades: list[GradeChoice]
    guidelines: str
    total: int
    graded: int
    by_you: int
    left_for_you: int
    with_others: int  # Further results, which are on other people's screens.
    skipped: int  # Open results that this assessor has skipped.
    last: int | None  # The assessment that an undo takes back.
    last_words: str
    is_outdated: bool  # Whether the queue is following new texts or options, and offers nothing meanwhile.
    held_minutes: int = HELD_MINUTES


class QueueReport(NamedTuple):
    progress: Progress
    depth: int
    runs: list[int]
    with_text_only: bool
    unjudged: int
    total: int
    open: int
    without_text: int
    without_query_text: int  # Open items that a model is not asked about for that reason.
    not_queued: int  # Unjudged results that it does not hold.
    is_ready: bool  # Whether it can be used, even if it is being derived again.


class ModelWork(NamedTuple):
    """A model's work on the gaps or on the sample."""

    to_ask: int
    tokens: int
    revision: str
    id: int | None = None  # This and the rest are set once it has been started.
    progress: Progress | None = None
    graded: int = 0
    unusable: int = 0
    why_not: str = ""  # The most common reason for those.
    waiting: int = 0  # Grades that can be applied.
    stale: int = 0  # Grades that were given on other texts or another scale.
    tokens_estimated: int = 0  # This and the next are since it was last started.
    tokens_used: int = 0
    why_waiting: str = ""
    agreement: Agreement | None = None


class EarlierWork(NamedTuple):
    """Under another prompt or model."""

    id: int
    model: str
    waiting: int


class ModelReport(NamedTuple):
    model: str
    server: str
    prompt: str
    longest_text: int | None  # Set where less of a document is sent than an assessor sees.
    judge_name: str  # One that is free.
    sample: ModelWork
    gaps: ModelWork
    earlier: list[EarlierWork]

    @property
    def at_work(self) -> ModelWork | None:
        return next((work for work in (self.sample, self.gaps) if work.progress and work.progress.pending), None)


@dataclass(frozen=True)
class JudgingReport:
    queue: QueueReport | None
    assessors: list[str]
    waiting: dict[str, int]  # Each assessor's grades that are not applied.
    stale: dict[str, int]  # The same for grades that were given on other texts or another scale.
    renewable: int  # How many of those can be declared to hold.
    superseded: int  # Grades for pairs that other people have judged since.
    partly_graded: int  # Queries that have grades that wait, and results still to judge.
    newest_grade: int  # An id, so that a discard can spare the grades that came after this was read.
    why_no_scale: str
    grades: dict[str, str]  # The scale, with each grade's label.
    revision: str  # Of the texts and the scale, for keeping the stale grades.
    offers_model: bool
    model: ModelReport | None  # None unless one is set up.
    applied_version: int | None  # The newest version, if it was made here.

    @property
    def waiting_count(self) -> int:
        return sum(self.waiting.values())

    @property
    def stale_count(self) -> int:
        return sum(self.stale.values())

    @property
    def is_busy(self) -> bool:
        """Apart from a model's work, which has its own progress."""
        queue = self.queue
        return bool(queue and (queue.progress.pending or not (queue.is_ready or queue.progress.errors)))


def read_assessor_view(viewer: Viewer, dataset: Dataset) -> AssessorView:
    policy.assess.require(viewer, dataset)
    if not dataset.has_board:
        raise NoBoardError
    user, state = signed_in(viewer), JudgingState(dataset)
    queued = state.queued.values("digest")
    left, free, total = state.open_to(user.id), state.free_for(user.id).count(), queued.count()
    item = left.filter(assessor=user).first()
    last = state.own(user.id).filter(UNAPPLIED, digest__in=queued).order_by("id").last()
    still_open = state.open_items.values("digest")
    by_you = state.assessments.filter(state.holds, assessor=user, grade__isnull=False, digest__in=queued)
    return AssessorView(
        _shown(state, item) if item else None,
        _grade_choices(state),
        dataset.task.guidelines,
        total,
        total - still_open.count(),
        by_you.exclude(digest__in=still_open).values("digest").distinct().count(),
        free,
        left.count() - free,
        state.own(user.id).filter(grade=None, digest__in=still_open).count(),
        last.id if last else None,
        "" if not last else "skip" if last.grade is None else f"grade {show_grade(last.grade)}",
        state.is_outdated,
    )


def _grade_choices(state: JudgingState) -> list[GradeChoice]:
    are_digits = all(grade in range(10) for grade in state.scale.grades)
    return [
        GradeChoice(show_grade(grade), label, show_grade(grade) if are_digits else str(at) if at < 10 else "")
        for at, (grade, label) in enumerate(state.scale.grades.items())
    ]


class ResultToGrade(NamedTuple):
    item: ShownItem
    places: str  # Where the runs have it.
    given: str  # The viewer's own grade, if it has not been applied.
    by_others: bool  # Whether another assessor's grade waits.


class QueryGrading(NamedTuple):
    results: list[ResultToGrade]
    grades: list[GradeChoice]
    not_queued: int  # Unjudged results on the page that the queue lacks.
    is_busy: bool
    to_apply: int  # Grades that wait in the whole dataset, for a viewer who can apply them.


def read_query_grading(
    viewer: Viewer, dataset: Dataset, query: str, unjudged: Mapping[str, str]
) -> QueryGrading | None:
    """`unjudged` has the results on a query's page, with their places. Returns None for a viewer who cannot grade."""
    state = JudgingState(dataset)
    if not unjudged or not policy.assess(viewer, dataset) or state.why_no_scale:
        return None
    digests = {pair_digest(query, doc): doc for doc in unjudged}
    items = {} if state.is_outdated else {item.doc: item for item in state.queued.filter(digest__in=digests)}
    own = dict(state.own(signed_in(viewer).id).filter(digest__in=digests).values_list("doc", "grade"))
    waiting = set(state.waiting.filter(digest__in=digests).values_list("doc", flat=True))
    results = [
        ResultToGrade(
            _shown(state, items[doc]),
            places,
            "" if (grade := own.get(doc)) is None else show_grade(grade),
            doc in waiting and own.get(doc) is None,
        )
        for doc, places in unjudged.items()
        if doc in items
    ]
    is_busy = bool(state.pool and state.pool.status in PENDING)
    to_apply = state.waiting.count() if policy.change_dataset(viewer, dataset) else 0
    return QueryGrading(results, _grade_choices(state), len(unjudged) - len(items), is_busy, to_apply)


def _shown(state: JudgingState, item: Item) -> ShownItem:
    is_cut = len(item.text) >= LONGEST_TEXT
    return ShownItem(state.screen_id(item), item.query, item.doc, item.query_text, item.text, is_cut)


def read_judging(viewer: Viewer, dataset: Dataset) -> JudgingReport:
    policy.change_dataset.require(viewer, dataset)
    if not dataset.has_board:
        raise NoBoardError
    state, offers_model = JudgingState(dataset), policy.organise(viewer, dataset.task)
    offers_model = offers_model and not state.why_no_scale
    newest = dataset.versions.exclude(status=Status.FAILED).latest("version")
    return JudgingReport(
        queue=_queue_report(viewer, state, state.pool) if state.pool else None,
        assessors=sorted(user.username for user in dataset.task.assessors.all()),
        newest_grade=state.assessments.aggregate(newest=Max("id", default=0))["newest"],
        waiting=_by_assessor(state.waiting),
        stale=_by_assessor(state.stale),
        renewable=state.renewable.count(),
        superseded=state.superseded.count(),
        partly_graded=state.partly_graded.count(),
        why_no_scale=state.why_no_scale,
        grades={} if state.why_no_scale else {choice.value: choice.label for choice in _grade_choices(state)},
        revision=state.revision,
        offers_model=offers_model,
        model=_model_report(viewer, state) if offers_model and state.pool else None,
        applied_version=newest.version if newest.recipe.get("method") in ("assessors", "model", WITHDRAWAL) else None,
    )


def _by_assessor(grades: QuerySet[Assessment]) -> dict[str, int]:
    counts = grades.values_list("source").annotate(Count("id")).order_by("source")
    return {source.partition(":")[2]: count for source, count in counts}


def _progress(viewer: Viewer, dataset: Dataset, job: Job) -> Progress:
    return replace(Queue([job]).progress(job), errors=dataset_errors(viewer, dataset, job.errors))


def _queue_report(viewer: Viewer, state: JudgingState, pool: Pool) -> QueueReport:
    progress, total = _progress(viewer, state.dataset, pool), state.queued.count()
    return QueueReport(
        progress,
        pool.depth,
        pool.runs,
        pool.with_text_only,
        unjudged=pool.unjudged,
        total=total,
        open=state.open_items.count(),
        without_text=state.open_items.filter(text="").count(),
        without_query_text=state.open_items.filter(query_text="").count(),
        not_queued=pool.unjudged - state.queued.filter(judged_by="").count(),
        is_ready=not pool.is_outdated and bool(total or not progress.pending),
    )


def model_snapshot(state: JudgingState, *, sample: bool) -> Snapshot:
    """What someone reads before they send texts to the model."""
    server, labels = model_server(), {"server": "the server", "prompt": "the prompt", "queue": "the queue"}
    inputs = {name: Input(label, str, lambda _: "another one") for name, label in labels.items()}
    values = {"server": server and [server.name, server.model], "prompt": prompt_of(state.dataset)}
    pool = state.pool and [state.pool.created_at.isoformat(), state.pool.material]
    return Snapshot("what would be sent", inputs, values | {"queue": [pool, sample]})


def estimate(items: QuerySet[Item], prompt: str, server: Server) -> tuple[int, int]:
    """The number of the items, and about how many tokens they would take."""
    length = Least(Length("text"), min(server.longest_text, LONGEST_TEXT)) + Length("query_text")
    size = items.aggregate(count=Count("id"), length=Sum(length, default=0))
    return size["count"], estimated_tokens(prompt, size["count"], size["length"])


def _model_report(viewer: Viewer, state: JudgingState) -> ModelReport | None:
    if not (server := model_server()):
        return None
    dataset = state.dataset
    prompt, every = prompt_of(dataset), list(dataset.model_judgings.order_by("id"))
    # Work that is under way stays in view, even if the prompt has been edited since.
    current = {one.is_sample: one for one in every if (one.model, one.prompt) == (server.model, prompt)}
    current |= {one.is_sample: one for one in every if one.status in PENDING}
    others = [one for one in every if not one.is_sample and one not in current.values()]
    earlier = [EarlierWork(one.id, one.model, state.fillers(one).count()) for one in others]

    def work(*, is_sample: bool) -> ModelWork:
        items = state.to_ask(judging := current.get(is_sample), is_sample=is_sample)
        planned = ModelWork(*estimate(items, prompt, server), model_snapshot(state, sample=is_sample).revision)
        return _with_results(viewer, state, planned, judging, items) if judging else planned

    return ModelReport(
        server.model,
        server.name,
        prompt,
        server.longest_text if server.longest_text < LONGEST_TEXT else None,
        usable_name(f"official + {server.model}", [judge.name for judge in dataset.judges.all()]),
        work(is_sample=True),
        work(is_sample=False),
        [one for one in earlier if one.waiting],
    )


def _with_results(
    viewer: Viewer, state: JudgingState, planned: ModelWork, judging: ModelJudging, to_ask: QuerySet[Item]
) -> ModelWork:
    replies, missing = judging.grades.filter(state.holds), to_ask.values("digest")
    graded = dict(replies.exclude(grade=None).exclude(digest__in=missing).order_by("id").values_list("digest", "grade"))
    failed = replies.filter(grade=None, digest__in=missing).exclude(why_not="")
    faults = Counter(failed.values_list("why_not", flat=True))
    progress = replace(_progress(viewer, state.dataset, judging), place=None)
    work = planned._replace(
        id=judging.id,
        progress=progress,
        graded=len(graded),
        unusable=faults.total(),
        why_not=faults.most_common(1)[0][0] if faults else "",
        tokens_estimated=judging.tokens_estimated,
        tokens_used=judging.tokens_used,
        why_waiting=_why_waiting(judging, progress),
    )
    if not judging.is_sample:
        return work._replace(waiting=state.fillers(judging).count(), stale=state.stale_of(judging).count())
    known = state.items.exclude(known_grade=None).values_list("digest", "known_grade")
    both = np.array([(grade, graded[digest]) for digest, grade in known if digest in graded], np.float64).reshape(-1, 2)
    threshold = state.dataset.score_settings.threshold
    return work._replace(agreement=agreement(both[:, 0], both[:, 1], threshold) if len(both) else None)


def _why_waiting(judging: ModelJudging, progress: Progress) -> str:
    if not progress.pending:
        return ""
    if progress.no_worker:
        return "No worker is running at the moment."
    if progress.is_held_up:
        return "A fault on this site's server has held it up. It is tried again by itself."
    if judging.status == Status.RUNNING:
        return judging.why_waiting
    if ModelJudging.objects.filter(status=Status.RUNNING).exists():
        return "It waits for the model to finish with another dataset."
    return "It waits for a worker, which takes a few seconds."
