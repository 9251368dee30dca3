"""The job that derives a dataset's queue from its judgments, runs and texts as they are now."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl
from django.conf import settings
from django.utils import timezone

from leaderboard.accounts.models import User
from leaderboard.assessing.jobs.applying import withdraw_stale_grades
from leaderboard.assessing.jobs.following import material_of
from leaderboard.assessing.models import Assessment, Item, ModelGrade, Pool, pair_digest
from leaderboard.assessing.reads.state import in_force
from leaderboard.boards.scores.entries import scored_entries
from leaderboard.boards.scores.scope import Scope
from leaderboard.boards.standings import Standings
from leaderboard.catalog.jobs.assembling import read_options, read_own_file
from leaderboard.catalog.models import Dataset, Judgments, Texts
from leaderboard.catalog.reads.stored import (
    document_texts,
    judgment_arrays,
    query_texts,
    run_filters,
    scan,
    sourced_arrays,
)
from leaderboard.catalog.shared.locks import lock_dataset
from leaderboard.catalog.shared.versions import RUN_FILTERS
from leaderboard.jobs.attempts import Attempt, reset_fields
from leaderboard.jobs.models import Status
from leaderboard.runs.models import StoredRanks
from leaderboard.runs.reads.texts import supplying_files, texts_in
from rankboard.judge.prompt import LONGEST_TEXT, text_digest
from rankboard.metrics.analysis.pooling import impacts, most_telling, unjudged_by_query
from rankboard.metrics.model import piles
from rankboard.metrics.model.judgments import JudgmentArrays
from rankboard.metrics.model.merging import by_id, sourced_by_id
from rankboard.metrics.model.sources import MODEL, PEOPLE, by_people
from rankboard.metrics.readers import Source
from rankboard.metrics.readers.queries import ids_that_are_texts
from rankboard.metrics.readers.texts import texts_by_id

Key = tuple[str, str]  # A query and a document.

MOST_ITEMS, SAMPLE_SIZE = 5000, 100
_SAMPLE_CANDIDATES = 2000  # Not all of them have a text.
_PAIR = ["query", "doc"]
_DERIVED = (
    *("place", "known_grade", "query_text", "text", "query_digest", "text_digest"),
    *("judged_by", "chunk_separator", "is_obsolete"),
)


def fill_pool(pool: Pool, attempt: Attempt) -> None:
    dataset = pool.dataset
    scope, version, material = (
        Scope.of(User(is_staff=True), dataset).with_unscored_runs(),
        in_force(dataset),
        material_of(dataset),
    )
    if any(getattr(version, name) != getattr(scope.key.judgments, name) for name in RUN_FILTERS):
        # The runs are being read with other options. The board's switch will queue this again.
        with attempt.finishing([], lock=lambda: None):
            return
    old = {(item.query, item.doc): item for item in pool.items.order_by("id")}
    grades = [Assessment.objects.filter(dataset=dataset), ModelGrade.objects.filter(judging__dataset=dataset)]
    graded = {key for rows in grades for key in rows.values_list(*_PAIR)}
    ranked, unjudged = _gaps(pool, scope, version)
    new = _derived_items(pool, version, ranked, old, graded, has_same_texts=material == pool.material)
    fields = {"unjudged": unjudged, "material": material, "is_outdated": False}
    with attempt.finishing([], lock=lambda: lock_dataset(dataset.id), **fields):
        changed = [item for key, item in new.items() if key not in old or _values(item) != _values(old[key])]
        Item.objects.bulk_create(
            changed, batch_size=200, update_conflicts=True, update_fields=_DERIVED, unique_fields=["pool", "digest"]
        )
        unused = pool.items.filter(place=None, known_grade=None)
        for rows in grades:
            rows.filter(version__status=Status.DONE, is_applied=False).update(is_applied=True)
            unused = unused.exclude(digest__in=rows.values("digest"))
        unused.delete()
        _reopen_replaced(dataset, old, new)
        if not withdraw_stale_grades(dataset, attempt.files):
            later = timezone.now() + timedelta(seconds=settings.JOB_LEASE_SECONDS / 3)
            Pool.objects.filter(id=pool.id).update(**reset_fields() | {"due_at": later})


def _reopen_replaced(dataset: Dataset, old: Mapping[Key, Item], new: Mapping[Key, Item]) -> None:
    """An assessor's grade waits again if a model's has taken its place, as when another judge is made official."""
    replaced = [item.digest for key, item in old.items() if (item.judged_by, new[key].judged_by) == (PEOPLE, MODEL)]
    applied = dataset.assessments.filter(digest__in=replaced, is_applied=True).order_by("id")
    latest = dict(applied.values_list("digest", "id"))
    dataset.assessments.filter(id__in=latest.values()).update(is_applied=False, version=None)


def _values(item: Item) -> list[Any]:
    return [getattr(item, name) for name in _DERIVED]


def _derived_items(
    pool: Pool,
    version: Judgments,
    ranked: pl.DataFrame,
    old: Mapping[Key, Item],
    graded: Collection[Key],
    *,
    has_same_texts: bool,
) -> dict[Key, Item]:
    """An item, not saved, for each gap, each pair of the sample, each graded pair and each that had one."""
    gaps = _storable(ranked.iter_rows())
    sample = _sample_candidates(version, [key for key, item in old.items() if item.known_grade is not None])
    queries = _query_texts(version)
    docs = _document_texts(version, {*gaps, *sample, *old, *graded}, old if has_same_texts else {})
    asked = set(map(tuple, pool.asked))  # Someone wants to grade these, with a text or without.
    gaps = [key for key in gaps if docs[key[1]] or key in asked or not pool.with_text_only][:MOST_ITEMS]
    places = {key: place for place, key in enumerate(gaps)}
    sample = dict([(key, grade) for key, grade in sample.items() if docs[key[1]]][:SAMPLE_SIZE])
    keys = list(dict.fromkeys([*gaps, *sample, *old, *graded]))
    judged_by, removed = _judged_by(version, keys), _removed_from_runs(version, keys)

    def derived(query: str, doc: str) -> Item:
        key, separator = (query, doc), version.chunk_separator
        before, item = old.get(key) or Item(), Item(pool=pool, query=query, doc=doc, digest=pair_digest(query, doc))
        item.judged_by = judged_by.get(key, "")
        item.place = before.place if item.judged_by else places.get(key)
        item.chunk_separator = separator if key in places or key not in old else before.chunk_separator
        is_chunk = separator != item.chunk_separator and separator != "" and separator in doc
        item.is_obsolete = is_chunk or key in removed or query not in queries
        item.known_grade = None if item.is_obsolete else sample.get(key)
        query_text, text = queries.get(query, ""), docs.get(doc, "")
        item.query_digest = text_digest(query_text) or before.query_digest
        item.text_digest = text_digest(text) or before.text_digest
        if item.place is not None or item.known_grade is not None:
            item.query_text, item.text = query_text, text
        return item

    return {key: derived(*key) for key in keys}


def _storable(keys: Iterable[tuple[Any, ...]]) -> list[Key]:
    """PostgreSQL cannot hold the character 0."""
    return [(query, doc) for query, doc in keys if "\0" not in query + doc]


def _frame(keys: Iterable[Key]) -> pl.DataFrame:
    return pl.DataFrame(list(keys), dict.fromkeys(_PAIR, pl.String), orient="row")


def _gaps(pool: Pool, scope: Scope, version: Judgments) -> tuple[pl.DataFrame, int]:
    """Returns the most telling (query, doc) that `version` leaves unjudged, in order, and how many there are in all."""
    judgments, query_ids = judgment_arrays(version), judgment_arrays(scope.key.judgments).query_ids
    most = MOST_ITEMS * (4 if pool.with_text_only else 1)
    asked = _frame(map(tuple, pool.asked)).unique(maintain_order=True)
    asked = asked.filter(pl.col("query").is_in(judgments.query_ids.implode()))
    asked = asked.join(by_id(judgments).join(asked, _PAIR, "semi"), _PAIR, "anti", maintain_order="left")
    taken = asked.with_columns(_positions(asked["query"], query_ids))
    is_kept = query_ids.is_in(judgments.query_ids.implode())
    parts = (
        rows.filter(is_kept.gather(rows["query"])).join(taken, _PAIR, "anti")
        for rows in _impacts(pool, scope, judgments, query_ids)
    )
    ranked, count = most_telling(parts, most)
    ranked = ranked.with_columns(query=query_ids.gather(ranked["query"]))
    return pl.concat([asked, ranked]).head(most), asked.height + count


def _positions(queries: pl.Series, query_ids: pl.Series) -> pl.Series:
    """A query that is not among `query_ids` gets null."""
    return queries.cast(pl.Enum(query_ids), strict=False).to_physical().cast(pl.Int64)


def _impacts(pool: Pool, scope: Scope, judgments: JudgmentArrays, query_ids: pl.Series) -> Iterator[pl.DataFrame]:
    """Every system's run counts towards the order, whichever runs are chosen."""
    entries = {entry.run: entry for entry in (*scored_entries(scope), *scored_entries(scope, runs=pool.runs))}
    stored = StoredRanks.objects.filter(judgments=scope.key.judgments, run__in=list(entries))
    files, metric = dict(stored.values_list("run", "top")), scope.settings.primary
    ranked = [entry for _, entry in Standings(scope, [entries[run] for run in files], metric).ranked]
    scores = [scope.mean(entry.means, metric) for entry in ranked]
    chosen = [not pool.runs or entry.run in pool.runs for entry in ranked]
    tops = (
        rows.filter(pl.col("rank") <= pool.depth).with_columns(run=place)
        for place, entry in enumerate(ranked)
        for rows in piles.slices(scan(files[entry.run]).select(*_PAIR, "rank"), piles.ROWS_AT_ONCE)
    )
    positions = _positions(judgments.query_ids, query_ids).gather(judgments.query)
    judged = pl.DataFrame({"query": positions, "doc": judgments.doc}).drop_nulls()
    for rows in unjudged_by_query(tops, judged, sum(min(entry.depth, pool.depth) for entry in ranked)):
        # Where judgments began as queries, one with a grade in ten would count as judged, so each is finished first.
        yield impacts(rows, scores, chosen, by_query=judgments.from_queries)


