"""Matches a run's rows against judgments to get its judged ranks, a block of queries at a time."""

from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..model.arrays import Floats, Ints, Mask, group_starts, number_within
from ..model.batches import read_ahead
from ..model.judgments import Judgments
from ..model.notes import SAMPLE_SIZE, InputError, Note, note, refusal
from ..model.ranks import TOP_SCHEMA, JudgedRanks, JudgedRun
from ..model.repeats import drop_repeats
from ..model.run_filters import NO_FILTERS, RunFilters
from ..model.runs import Run, RunMatrix, RunRows
from .blocks import Block, NotGroupedError, query_blocks, regrouped
from .filtering import Filtering, chunk_hint, identical_hint
from .matrix_matching import match_matrix
from .order import TIES_BY_COLUMN, TIES_BY_ID, Order, tie_note

_FILTER_SLOTS_PER_JUDGMENT = 100
_MAX_FILTER_BITS = 26
_FEW_SHARED = 32
TOO_MANY_FOR_CHANCE = 20
SAMPLE_ROWS = 5000
_NOTHING_FOUND = pl.DataFrame(schema={"query": pl.Int64, "rank": pl.Int64, "grade": pl.Float64, "entry": pl.Int64})


def match_run(
    judgments: Judgments, run: Run, *, duplicates: str = "resolve", keep_top: int = 0, filters: RunFilters = NO_FILTERS
) -> JudgedRun:
    if filters and (isinstance(run, RunMatrix) or run.ties_by_column):
        raise refusal("filters_need_ids", file=run.file)
    if isinstance(run, RunMatrix):
        return match_matrix(judgments, run, keep_top)

    def match_rows(named: Judgments) -> JudgedRun:
        def matcher() -> _Matcher:
            return _Matcher(named, run, duplicates, keep_top, Filtering(filters, judgments))

        with suppress(NotGroupedError), closing(read_ahead(run.batches())) as batches:
            return matcher().read(batches)
        with closing(read_ahead(regrouped(run.batches, run.allowance))) as batches:
            return matcher().read(batches)

    try:
        return match_rows(judgments)
    except InputError as error:
        names = judgments.query_names
        if error.faults[0].code != "no_shared_query" or names is None or names.is_duplicated().any():
            raise
        try:
            matched = match_rows(replace(judgments, query_ids=names.alias("id")))
        except InputError:
            raise error from None
        return replace(matched, notes=[note("matched_by_text"), *matched.notes])


def pair_hashes(query: Ints, doc: pl.Series, repeats: Ints | int = 1) -> NDArray[np.uint64]:
    """Hash each (query, document) pair. Hashes only select candidates: the ids decide every match and duplicate."""
    hashes = np.repeat(query.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15), repeats)
    hashes += doc.hash().to_numpy()
    return hashes


def _sort_key(rows: pl.DataFrame) -> Floats:
    return rows["score"].to_numpy() if "score" in rows.columns else -rows["rank"].to_numpy()


