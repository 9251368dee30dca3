"""The Queries page, and the page of one query."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from django.contrib.humanize.templatetags.humanize import ordinal

from leaderboard.accounts.access import policy
from leaderboard.accounts.models import Viewer
from leaderboard.boards.choices import BoardChoices
from leaderboard.boards.queries import all_query_scores_csv, difficulty_table, query_ids, run_list, texts_of
from leaderboard.boards.report import BoardInfo, BoardReport, about
from leaderboard.boards.scores.entries import MAX_COMPARED, Entry, named_entries, scored_entries
from leaderboard.boards.scores.per_query import StoredScores, in_batches, query_scores
from leaderboard.boards.scores.scope import OpenScope, Scope
from leaderboard.boards.scores.wording import subject_of
from leaderboard.boards.standings import Standings, distinct_names, metric_column, system_columns
from leaderboard.boards.unjudged import unjudged_csv
from leaderboard.catalog.models import Dataset
from leaderboard.catalog.reads.stored import judgment_arrays, scan
from leaderboard.common.errors import InvalidError, NotFoundError, blaming
from leaderboard.common.files import Download, table_download
from leaderboard.common.long_ids import id_from_link
from leaderboard.runs.jobs.reducing import TOP_RESULTS
from leaderboard.runs.models import Run, RunTexts, StoredRanks
from leaderboard.runs.reads.texts import SHOWN_LENGTH, shown_texts, texts_in
from rankboard.metrics.analysis.statistics import known
from rankboard.metrics.measures.names import Metric
from rankboard.metrics.model.conventions import check_choice
from rankboard.tables.table import (
    EVERYWHERE,
    FOR_PEOPLE,
    FOR_PROGRAMS,
    ON_PAGE,
    Cell,
    Cells,
    Column,
    ColumnData,
    LazyList,
    Style,
    Table,
    name_column,
    table_of,
)


@dataclass(frozen=True)
class OpenedQuery:
    scope: OpenScope
    entries: Sequence[Entry]
    position: int
    shown: int  # How many results of each run.

    @cached_property
    def grades(self) -> dict[str, float]:
        """The highest first."""
        pairs = self.scope.judgments.pairs
        return dict(pairs.filter(query=self.position).select("doc", "grade").iter_rows())

    @cached_property
    def sources(self) -> dict[str, str]:
        """Who gave each grade, where several did."""
        judgments = judgment_arrays(version := self.scope.key.judgments)
        if judgments.sources is None or len(version.sources) < 2:
            return {}
        rows = judgments.pairs.with_columns(judgments.sources).filter(query=self.position).select("doc", "source")
        return {doc: source.removeprefix("people:").replace("model:", "model: ", 1) for doc, source in rows.iter_rows()}

    @property
    def is_judged_only(self) -> bool:
        """While nothing is judged, there would be nothing left to show."""
        return bool(self.scope.choices.judged_only) and self.scope.has_scores

    def is_relevant(self, doc: str | None) -> bool:
        threshold = self.scope.judgments.effective_threshold(self.scope.threshold)
        return self.grades.get(doc or "", 0) >= threshold

    @cached_property
    def ranks(self) -> list[dict[str, int]]:
        """For each entry, the ranks of its stored first results, as they are scored."""
        stored = StoredRanks.objects.filter(judgments=self.scope.key.judgments, run__in=[e.run for e in self.entries])
        tops = {row.run_id: scan(row.top).filter(pl.col("query") == self.position) for row in stored.only("run", "top")}
        ranks = [dict(tops[entry.run].select("doc", "rank").collect().iter_rows()) for entry in self.entries]
        return list(map(self._without_unjudged, ranks)) if self.is_judged_only else ranks

    def _without_unjudged(self, ranks: Mapping[str, int]) -> dict[str, int]:
        """A negative grade counts as unjudged, as in `JudgedRanks.judged_only`."""
        return {doc: rank for rank, doc in enumerate((doc for doc in ranks if self.grades.get(doc, -1) >= 0), 1)}

    @cached_property
    def missed(self) -> list[str]:
        relevant = filter(self.is_relevant, self.grades)
        return [doc for doc in relevant if any(ranks.get(doc, self.shown + 1) > self.shown for ranks in self.ranks)]

    @cached_property
    def texts(self) -> dict[str, str]:
        listed = {doc for ranks in self.ranks for doc, rank in ranks.items() if rank <= self.shown}
        return shown_texts(self.scope.key.judgments, listed.union(self.missed))

    @property
    def unjudged(self) -> dict[str, str]:
        """Maps each unjudged result that is shown to where it stands, the highest first."""
        places: dict[str, list[tuple[int, str]]] = {}
        for name, ranks in zip(distinct_names(self.entries), self.ranks, strict=True):
            for doc, rank in ranks.items():
                if rank <= self.shown and doc not in self.grades:
                    places.setdefault(doc, []).append((rank, name))
        in_order = sorted(places, key=lambda doc: min(places[doc]))
        return {doc: ", ".join(f"{ordinal(rank)} in {name}" for rank, name in places[doc]) for doc in in_order}

    def _own_texts(self, entry: Entry, docs: Sequence[str | None]) -> dict[str, str]:
        """Returns a run's own texts for its results that have no other. They are shown in its column alone."""
        lacking = pl.Series([doc for doc in docs if doc and doc not in self.texts], dtype=pl.String)
        stored = RunTexts.objects.filter(run=entry.run).select_related("run").first() if len(lacking) else None
        if not stored or not policy.download_run(self.scope.viewer, stored.run):
            return {}
        separator = self.scope.key.judgments.chunk_separator
        return dict(texts_in([str(stored.texts)], lacking, separator, SHOWN_LENGTH).iter_rows())

    def _grade(self, doc: str | None) -> Cell:
        if doc is None or doc not in self.grades:
            return Cell(None, detail="unjudged" if doc else "")
        name = self.scope.task.grade_name(self.grades[doc]) if self.scope.levels.graded else "relevant"
        return Cell(name, best=self.is_relevant(doc), detail=self.sources.get(doc, ""))

    def _grade_columns(self, name: str, group: str, docs: Sequence[str | None]) -> list[ColumnData]:
        return [
            (Column(name, "Grade", Style.TEXT, group, formats=FOR_PEOPLE), [self._grade(doc) for doc in docs]),
            (
                Column(f"{name}-value", "Grade", group=group, formats=FOR_PROGRAMS),
                Cells(self.grades.get(doc or "") for doc in docs),
            ),
        ]

    def _document_columns(
        self, column: Column, docs: Sequence[str | None], own: Mapping[str, str] | None = None
    ) -> list[ColumnData]:
        """On the page a document is its text, where there is one, with its id in small print."""

        def cell(doc: str | None) -> Cell:
            if doc in self.texts:
                return Cell(self.texts[doc], detail=doc)
            return Cell(own[doc], detail=f"{doc}, as this run has it") if own and doc and doc in own else Cell(doc)

        texts, shown = [self.texts.get(doc or "") for doc in docs], list(map(cell, docs))
        text = replace(column, name=f"{column.name}-text", label="Text", formats=FOR_PROGRAMS)
        return [
            (replace(column, formats=ON_PAGE), shown),
            (replace(column, formats=EVERYWHERE - ON_PAGE), Cells(docs)),
            *([(text, Cells(texts))] if self.texts else []),
        ]

    def scores_table(self) -> Table:
        columns = system_columns(self.entries)
        for metric in self.scope.grouped_metrics:
            batches = in_batches(StoredScores.of(self.scope, self.entries, metric))
            values = np.array([score for batch in batches for score in batch.load()[:, self.position].tolist()])
            columns.append((metric_column(self.scope, metric), Cells(values)))
        return table_of("scores", "scores on one query", columns, threshold=self.scope.threshold)

    def results_table(self, *, with_grades: bool = True) -> Table:
        length, names = min(self.shown, max(map(len, self.ranks))), distinct_names(self.entries)
        columns: list[ColumnData] = [
            (Column("rank", "Rank", Style.COUNT, low_first=True, heads_row=True), Cells(range(1, length + 1)))
        ]
        for at, (entry, name, ranks) in enumerate(zip(self.entries, names, self.ranks, strict=True)):
            docs: list[str | None] = [*ranks, *[None] * length][:length]
            columns += self._document_columns(
                Column(f"doc-{entry.run}", "Document", Style.TEXT, name, low_first=True),
                docs,
                self._own_texts(entry, docs),
            )
            if with_grades:
                columns += self._grade_columns(f"grade-{entry.run}", name, docs)
            if len(self.entries) > 1:
                other = self.ranks[0 if at else 1]
                moves = [
                    Cell(other[doc] - ranks[doc]) if doc in other and doc else Cell(None, detail="new" if doc else "")
                    for doc in docs
                ]
                columns.append((Column(f"move-{entry.run}", "Move", Style.MOVE, name), moves))
        notes = ["Grades in bold are relevant."] if with_grades else []
        if self.is_judged_only:
            notes.append(
                f"Unjudged documents are left out of each run's first {TOP_RESULTS} results, and the others move up. "
                "Judged documents from further down count in the scores, but are not shown here."
            )
        if len(self.entries) > 1:
            other_run = "the other run" if len(names) == 2 else f"{names[0]}, which is itself set against {names[1]}"
            notes.append(
                f"Move is how many places higher a document stands than in {other_run}. "
                f'"new" means that it is not in that run\'s top {TOP_RESULTS}.'
            )
        return table_of(
            "results", f"the top {self.shown} on one query", columns, notes=notes, threshold=self.scope.threshold
        )

    def missed_table(self) -> Table:
        columns = self._document_columns(name_column("doc", "Document"), self.missed)
        columns += self._grade_columns("grade", "", self.missed)
        absent = Cell(None, detail=f"not in top {TOP_RESULTS}")
        for entry, name, ranks in zip(self.entries, distinct_names(self.entries), self.ranks, strict=True):
            cells = [Cell(ranks[doc]) if doc in ranks else absent for doc in self.missed]
            columns.append((Column(f"rank-{entry.run}", name, Style.COUNT, "Rank", low_first=True), cells))
        title = f"relevant documents that a run leaves out of its top {self.shown}"
        return table_of("missed", title, columns, threshold=self.scope.threshold)