def _sample_candidates(version: Judgments, earlier: Collection[Key]) -> dict[Key, float]:
    """Pairs that people have judged, with their grades. The earlier sample comes first, so that it stays the same."""
    judged = by_people(sourced_arrays(version)).filter(pl.col("grade") >= 0, ~pl.col("doc").str.contains("\0"))
    rows = _frame(earlier).join(judged, _PAIR, maintain_order="left")
    if rows.height < SAMPLE_SIZE:
        rows = pl.concat([rows, judged[np.random.default_rng(0).permutation(judged.height)[:_SAMPLE_CANDIDATES]]])
    return {(query, doc): grade for query, doc, grade in rows.iter_rows() if "\0" not in query}


def _judged_by(version: Judgments, keys: Collection[Key]) -> dict[Key, str]:
    rows = sourced_by_id(sourced_arrays(version)).join(_frame(keys), _PAIR, "semi")
    return {(query, doc): source.partition(":")[0] for query, doc, _, source in rows.iter_rows()}


def _removed_from_runs(version: Judgments, keys: Collection[Key]) -> set[Key]:
    excluded = run_filters(version).excluded
    removed = set() if excluded is None else set(_frame(keys).join(excluded, _PAIR, "semi").iter_rows())
    return removed | {(query, doc) for query, doc in keys if query == doc and version.ignore_identical_ids}