class _Matcher:
    def __init__(
        self, judgments: Judgments, run: RunRows, duplicates: str, keep_top: int, filtering: Filtering
    ) -> None:
        self.filtering = filtering
        self.judgments, self.run, self.duplicates, self.keep_top = judgments, run, duplicates, keep_top
        self.positions = {query: position for position, query in enumerate(judgments.query_ids.to_list())}
        self.hashes = pair_hashes(judgments.query, judgments.doc)
        self.judged_counts = np.bincount(judgments.query, minlength=judgments.query_count)
        self.first_judged = group_starts(self.judged_counts)

        self.returned = np.zeros(judgments.query_count, np.int64)
        self.found: list[pl.DataFrame] = []
        self.top = [TOP_SCHEMA.to_frame()]
        self.extra_queries: list[str] = []
        self.contradicted: list[Ints] = []
        self.sample = pl.DataFrame(schema={"query": pl.Int64, "doc": pl.String})
        self.returned_itself = [np.empty(0, np.int64)]
        self.first_repeat: dict[str, Any] = {}
        self.row_count = self.repeat_count = self.tied_count = 0
        self.ordered_by = "score"
        self.scores_are_grades = True

    def read(self, batches: Iterable[pl.DataFrame]) -> JudgedRun:
        for block in query_blocks(batches, self.run.file, self.run.allowance):
            self._add(block)
        if not self.row_count:
            raise refusal("empty", file=self.run.file)
        if not self.found:
            run_ids, judged_ids = self.extra_queries[:SAMPLE_SIZE], self.judgments.query_ids[:SAMPLE_SIZE].to_list()
            raise refusal("no_shared_query", file=self.run.file, run_ids=run_ids, judged_ids=judged_ids)
        found = pl.concat(self.found)
        query, rank, grade, entry = (found[name].to_numpy() for name in _NOTHING_FOUND.columns)
        ranks = JudgedRanks.arrange(
            query, rank, grade, self.returned, None if self.judgments.subtopics is None else entry
        )
        return JudgedRun(
            ranks,
            self._notes(ranks) + self._filter_notes(found),
            self.row_count,
            pl.concat(self.top).sort("query", "rank"),
        )

    def _add(self, block: Block) -> None:
        rows, lengths = block.rows, block.lengths
        self.row_count += rows.height
        position = np.array([self.positions.get(query, -1) for query in block.query_ids.to_list()], np.int64)
        is_judged = position >= 0
        if not is_judged.all():
            self.extra_queries += block.query_ids.filter(~is_judged).to_list()
            rows, lengths = rows.filter(np.repeat(is_judged, lengths)), lengths[is_judged]
        queries = position[is_judged]
        if self.filtering.filters and not rows.is_empty():
            if self.filtering.filters.chunk_separator:  # Afterwards, a repeated chunk would look like another one.
                self._count_repeats(rows)
            rows, queries, lengths = self.filtering.apply(rows, queries, lengths)
            self.found.append(_NOTHING_FOUND)
        if not rows.is_empty():
            self._rank(rows, queries, lengths)

    def _judgments_of(self, queries: Ints) -> Ints:
        counts = self.judged_counts[queries]
        return np.repeat(self.first_judged[queries] - group_starts(counts), counts) + np.arange(counts.sum())

    def _rank(self, rows: pl.DataFrame, queries: Ints, lengths: Ints, *, distinct: bool = False) -> None:
        group = np.repeat(np.arange(len(lengths), dtype=np.min_scalar_type(len(lengths))), lengths)
        doc = rows["doc"]
        order = Order(group, _sort_key(rows))
        hashes = pair_hashes(queries, doc, lengths)
        if not distinct and _has_equal(hashes):
            self._rank_without_repeats(rows if order.rows is None else rows[order.rows], queries, group)
            return

        starts = group_starts(lengths)

        def results(places: Ints) -> pl.DataFrame:
            owner = group[places]
            found = doc.gather(order.source_rows(places))
            return pl.DataFrame({"query": queries[owner], "rank": places - starts[owner] + 1, "doc": found})

        judged = self._judgments_of(queries)
        maybe_judged = _maybe_in(hashes, self.hashes[judged])
        has_score = "score" in rows.columns
        if has_score and "rank" in rows.columns:
            self.contradicted.append(np.unique(queries[group[order.contradicted_by(rows["rank"].to_numpy())]]))
        is_top = number_within(group) <= self.keep_top if self.keep_top else None
        order.break_ties(-doc.cast(pl.Int64) if self.run.ties_by_column else doc, maybe_judged, is_top)
        candidates = results(np.flatnonzero(maybe_judged if order.rows is None else maybe_judged[order.rows]))
        pairs = self.judgments.pairs[judged].with_columns(entry=judged)
        self.found.append(candidates.join(pairs, on=["query", "doc"]).drop("doc"))
        self.returned[queries] = lengths
        may_be_copy = has_score and "rank" not in rows.columns and self.found[-1].height == rows.height
        self.scores_are_grades = (
            self.scores_are_grades and may_be_copy and self._has_grades_as_scores(rows, queries[group])
        )

        self.tied_count += order.tied_count
        self.ordered_by = "score" if has_score else "rank"
        if wanted := SAMPLE_ROWS - self.sample.height:
            self.sample = self.sample.vstack(pl.DataFrame({"query": queries[group[:wanted]], "doc": doc.head(wanted)}))
        is_itself = doc.gather(order.source_rows(starts)) == self.filtering.query_ids.gather(queries)
        self.returned_itself.append(queries[is_itself.to_numpy()])
        if is_top is not None:
            places = np.flatnonzero(is_top)
            score = rows["score"].gather(order.source_rows(places)) if has_score else pl.lit(None, pl.Float64)
            self.top.append(results(places).with_columns(score=score))

    def _has_grades_as_scores(self, rows: pl.DataFrame, query: Ints) -> bool:
        given = rows.select("doc", grade="score").with_columns(query=query)
        return given.join(self.judgments.pairs, on=["query", "doc", "grade"], how="anti").is_empty()

    def _copies_judgments(self, ranks: JudgedRanks) -> bool:
        """Whether each score is its document's grade or, in a run without scores, it lists the positives alone."""
        count, positives = int(self.returned.sum()), int((self.judgments.grade > 0).sum())
        has_all_positives = int((ranks.grade > 0).sum()) == positives
        if self.scores_are_grades:
            return has_all_positives or count >= TOO_MANY_FOR_CHANCE
        return self.ordered_by == "rank" and has_all_positives and count == positives >= TOO_MANY_FOR_CHANCE

    def _count_repeats(self, rows: pl.DataFrame) -> pl.Series:
        """Returns a mask of each pair's first row."""
        is_first, repeat = drop_repeats(rows, self.duplicates, self.run.file, self.run.place)
        self.repeat_count += int((~is_first).sum())
        self.first_repeat = self.first_repeat or repeat
        return is_first

    def _filter_notes(self, found: pl.DataFrame) -> list[Note]:
        notes, answered = self.filtering.notes(), int((self.returned > 0).sum())
        if self.judgments.layout:  # Its ids are positions.
            return notes
        if not self.filtering.filters.chunk_separator:
            notes += chunk_hint(self.sample, self.judgments, has_match=not found.is_empty())
        return notes + identical_hint(np.concatenate(self.returned_itself), found, answered)

    def _rank_without_repeats(self, ordered: pl.DataFrame, queries: Ints, group: Ints) -> None:
        is_first = self._count_repeats(ordered)
        self._rank(ordered.filter(is_first), queries, np.bincount(group[is_first.to_numpy()]), distinct=True)

    def _notes(self, ranks: JudgedRanks) -> list[Note]:
        ids = self.judgments.query_ids
        notes = coverage_notes(self.judgments, ranks, self.extra_queries, self.sample["doc"][:SAMPLE_SIZE].to_list())
        if self._copies_judgments(ranks):
            notes.append(note("copies_judgments"))
        if self.repeat_count:
            notes.append(note("repeated_documents", count=self.repeat_count, **self.first_repeat))
        contradicted = np.concatenate([np.empty(0, np.int64), *self.contradicted])
        if len(contradicted):
            sample = ids.gather(contradicted[:SAMPLE_SIZE]).to_list()
            notes.append(note("rank_against_score", count=len(contradicted), ids=sample))
        if self.tied_count:
            tie_break = TIES_BY_COLUMN if self.run.ties_by_column else TIES_BY_ID
            notes.append(tie_note(self.tied_count, int(self.returned.sum()), self.ordered_by, tie_break))
        return notes


