"""Reduces a run's file to its judged ranks, stores them, and reads them back."""

from collections.abc import Callable
from functools import cache, partial

from leaderboard.catalog.models import Judgments
from leaderboard.catalog.stored import judgment_arrays, run_filters
from leaderboard.common.files import load_file
from leaderboard.jobs.models import Status
from leaderboard.jobs.new_files import NewFiles
from leaderboard.runs.doubts import DOUBTS
from leaderboard.runs.models import Run, StoredRanks
from leaderboard.runs.public_check import match_hidden
from metrics.engine.matching import match_run
from metrics.model.notes import note
from metrics.model.ranks import JudgedRanks, JudgedRun
from metrics.model.stored import dump_frame, dump_ranks, load_ranks
from metrics.readers import ReadOptions, read_run
from metrics.readers.runs import RunRead

TOP_RESULTS = 100


def reduce(
    run: Run, content: object, version: Judgments, duplicates: str, files: NewFiles
) -> tuple[StoredRanks, JudgedRanks, str]:
    """The row is not saved yet. The last value is the system's name, where the file gives it."""
    read, judged = _matched(run, content, version, duplicates)
    notes = [*read.notes, *judged.notes]
    is_same_list = run.sha256 == version.sha256 and judged.rows == len(judged.ranks.query)
    if is_same_list and not version.summary["graded"] and all(found.code not in DOUBTS for found in notes):
        notes.append(note("copies_judgments"))  # Too short a list for the engine to be sure.
    stored = StoredRanks(
        run_id=run.id,
        judgments_id=version.id,
        arrays=files.save("ranks", dump_ranks(judged.ranks)),
        top=files.save("ranks", dump_frame(judged.top)),
        reading=read.reading | {"rows": judged.rows, "queries": int((judged.ranks.returned > 0).sum())},
        notes=[found.to_json() for found in notes],
    )
    return stored, judged.ranks, read.system.strip()


def _matched(run: Run, content: object, version: Judgments, duplicates: str) -> tuple[RunRead, JudgedRun]:
    judgments = judgment_arrays(version)
    # Earlier releases scored a file of several systems as one. A re-scoring never takes a run off a board.
    was_scored = run.scorings.filter(status=Status.DONE).exists()
    encoding = run.encoding or version.encoding
    options = ReadOptions(duplicates, columns=run.columns, encoding=encoding, merge_systems=was_scored)
    read = read_run(content, judgments, options)
    matching = partial(match_hidden, version) if run.dataset.is_hidden else match_run
    return read, matching(
        judgments, read.run, duplicates=duplicates, keep_top=TOP_RESULTS, filters=run_filters(version)
    )


def ranks_on_demand(stored: StoredRanks) -> Callable[[], JudgedRanks]:
    return cache(partial(load_file, stored.arrays, load_ranks))


def rebuild_ranks(stored: StoredRanks, field: str, files: NewFiles) -> str:
    # A file that was taken under "raise" has no duplicates, so this gives the same ranks under either setting.
    _, judged = _matched(stored.run, stored.run.source(), stored.judgments, "resolve")
    return files.save("ranks", dump_ranks(judged.ranks) if field == "arrays" else dump_frame(judged.top))
