"""Checks a run against what its team can see.

Ordinary notes and refusals count over the judged queries, so a series of uploads would show which those are. Where
the judgments are hidden, a run is therefore checked a second time, against the queries file, with no judgments at all.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from leaderboard.catalog.models import Dataset, Texts
from leaderboard.catalog.reading import QUERY_LENGTH
from leaderboard.runs.access import PUBLIC
from metrics.judging import judge
from metrics.judgments import Judgments
from metrics.notes import InputError, Note, note
from metrics.ranks import JudgedRanks, JudgedRun
from metrics.readers.texts import read_texts
from metrics.runs import Run, RunRows

_PUBLIC_CODES = {
    "missing_queries": "missing_listed_queries",
    "extra_queries": "unlisted_queries",
    "repeated_documents": "repeated_documents",
    "rank_against_score": "rank_against_score",
    "tied_scores": "tied_scores",
}


def judge_unseen(dataset: Dataset, judgments: Judgments, run: Run, *, duplicates: str, keep_top: int) -> JudgedRun:
    if not isinstance(run, RunRows):
        return judge(judgments, run, keep_top=keep_top)
    listed = dataset.texts.filter(kind=Texts.Kind.QUERIES).first()
    checked = judge(_without_grades(listed, run), run, duplicates=duplicates)
    public = [Note(_PUBLIC_CODES[n.code], {**n.data, PUBLIC: True}) for n in checked.notes if n.code in _PUBLIC_CODES]
    try:
        judged = judge(judgments, run, duplicates=duplicates, keep_top=keep_top)
    except InputError as error:
        if not listed or error.faults[0].code != "no_shared_query":
            raise
        judged = _all_missing(judgments, checked.rows)
    return replace(judged, notes=[*judged.notes, *public])


def _without_grades(listed: Texts | None, run: RunRows) -> Judgments:
    """With no queries file, the run's own queries stand in."""
    if listed:
        queries = pl.concat(read_texts(listed.source(), QUERY_LENGTH)).unique("id", maintain_order=True)
        ids, names = queries["id"], queries["text"]
    else:
        parts = [batch["query"].unique() for batch in run.batches()]
        ids, names = pl.concat([pl.Series(dtype=pl.String), *parts]).unique().alias("id"), None
    return Judgments(ids, np.empty(0, np.int64), pl.Series("doc", [], pl.String), np.empty(0), True, query_names=names)


def _all_missing(judgments: Judgments, rows: int) -> JudgedRun:
    count, none = judgments.query_count, np.empty(0, np.int64)
    missing = note("missing_queries", count=count, total=count, ids=judgments.query_ids[:5].to_list())
    return JudgedRun(JudgedRanks(none, none, np.empty(0), np.zeros(count, np.int64)), [missing], rows)