def coverage_notes(judgments: Judgments, ranks: JudgedRanks, extra_queries: list[str], docs: list[str]) -> list[Note]:
    """Notes on the queries and documents that only one side has. `docs` are the run's first few."""
    ids, notes = judgments.query_ids, []
    missing = np.flatnonzero(ranks.returned == 0)
    if len(missing):
        sample = [ids[at] for at in missing[:SAMPLE_SIZE].tolist()]
        notes.append(note("missing_queries", count=len(missing), total=len(ids), ids=sample))
    if extra_queries:
        notes.append(note("extra_queries", count=len(extra_queries), ids=extra_queries[:SAMPLE_SIZE]))
    if not len(ranks.query):
        notes.append(note("no_judged_documents", run_ids=docs, judged_ids=judgments.doc[:SAMPLE_SIZE].to_list()))
    return notes


def _maybe_in(hashes: NDArray[np.uint64], wanted: NDArray[np.uint64]) -> Mask:
    """True for each hash that is in `wanted`, with a few false positives, as in a Bloom filter.

    The filter is built for each block, so that it fits in the CPU's cache.
    """
    bits = min((len(wanted) * _FILTER_SLOTS_PER_JUDGMENT + 1).bit_length(), _MAX_FILTER_BITS)
    slots, shift = np.zeros(1 << bits, np.bool_), np.uint64(64 - bits)
    slots[wanted >> shift] = True
    return slots.take((hashes >> shift).view(np.int64), mode="wrap")


def _has_equal(hashes: NDArray[np.uint64]) -> bool:
    """Whether two hashes are equal. Their low 32 bits sort twice as fast, and leave only a few to compare in full."""
    halves = hashes.astype(np.uint32)
    ordered = np.sort(halves)
    shared = ordered[1:][ordered[1:] == ordered[:-1]]
    if 0 < len(shared) <= _FEW_SHARED:
        hashes = hashes[np.logical_or.reduce([halves == half for half in shared])]
    return bool(len(shared)) and not np.diff(np.sort(hashes)).all()
