"""Turns an archive of runs into a run for each file."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

from django.core.files import File

from leaderboard.catalog.keys import lock_dataset
from leaderboard.catalog.models import Dataset
from leaderboard.escaping import terminal_text
from leaderboard.jobs.attempts import Attempt, afresh
from leaderboard.jobs.new_files import NewFiles, release
from leaderboard.runs.details import DETAILS
from leaderboard.runs.models import NAME_LENGTH, Run
from leaderboard.runs.services import create_runs, systems_named
from metrics.notes import note
from metrics.readers.containers import RunFile

LISTED_RUNS = 100


def unpack(archive: Run, members: Sequence[RunFile], attempt: Attempt) -> None:
    """The first file takes the archive's place, so the id that the uploader holds stays a run's.

    Every file is read through before any run exists, so a damaged archive makes none.
    """
    stored = [_store(member, attempt.files) for member in members]
    names = [" ".join(terminal_text(member.name).split())[-NAME_LENGTH:] or "unnamed" for member in members]
    with attempt.finishing([], lock=lambda: lock_dataset(archive.dataset_id), **afresh()):
        first = Run.objects.get(id=archive.id)
        if first.origin:  # Another key's job for this run got there first.
            attempt.files.discard()
            return
        systems = systems_named(archive.owner, names)
        shared = {name: getattr(archive, name) for name in (*DETAILS, "owner", "columns", "created_at")}
        rest = [
            Run(system=systems[name], **fields, **shared) for name, fields in zip(names[1:], stored[1:], strict=True)
        ]
        ids = [first.id, *(run.id for run in create_runs(Dataset.objects.get(id=archive.dataset_id), rest))]
        origin = note("archive_runs", archive=archive.file_name, count=len(ids), runs=ids[:LISTED_RUNS]).to_json()
        Run.objects.filter(id=first.id).update(system=systems[names[0]], **stored[0])
        release([str(first.file)])
        Run.objects.filter(id__in=ids).update(origin=origin)
        Run.objects.filter(id=first.id).update(origin=origin | {"others": ids[1:]})


def _store(member: RunFile, files: NewFiles) -> dict[str, Any]:
    copy = member.source.on_disk()
    with copy.open() as stream:
        return files.save_upload("uploads", File(stream, name=PurePosixPath(member.source.name).name))
