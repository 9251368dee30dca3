"""Keeps a run from taking another's row because their names happen to be the same.

A system's latest run has its row on a board. A name that someone typed says that this is meant. A name that was taken
from a file, or made for a fusion, does not, so where it is in use it gets a number, or its uploader is asked.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import count

from django.db.models import Q, QuerySet

from leaderboard.accounts.access.messages import FOR_THE_DATASET
from leaderboard.catalog import keys
from leaderboard.catalog.models import Task
from leaderboard.jobs.models import PENDING, Status
from leaderboard.runs.models import NAME_LENGTH, Entrant, Run
from leaderboard.runs.moving import move_runs


def rivals(entrant: Entrant, runs: Sequence[Run]) -> QuerySet[Run]:
    """The entrant's other runs that have a row on the same boards, or may get one. The very same file is no rival."""
    others = entrant.runs.filter(dataset__in={run.dataset_id for run in runs}, archived=False, disqualified="")
    failed = others.filter(keys.with_current_scoring(status=Status.FAILED))
    # These are scored as soon as the dataset's owner answers.
    failed = failed.exclude(id__in=others.filter(keys.with_current_scoring(errors__0__code__in=FOR_THE_DATASET)))
    others = others.exclude(id__in=failed).exclude(id__in=[run.id for run in runs if run.id])
    return others.exclude(Q(dataset=runs[0].dataset_id, sha256=runs[0].sha256)) if len(runs) == 1 else others


def has_runs_named(entrant: Entrant, name: str, task: Task, sha256: str) -> bool:
    """Whether a submission of this name and file could take the row of another."""
    runs = entrant.runs.filter(system__name=name, dataset__task=task, archived=False).exclude(submission__sha256=sha256)
    waiting = task.submissions.filter(system=entrant.system(name), status__in=PENDING).exclude(sha256=sha256)
    return (
        runs.exclude(id__in=runs.filter(keys.with_current_scoring(status=Status.FAILED))).exists() or waiting.exists()
    )


def free_name(entrant: Entrant, name: str, runs: Sequence[Run], besides: Collection[str] = ()) -> str:
    """`name` or, if a rival of these runs has it, the first of "name (2)", "name (3)" that none has."""
    if not runs:
        return name
    alike = rivals(entrant, runs).filter(system__name__startswith=_stem(name))
    taken = {*alike.values_list("system__name", flat=True), *besides}
    return next(one for one in spellings(name) if one not in taken)


def spellings(name: str) -> Iterator[str]:
    yield name
    yield from (f"{_stem(name)} ({number})" for number in count(2))


def _stem(name: str) -> str:
    return name[: NAME_LENGTH - 10]


def set_systems(entrant: Entrant, names: Sequence[str], runs: Sequence[Run]) -> None:
    """Give each run of one upload the system of its name, without saving it. Their dataset must be locked."""
    chosen = list(names)
    for at, (name, run) in enumerate(zip(names, runs, strict=True)):
        if not run.has_given_name:
            chosen[at] = free_name(entrant, name, [run], besides=chosen[:at] + chosen[at + 1 :])
        run.taken_name = name if chosen[at] != name else ""
    # In order, so that two uploads at once never wait for each other's new systems.
    systems = {name: entrant.system(name) for name in sorted(set(chosen))}
    for name, run in zip(chosen, runs, strict=True):
        run.system = systems[name]


def save_system(run: Run) -> None:
    """For a stored run, after `set_systems`."""
    move_runs([run.id], run.system)
    Run.objects.filter(id=run.id).update(taken_name=run.taken_name)
