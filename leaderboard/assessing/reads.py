"""How the judging of a dataset stands, for those who run it and for an assessor."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from django.db.models import Count, Sum
from django.db.models.functions import Length

from leaderboard.accounts.access import policy
from leaderboard.accounts.access.messages import dataset_errors
from leaderboard.accounts.access.permission import signed_in
from leaderboard.accounts.models import Viewer
from leaderboard.assessing.models import Item, ModelJudging, Pool
from leaderboard.assessing.selectors import (
    fillers,
    gaps,
    given_grades,
    model_server,
    open_gaps,
    prompt_of,
    scale_of,
    to_ask,
    unapplied,
)
from leaderboard.boards.scores.scope import NoBoardError
from leaderboard.catalog.editable.judges import usable_name
from leaderboard.catalog.models import Dataset
from leaderboard.common.edits import Snapshot
from leaderboard.common.validation import Input
from leaderboard.jobs.models import Job, Status
from leaderboard.jobs.progress import Progress, Queue
from leaderboard.model_judge.prompt import LONGEST_TEXT, estimated_tokens
from metrics.analysis.agreement import Agreement, agreement
from metrics.model.conventions import show_grade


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
    left_for_you: int  # Those on other people's screens too.
    last: int | None  # The assessment that an undo takes back.
    last_words: str


class QueueReport(NamedTuple):
    progress: Progress
    depth: int
    runs: list[int]
    with_text_only: bool
    unjudged: int
    total: int
    open: int
    without_text: int


class ModelWork(NamedTuple):
    """On the gaps or on the sample."""

    to_ask: int
    tokens: int
    revision: str
    id: int | None = None  # This and the rest are set once it has been started.
    progress: Progress | None = None
    graded: int = 0
    unusable: int = 0
    why_not: str = ""  # The most common reason for those.
    waiting: int = 0  # Grades that can be applied.
    agreement: Agreement | None = None


class ModelReport(NamedTuple):
    model: str
    server: str
    prompt: str
    judge_name: str  # One that is free.
    sample: ModelWork
    gaps: ModelWork
    earlier: list[
        tuple[int, str, int]
    ]  # The id, the model and the waiting grades of work under another prompt or model.


@dataclass(frozen=True)
class JudgingReport:
    queue: QueueReport | None
    assessors: list[str]
    waiting: dict[str, int]  # Each assessor's grades that are not applied.
    offers_model: bool
    model: ModelReport | None  # None unless one is set up.
    applied_version: int | None  # The newest version, if it was made here.

    @property
    def waiting_count(self) -> int:
        return sum(self.waiting.values())

    @property
    def is_busy(self) -> bool:
        parts = [self.queue, *((self.model.sample, self.model.gaps) if self.model else ())]
        return any(part and part.progress and part.progress.pending for part in parts)


def read_assessor_view(viewer: Viewer, dataset: Dataset) -> AssessorView:
    policy.assess.require(viewer, dataset)
    if not dataset.has_board:
        raise NoBoardError
    user, scale = signed_in(viewer), scale_of(dataset)
    own, still_open = dataset.assessments.filter(assessor=user), open_gaps(dataset.id)
    left, total = still_open.exclude(digest__in=own.values("digest")), gaps(dataset.id).count()
    item = left.filter(assessor=user).first()
    last = unapplied(own.filter(digest__in=gaps(dataset.id).values("digest"))).order_by("id").last()
    are_digits = all(grade in range(10) for grade in scale)
    return AssessorView(
        _shown(item) if item else None,
        [
            GradeChoice(show_grade(grade), label, show_grade(grade) if are_digits else str(at) if at < 10 else "")
            for at, (grade, label) in enumerate(scale.items())
        ],
        dataset.task.guidelines,
        total,
        total - still_open.count(),
        own.filter(grade__isnull=False, digest__in=gaps(dataset.id).values("digest")).count(),
        left.count(),
        last.id if last else None,
        "" if not last else "skip" if last.grade is None else f"grade {show_grade(last.grade)}",
    )


def _shown(item: Item) -> ShownItem:
    return ShownItem(item.digest, item.query, item.doc, item.query_text, item.text, len(item.text) >= LONGEST_TEXT)


def read_judging(viewer: Viewer, dataset: Dataset) -> JudgingReport:
    policy.change_dataset.require(viewer, dataset)
    if not dataset.has_board:
        raise NoBoardError
    pool, offers_model = Pool.objects.filter(dataset=dataset).first(), policy.organise(viewer, dataset.task)
    waiting = unapplied(given_grades(dataset.id)).values_list("assessor__username").annotate(Count("id"))
    newest = dataset.versions.exclude(status=Status.FAILED).latest("version")
    return JudgingReport(
        _queue_report(viewer, dataset, pool) if pool else None,
        sorted(user.username for user in dataset.task.assessors.all()),
        {name or "a former user": count for name, count in waiting.order_by("assessor__username")},
        offers_model,
        _model_report(viewer, dataset) if offers_model and pool else None,
        newest.version if newest.recipe.get("method") in ("assessors", "model") else None,
    )


def _progress(viewer: Viewer, dataset: Dataset, job: Job) -> Progress:
    return replace(Queue([job]).progress(job), errors=dataset_errors(viewer, dataset, job.errors))


def _queue_report(viewer: Viewer, dataset: Dataset, pool: Pool) -> QueueReport:
    items = gaps(dataset.id)
    counts = (pool.unjudged, items.count(), open_gaps(dataset.id).count(), items.filter(text="").count())
    return QueueReport(_progress(viewer, dataset, pool), pool.depth, pool.runs, pool.with_text_only, *counts)


def model_snapshot(dataset: Dataset, *, sample: bool) -> Snapshot:
    """What someone reads before they send texts to the model."""
    server, labels = model_server(), {"server": "the server", "prompt": "the prompt", "queue": "the queue"}
    inputs = {name: Input(label, str, lambda _: "another one") for name, label in labels.items()}
    values = {"server": server and [server.name, server.model], "prompt": prompt_of(dataset)}
    pool = Pool.objects.filter(dataset=dataset).values_list("id", flat=True).first()
    return Snapshot("what would be sent", inputs, values | {"queue": [pool, sample]})


def _model_report(viewer: Viewer, dataset: Dataset) -> ModelReport | None:
    if not (server := model_server()):
        return None
    prompt, every = prompt_of(dataset), list(dataset.model_judgings.order_by("id"))
    # Work that is under way stays in view, even if the prompt has been edited since.
    current = {one.is_sample: one for one in every if (one.model, one.prompt) == (server.model, prompt)}
    current |= {one.is_sample: one for one in every if one.status in (Status.QUEUED, Status.RUNNING)}
    earlier = [
        (one.id, one.model, fillers(one).count()) for one in every if not one.is_sample and one not in current.values()
    ]
    return ModelReport(
        server.model,
        server.name,
        prompt,
        usable_name(f"with {server.model}", [judge.name for judge in dataset.judges.all()]),
        _work(viewer, dataset, current.get(True), prompt, is_sample=True),
        _work(viewer, dataset, current.get(False), prompt, is_sample=False),
        [one for one in earlier if one[2]],
    )


def _work(viewer: Viewer, dataset: Dataset, judging: ModelJudging | None, prompt: str, *, is_sample: bool) -> ModelWork:
    items = to_ask(dataset.id, judging, is_sample=is_sample)
    size = items.aggregate(count=Count("id"), length=Sum(Length("text") + Length("query_text"), default=0))
    tokens = estimated_tokens(prompt, size["count"], size["length"])
    work = ModelWork(size["count"], tokens, model_snapshot(dataset, sample=is_sample).revision)
    if not judging:
        return work
    rows = list(judging.grades.values_list("known_grade", "grade", "why_not"))
    faults, graded = (
        Counter(why for _, grade, why in rows if grade is None),
        [row[:2] for row in rows if row[1] is not None],
    )
    known, given = np.array(graded, np.float64).reshape(-1, 2).T
    return work._replace(
        id=judging.id,
        progress=replace(_progress(viewer, dataset, judging), place=None),
        graded=len(graded),
        unusable=faults.total(),
        why_not=faults.most_common(1)[0][0] if faults else "",
        waiting=0 if is_sample else fillers(judging).count(),
        agreement=agreement(known, given, dataset.score_settings.threshold) if is_sample and graded else None,
    )