RESULT_COUNTS = ("10", "20", "50", str(TOP_RESULTS))


@dataclass(frozen=True, kw_only=True)
class QueriesReport(BoardReport):
    metric: Metric
    table: Table | None


@dataclass(frozen=True, kw_only=True)
class QueryReport(BoardReport):
    metric: Metric
    query_id: str
    text: str | None
    runs: str  # As a URL lists them. Empty if there is only one.
    top: str
    results: Table
    scores: Table | None  # None, like the next, until the query has been judged.
    missed: Table | None
    unjudged: dict[str, str]  # Each such result that is shown, and where it stands.


class QueryScoreRow(NamedTuple):
    query: str
    scores: dict[str, float | None]  # None where the conventions leave the query out of the mean.


def read_queries(
    viewer: Viewer, dataset: Dataset, choices: BoardChoices, *, metric: str | None = None
) -> QueriesReport:
    scope = Scope.of(viewer, dataset, choices).opened()
    chosen, entries = scope.metric(metric), scored_entries(scope)
    table = difficulty_table(scope, entries, chosen).sorted_by_default("mean", is_main=True) if entries else None
    return QueriesReport(**about(scope, entries), metric=chosen, table=table)


def _offered_for_query(board: BoardInfo, scope: OpenScope, query_id: str, position: int) -> BoardInfo:
    """Keeps the segments and the judges that have this query, since it has no page under the others."""
    segments = [(segment.name, segment.label) for segment in scope.segments if position in segment.queries]
    judges = [one for one in board.judges if query_id in judgment_arrays(scope.judges[one[0]].judgments).query_ids]
    return replace(board, segments=segments, judges=judges if len(judges) > 1 else [])


