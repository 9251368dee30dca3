"""Finds benchmarks, tasks, datasets, systems and runs by the words in their names and descriptions."""

import re
from collections.abc import Callable, Sequence
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

from django.db.models import Case, Exists, Max, OuterRef, Q, QuerySet, TextField, Value, When
from django.db.models.functions import Cast
from django.urls import reverse

from leaderboard.accounts.models import Viewer
from leaderboard.catalog.models import Dataset
from leaderboard.catalog.reads.find import load_datasets, visible_benchmarks, visible_tasks
from leaderboard.catalog.shared import keys
from leaderboard.common.errors import InvalidError
from leaderboard.jobs.models import Status
from leaderboard.runs.models import ReportedScores, Run
from leaderboard.runs.reads.find import visible_runs
from leaderboard.runs.shared.reported import in_force, shows_reported

LISTED, MOST_WORDS, MOST_CHARACTERS = 20, 10, 200
_BEFORE_MATCH, _EXCERPT = 40, 200


class Hit(NamedTuple):
    name: str
    url: str
    place: str = ""  # Where it is, such as its task.
    description: str = ""  # The part of it around the first word that was found.
    warning: str = ""  # Why a run is not on its board.


class Matches(NamedTuple):
    hits: list[Hit]
    has_more: bool


def _with_words(words: Sequence[str], *fields: str) -> Q:
    def has(field: str, word: str) -> Q:
        # SQLite's LIKE ignores case only in ASCII.
        return Q(**{f"{field}__icontains": word} if word.isascii() else {f"{field}__iregex": re.escape(word)})

    return Q(*(reduce(or_, (has(field, word) for field in fields)) for word in words))


def _excerpt(text: str, words: Sequence[str]) -> str:
    found = re.search("|".join(map(re.escape, words)), text, re.IGNORECASE)
    start = max(found.start() - _BEFORE_MATCH, 0) if found else 0
    before, after = "…" if start else "", "…" if len(text) > start + _EXCERPT else ""
    return before + text[start : start + _EXCERPT] + after


def _why_not_on_board() -> Case:
    def is_scored(**values: object) -> Exists:
        return Exists(Run.objects.filter(keys.with_current_scoring(**values), id=OuterRef("id")))

    return Case(
        When(~Q(disqualified=""), then=Value("disqualified")),
        When(is_scored(held=True), then=Value("off the board")),
        When(is_scored(status=Status.FAILED), then=Value("not scored")),
        default=Value(""),
    )


def _first(rows: QuerySet[Any], hit: Callable[[Any], Hit]) -> Matches:
    found = list(rows[: LISTED + 1])
    return Matches(list(map(hit, found[:LISTED])), len(found) > LISTED)


def search(viewer: Viewer, text: str) -> dict[str, Matches]:
    """Each kind's matches have every word of the text."""
    words = text.replace("\0", " ").split()
    if len(words) > MOST_WORDS or len(text) > MOST_CHARACTERS:
        raise InvalidError(f"Search for at most {MOST_WORDS} words and {MOST_CHARACTERS} characters.", field="q")
    if not words:
        return {}
    load_datasets(tasks := list(visible_tasks(viewer)))
    datasets = {dataset.id: dataset for task in tasks for dataset in task.datasets.all()}
    runs, described = visible_runs(viewer, list(datasets.values())), _with_words(words, "name", "slug", "description")

    def place(dataset_id: int) -> str:
        return f"{datasets[dataset_id].task.name} / {datasets[dataset_id].name}"

    def named(row: Any) -> Hit:
        where = row.task.name if isinstance(row, Dataset) else ""
        return Hit(row.name, row.get_absolute_url(), where, _excerpt(row.description, words))

    def run_hit(run: Any) -> Hit:
        name = f"{run.system.name}, run {run.id}"
        return Hit(name, run.get_absolute_url(), place(run.dataset_id), _excerpt(run.description, words), run.warning)

    tagged = runs.annotate(tags_text=Cast("tags", TextField())).select_related("system").defer("params")
    matching = tagged.filter(_with_words(words, "system__name", "description", "tags_text", "commit"))
    return {
        "benchmarks": _first(visible_benchmarks(viewer).filter(described), named),
        "tasks": _first(visible_tasks(viewer).filter(described), named),
        "datasets": _first(Dataset.objects.filter(described, id__in=datasets).select_related("task"), named),
        "systems": _systems(viewer, words, runs, datasets),
        "runs": _first(matching.annotate(warning=_why_not_on_board()).order_by("-id"), run_hit),
    }


def _systems(viewer: Viewer, words: Sequence[str], runs: QuerySet[Run], datasets: dict[int, Dataset]) -> Matches:
    """Lists each system's name once for each task in which it has scores. Its link filters a board by that name."""
    open_datasets = [dataset for dataset in datasets.values() if shows_reported(viewer, dataset, None)]
    reported, named = (
        ReportedScores.objects.filter(in_force(), dataset__in=open_datasets),
        _with_words(words, "system__name"),
    )
    found: dict[tuple[str, int], int] = {}
    for rows in (reported, runs):
        by_task = rows.filter(named).values_list("system__name", "dataset__task").annotate(Max("dataset"))
        found |= {(name, task): dataset for name, task, dataset in by_task.order_by("system__name")[: LISTED + 1]}

    def hit(name: str, dataset: Dataset) -> Hit:
        task, is_alone = dataset.task, len(dataset.task.datasets.all()) == 1
        page, arguments = ("board", [task.slug, dataset.slug]) if is_alone else ("task", [task.slug])
        return Hit(name, reverse(page, args=arguments, query={"q": name}), task.name)

    hits = [hit(name, datasets[dataset]) for (name, _), dataset in sorted(found.items())[:LISTED]]
    return Matches(hits, len(found) > LISTED)
