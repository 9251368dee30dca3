"""Reduces a run's file to its judged ranks, stores them, and reads them back."""

import contextlib
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

from leaderboard.accounts.access import policy
from leaderboard.catalog.models import Judgments
from leaderboard.catalog.stored import judgment_arrays, run_filters, sourced_arrays
from leaderboard.common.files import load_file
from leaderboard.jobs.models import Status
from leaderboard.jobs.new_files import NewFiles
from leaderboard.runs.doubts import COPY, copies_any_version
from leaderboard.runs.models import Run, StoredRanks
from leaderboard.runs.public_check import match_hidden
from metrics.engine.matching import match_run
from metrics.model.notes import InputError, note
from metrics.model.ranks import JudgedRanks, JudgedRun
from metrics.model.replay import replayed
from metrics.model.runs import Run as Ranking
from metrics.model.sources import model_share
from metrics.model.stored import dump_frame, dump_ranks, load_ranks
from metrics.readers import ReadOptions, read_run
from metrics.readers.runs import RunRead

TOP_RESULTS = 100


class Reduced(NamedTuple):
    rows: list[StoredRanks]  # Not saved yet. The first is under the version that was asked for.
    ranks: JudgedRanks  # Those of the first.
    system: str  # The system's name, where the file gives it.


def reduce(
    run: Run, content: object, version: Judgments, others: Sequence[Judgments], duplicates: str, files: NewFiles
) -> Reduced:
    """The one reading of the file also serves `others`. If one of those refuses the run, its own job will say so."""
    read = _read(run, content, version, duplicates)
    with replayed(read.run) if others else contextlib.nullcontext(read.run) as ranking:
        judged = _match(run, ranking, version, duplicates)
        rows = [_row(run, read, version, judged, files)]
        for other in others:
            with contextlib.suppress(InputError):
                rows.append(_row(run, read, other, _match(run, ranking, other, duplicates), files))
    return Reduced(rows, judged.ranks, read.system.strip())


def _row(run: Run, read: RunRead, version: Judgments, judged: JudgedRun, files: NewFiles) -> StoredRanks:
    notes = [*read.notes, *judged.notes]
    if not version.judge_id and all(found.code != COPY for found in notes):
        results = judged.top.with_columns(query=judgment_arrays(version).query_ids.gather(judged.top["query"]))
        if copies_any_version(run, results, TOP_RESULTS):
            notes.append(note(COPY))
    return StoredRanks(
        run_id=run.id,
        judgments_id=version.id,
        arrays=files.save("ranks", dump_ranks(judged.ranks)),
        top=files.save("ranks", dump_frame(judged.top)),
        model_share=model_share(sourced_arrays(version), judged.top) if version.model_sources else None,
        reading=read.reading | {"rows": judged.rows, "queries": int((judged.ranks.returned > 0).sum())},
        notes=[found.to_json() for found in notes],
    )


def _read(run: Run, content: object, version: Judgments, duplicates: str) -> RunRead:
    # Earlier releases scored a file of several systems as one. A re-scoring never takes a run off a board.
    was_scored = run.scorings.filter(status=Status.DONE).exists()
    encoding = run.encoding or version.encoding
    options = ReadOptions(duplicates, columns=run.columns, encoding=encoding, merge_systems=was_scored)
    return read_run(content, judgment_arrays(version), options)


def _match(run: Run, ranking: Ranking, version: Judgments, duplicates: str) -> JudgedRun:
    matching: Callable[..., JudgedRun] = match_run
    if run.dataset.is_hidden and not version.judge_id:
        matching = partial(match_hidden, version, policy.organise(run.owner, run.task))
    filters = run_filters(version)
    return matching(judgment_arrays(version), ranking, duplicates=duplicates, keep_top=TOP_RESULTS, filters=filters)


def ranks_on_demand(stored: StoredRanks) -> Callable[[], JudgedRanks]:
    return cache(partial(load_file, stored.arrays, load_ranks))


def rebuild_ranks(stored: StoredRanks, field: str, files: NewFiles) -> str:
    # A file that was taken under "raise" has no duplicates, so this gives the same ranks under either setting.
    read = _read(stored.run, stored.run.source(), stored.judgments, "resolve")
    judged = _match(stored.run, read.run, stored.judgments, "resolve")
    return files.save("ranks", dump_ranks(judged.ranks) if field == "arrays" else dump_frame(judged.top))