def _query_texts(version: Judgments) -> dict[str, str]:
    """Returns a text, which may be empty, for each query."""
    ids, texts = judgment_arrays(version).query_list(), query_texts(version)
    like_texts = ids_that_are_texts(ids)
    given = {} if texts is None else dict(zip(ids, texts, strict=True))
    return {query: (given.get(query) or (query if query in like_texts else "")).replace("\0", "") for query in ids}


def _document_texts(version: Judgments, keys: Collection[Key], current: Mapping[Key, Item]) -> dict[str, str]:
    """A text, which may be empty, for each document. Reading a corpus is slow, so `current` items give theirs."""
    texts = {item.doc: item.text for item in current.values() if item.place is not None or item.known_grade is not None}
    wanted = {doc for _, doc in keys} - texts.keys()
    found = _whole_texts(version, wanted) if wanted else {}
    lacking = pl.Series(list(wanted - found.keys()), dtype=pl.String)
    found |= dict(
        texts_in(supplying_files(version.dataset), lacking, version.chunk_separator, LONGEST_TEXT).iter_rows()
    )
    return texts | {doc: found.get(doc, "").replace("\0", "") for doc in wanted}


def _whole_texts(version: Judgments, ids: Collection[str]) -> dict[str, str]:
    """Reads the texts from the uploaded file, since pages keep only the start of each document."""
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
