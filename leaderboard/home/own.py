"""A signed-in user's latest runs, and what waits for them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from django.db.models import Count, Max, Q, QuerySet
from django.template.defaultfilters import pluralize
from django.urls import reverse

from leaderboard.accounts.access import policy
from leaderboard.accounts.access.messages import FOR_THE_DATASET
from leaderboard.accounts.access.visibility import own_run_filter
from leaderboard.accounts.models import User
from leaderboard.assessing.models import Assessment, Pool
from leaderboard.assessing.reads.state import UNAPPLIED, JudgingState
from leaderboard.boards.choices import query_string
from leaderboard.boards.runs import RunReport, run_reports
from leaderboard.catalog.models import Dataset, Judgments, Phase
from leaderboard.catalog.reads.find import visible_tasks
from leaderboard.catalog.shared import keys
from leaderboard.jobs.models import Status
from leaderboard.runs.models import Run
from leaderboard.runs.reads.find import with_owners

LISTED = 5


class Need(NamedTuple):
    text: str
    url: str


def recent_runs(user: User) -> list[RunReport]:
    own = Run.objects.filter(own_run_filter(user), dataset__task__in=visible_tasks(user), archived=False)
    loaded = keys.with_keys(with_owners(own).select_related("dataset__task"), "dataset__")
    latest = list(loaded.prefetch_related("dataset__task__phases__datasets").order_by("-id")[:LISTED])
    # A score that no board shows would read as a result here, where there is no room for the reason.
    return [replace(run, headline="") if run.held or run.disqualified else run for run in run_reports(user, latest)]


def needs(user: User) -> list[Need]:
    datasets = Dataset.objects.filter(task__in=visible_tasks(user))
    return [*_uploads(user, datasets), *_questions(user, datasets), *_judging(user, datasets), *_phases(user)]


def _uploads(user: User, datasets: QuerySet[Dataset]) -> Iterator[Need]:
    is_stopped = keys.with_current_scoring(status=Status.FAILED) | keys.with_current_scoring(held=True)
    runs = Run.objects.filter(own_run_filter(user), is_stopped, dataset__in=datasets, archived=False, disqualified="")
    for run in (
        runs.exclude(phase__published_at__isnull=False).select_related("system", "dataset").order_by("-id")[:LISTED]
    ):
        yield Need(f"Your run {run.system.name} on {run.dataset.name} is not on the board", run.get_absolute_url())
    refused = Judgments.objects.filter(uploader=user, status=Status.FAILED, dataset__in=datasets)
    for version in refused.select_related("dataset__task", "judge").order_by("-id")[:LISTED]:
        if policy.change_dataset(user, dataset := version.dataset):
            url = dataset.url("versions") + query_string({"judge": version.judge.name} if version.judge else {})
            yield Need(f"Your judgments for {dataset.name} were not applied", url)


def _questions(user: User, datasets: QuerySet[Dataset]) -> Iterator[Need]:
    """Other people's runs that wait for an option of a dataset that the user can change."""
    asks = keys.with_current_scoring(status=Status.FAILED, errors__0__code__in=FOR_THE_DATASET)
    runs = Run.objects.filter(asks, dataset__in=datasets, archived=False, disqualified="")
    others = runs.exclude(own_run_filter(user)).exclude(phase__published_at__isnull=False)
    waiting = {row[0]: row[1:] for row in others.values_list("dataset").annotate(Count("id"), Max("id"))}
    for dataset in datasets.filter(id__in=waiting).select_related("task"):
        if policy.change_dataset(user, dataset):
            count, latest = waiting[dataset.id]
            text = (
                f"{count:,} run{pluralize(count)} on {dataset.name} cannot be scored until you choose how ids are read"
            )
            yield Need(text, reverse("run", args=[latest]))


def _judging(user: User, datasets: QuerySet[Dataset]) -> Iterator[Need]:
    pools = Pool.objects.filter(is_outdated=False)
    assessed = set(pools.filter(dataset__in=datasets.filter(task__assessors=user)).values_list("dataset", flat=True))
    given = Assessment.objects.filter(UNAPPLIED, dataset__in=datasets, grade__isnull=False).values("dataset")
    for dataset in datasets.filter(Q(id__in=assessed) | Q(id__in=given)).select_related("task"):
        state = JudgingState(dataset)
        if dataset.id in assessed and (count := state.free_for(user.id).count()):
            yield Need(f"{count:,} result{pluralize(count)} to judge on {dataset.name}", dataset.url("assess"))
        if policy.change_dataset(user, dataset) and (count := state.waiting.count()):
            yield Need(f"{count:,} grade{pluralize(count)} to apply on {dataset.name}", dataset.url("judging"))


def _phases(user: User) -> Iterator[Need]:
    blind = Phase.objects.filter(task__in=visible_tasks(user), blind=True, published_at=None)
    for phase in blind.select_related("task").prefetch_related("extensions", "datasets"):
        if policy.organise(user, phase.task) and phase.is_over:
            text = f"{phase.name} of {phase.task.name} has closed, and its results are not published"
            yield Need(text, reverse("publish", args=[phase.task.slug, phase.id]))