def read_query(
    viewer: Viewer,
    dataset: Dataset,
    choices: BoardChoices,
    *,
    query_id: str,
    runs: Sequence[int] = (),
    metric: str | None = None,
    top: str | None = None,
) -> QueryReport:
    """Without `runs`, it shows the board's best two."""
    scope = Scope.of(viewer, dataset, choices).opened().with_unscored_runs()
    ids, chosen = query_ids(scope), scope.metric(metric)
    entries = named_entries(scope, runs, MAX_COMPARED)
    entries = entries or [entry for _, entry in Standings(scope, scored_entries(scope), chosen).ranked[:2]]
    query_id = id_from_link(query_id, ids)
    if query_id not in ids or not entries:
        raise NotFoundError(
            f"There is no such query{' in this segment' if scope.segment else ''}, or no run to show for it."
        )
    with blaming("top"):
        top = check_choice("number of results", top or RESULT_COUNTS[0], RESULT_COUNTS)
    at, texts = ids.index(query_id), texts_of(scope)
    position = int(scope.segment.queries[at]) if scope.segment else at
    opened = OpenedQuery(scope.in_segment(None), entries, position, int(top))
    is_judged = not scope.judgments.not_yet_judged[position]
    shared = about(scope, entries)
    shared["board"] = _offered_for_query(shared["board"], scope, query_id, position)
    return QueryReport(
        **shared,
        metric=chosen,
        query_id=query_id,
        text=None if texts is None else texts[at],
        runs=run_list(entries) if len(entries) > 1 else "",
        top=top,
        results=replace(opened.results_table(), is_main=True),
        scores=opened.scores_table() if is_judged else None,
        missed=opened.missed_table() if is_judged else None,
        unjudged=opened.unjudged,
    )


