"""The job that fills a dataset's queue."""

from collections.abc import Collection, Iterator

import numpy as np
import polars as pl

from leaderboard.accounts.models import User
from leaderboard.assessing.models import Item, Pool, pair_digest
from leaderboard.boards.analyses.standings import Standings
from leaderboard.boards.scores.entries import scored_entries
from leaderboard.boards.scores.scope import Scope
from leaderboard.catalog.assembling import read_options, read_own_file
from leaderboard.catalog.locks import lock_dataset
from leaderboard.catalog.models import Judgments, Texts
from leaderboard.catalog.stored import document_texts, judgment_arrays, query_texts, scan, sourced_arrays
from leaderboard.jobs.attempts import Attempt
from leaderboard.model_judge.prompt import LONGEST_TEXT
from leaderboard.runs.models import StoredRanks
from metrics.analysis.pooling import by_impact
from metrics.model.sources import by_people
from metrics.readers import Source
from metrics.readers.texts import texts_by_id

MOST_ITEMS, SAMPLE_SIZE = 5000, 100
_SAMPLE_CANDIDATES = 2000  # Not all of them have a text.


def fill_pool(pool: Pool, attempt: Attempt) -> None:
    scope = Scope.of(User(is_staff=True), pool.dataset)
    version, judgments = scope.key.judgments, judgment_arrays(scope.key.judgments)
    ranked = by_impact(_unjudged(pool, scope))
    gaps = ranked.head(MOST_ITEMS * (4 if pool.with_text_only else 1))
    gaps = gaps.select(judgments.query_ids.gather(gaps["query"]).alias("query"), "doc", grade=pl.lit(None, pl.Float64))
    judged = by_people(sourced_arrays(version)).filter(pl.col("grade") >= 0)
    sample = judged[np.random.default_rng(0).permutation(judged.height)[:_SAMPLE_CANDIDATES]]
    docs = _whole_texts(version, {*gaps["doc"], *sample["doc"]})
    texts = query_texts(version)
    queries = {} if texts is None else dict(zip(judgments.query_ids, texts, strict=True))

    def items(rows: pl.DataFrame, most: int, *, with_text_only: bool) -> list[Item]:
        kept = [
            row for row in rows.iter_rows() if "\0" not in row[0] + row[1] and (row[1] in docs or not with_text_only)
        ]
        return [
            Item(
                pool=pool,
                query=query,
                doc=doc,
                digest=pair_digest(query, doc),
                query_text=(queries.get(query) or "").replace("\0", ""),  # PostgreSQL cannot hold that character.
                text=docs.get(doc, "").replace("\0", ""),
                known_grade=grade,
            )
            for query, doc, grade in kept[:most]
        ]

    made = items(gaps, MOST_ITEMS, with_text_only=pool.with_text_only) + items(sample, SAMPLE_SIZE, with_text_only=True)
    with attempt.finishing([], lock=lambda: lock_dataset(pool.dataset_id), unjudged=ranked.height):
        Item.objects.bulk_create(made, batch_size=200)


def _unjudged(pool: Pool, scope: Scope) -> Iterator[tuple[float, pl.DataFrame, bool]]:
    """Every system's run counts towards the order, whichever runs are chosen."""
    entries = {entry.run: entry for entry in (*scored_entries(scope), *scored_entries(scope, runs=pool.runs))}
    stored = StoredRanks.objects.filter(judgments=scope.key.judgments, run__in=list(entries))
    tops, judged = dict(stored.values_list("run", "top")), judgment_arrays(scope.key.judgments).pairs
    metric = scope.settings.primary
    for _, entry in Standings(scope, [entries[run] for run in tops], metric).ranked:
        top = scan(tops[entry.run]).filter(pl.col("rank") <= pool.depth).collect()
        is_chosen = not pool.runs or entry.run in pool.runs
        yield scope.mean(entry.means, metric), top.join(judged, ["query", "doc"], "anti"), is_chosen


def _whole_texts(version: Judgments, ids: Collection[str]) -> dict[str, str]:
    """From the uploaded file, since pages keep only the start of each document."""
    if source := _documents(version):
        return texts_by_id(source, ids, LONGEST_TEXT, documents=True)
    return {doc: text[:LONGEST_TEXT] for doc, text in document_texts(version, ids).items() if text}


def _documents(version: Judgments) -> Source | None:
    if uploaded := version.dataset.texts.filter(kind=Texts.Kind.DOCUMENTS).first():
        return uploaded.source().in_code_page(version.encoding)
    with_texts = version.dataset.versions.filter(version__lte=version.version).exclude(document_texts="")
    if archive := with_texts.order_by("version").last():
        return read_own_file(archive, read_options(archive, archive.reading.get("task_labels", {}))).document_file
    return None
