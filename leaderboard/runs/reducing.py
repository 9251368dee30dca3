"""Reduces a run's file to its judged ranks, stores them, and reads them back."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from leaderboard.accounts.access import policy
from leaderboard.catalog.models import Judgments, ScoreKey
from leaderboard.catalog.score_settings import ScoreSettings
from leaderboard.catalog.stored import judgment_arrays, run_filters, sourced_arrays
from leaderboard.common.files import load_file
from leaderboard.jobs.models import Status
from leaderboard.jobs.new_files import NewFiles
from leaderboard.runs.doubts import COPY, copies_any_version
from leaderboard.runs.models import Run, StoredRanks
from leaderboard.runs.public_check import match_hidden
from metrics.engine.matching import match_run
from metrics.engine.scoring import tie_notes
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


def reduce(run: Run, content: object, key: ScoreKey, others: Sequence[Judgments], files: NewFiles) -> Reduced:
    """The one reading of the file also serves `others`. If one of those refuses the run, its own job will say so."""
    version, settings = key.judgments, key.score_settings
    read = read_upload(run, content, version, settings.duplicates)
    with replayed(read.run) if others else contextlib.nullcontext(read.run) as ranking:
        judged = match_upload(run, ranking, version, settings.duplicates)
        rows = [_row(run, read, version, judged, settings, files)]
        for other in others:
            with contextlib.suppress(InputError):
                rows.append(
                    _row(run, read, other, match_upload(run, ranking, other, settings.duplicates), settings, files)
                )
    return Reduced(rows, judged.ranks, read.system.strip())


def _row(
    run: Run, read: RunRead, version: Judgments, judged: JudgedRun, settings: ScoreSettings, files: NewFiles
) -> StoredRanks:
    scoring = (settings.metrics, [settings.threshold], settings.conventions)
    notes = [*read.notes, *judged.notes, *tie_notes(judged.ties, judgment_arrays(version), judged.ranks, *scoring)]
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


def read_upload(run: Run, content: object, version: Judgments, duplicates: str = "resolve") -> RunRead:
    """A re-scoring never takes a run off a board, so a file that has scores is read as it was, and only warns."""
    options = ReadOptions(duplicates, columns=run.columns, encoding=run.encoding or version.encoding)
    if run.scorings.filter(status=Status.DONE).exists():
        earlier = run.stored_ranks.order_by("id").values_list("reading", flat=True).last()
        options = replace(options, checks="warn", earlier=earlier or {})
    judgments = judgment_arrays(version)
    if not judgments.code_page and (code_page := version.reading.get("code_page")):
        judgments = replace(judgments, code_page=code_page)  # The arrays of an earlier release do not say.
    return read_run(content, judgments, options)


def match_upload(run: Run, ranking: Ranking, version: Judgments, duplicates: str = "resolve") -> JudgedRun:
    matching: Callable[..., JudgedRun] = match_run
    if run.dataset.is_hidden and not version.judge_id:
        matching = partial(match_hidden, version, policy.organise(run.owner, run.task))
    filters = run_filters(version)
    return matching(judgment_arrays(version), ranking, duplicates=duplicates, keep_top=TOP_RESULTS, filters=filters)


def ranks_on_demand(stored: StoredRanks) -> Callable[[], JudgedRanks]:
    return cache(partial(load_file, stored.arrays, load_ranks))


def rebuild_ranks(stored: StoredRanks, field: str, files: NewFiles) -> str:
    # A file that was taken under "raise" has no duplicates, so this gives the same ranks under either setting.
    read = read_upload(stored.run, stored.run.source(), stored.judgments)
    judged = match_upload(stored.run, read.run, stored.judgments)
    return files.save("ranks", dump_ranks(judged.ranks) if field == "arrays" else dump_frame(judged.top))