def read_run_queries(viewer: Viewer, run: Run, choices: BoardChoices) -> Sequence[QueryScoreRow]:
    scope = Scope.of(viewer, run.dataset, choices).opened()
    ids, entries = query_ids(scope), named_entries(scope, [run.id], 1)
    values = {metric.name: query_scores(scope, entries, metric)[0] for metric in scope.settings.metrics}
    return LazyList(len(ids), lambda at: QueryScoreRow(ids[at], {name: known(row[at]) for name, row in values.items()}))


def query_scores_download(viewer: Viewer, dataset: Dataset, choices: BoardChoices, *, all_runs: bool) -> Download:
    scope = Scope.of(viewer, dataset, choices).opened()
    lines = all_query_scores_csv(scope, scored_entries(scope, all_runs=all_runs))
    return table_download(subject_of(scope), "per-query", "csv", lines)


def unjudged_download(
    viewer: Viewer, dataset: Dataset, choices: BoardChoices, *, depth: str, runs: Sequence[int] = ()
) -> Download:
    """The unjudged documents in the top `depth` of these runs or else of all, to be graded and uploaded."""
    scope = Scope.of(viewer, dataset, choices).opened().with_unscored_runs()
    if not depth.isdecimal() or len(depth) > 9 or not 1 <= int(depth) <= TOP_RESULTS:
        raise InvalidError(f"k must be a whole number from 1 to {TOP_RESULTS}.", field="k")
    entries = named_entries(scope, runs, 1000) or scored_entries(scope, all_runs=True)
    lines = unjudged_csv(scope, entries, int(depth))
    return table_download(subject_of(scope), "judge-next", "csv", lines)
