"""Tables with a row for each query."""

from collections.abc import Iterator, Sequence
from urllib.parse import quote_plus

import numpy as np

from leaderboard.boards.analyses.standings import distinct_names, metric_column
from leaderboard.boards.scores.entries import Entry
from leaderboard.boards.scores.per_query import query_scores
from leaderboard.boards.scores.scope import Scope
from leaderboard.boards.tables.exports import csv_lines, provenance
from leaderboard.boards.tables.table import (
    NOT_IN_PRINT,
    RELEVANCE,
    WARNINGS,
    Cell,
    Cells,
    Column,
    ColumnData,
    Style,
    Table,
    name_column,
    table_of,
)
from leaderboard.catalog.stored import judgment_arrays, query_texts
from leaderboard.common.long_ids import id_for_link
from metrics.analysis.statistics import known
from metrics.measures.names import Metric

EXPORTED_AT_ONCE = 20


def query_ids(scope: Scope) -> list[str]:
    scope.require_judgments()
    return judgment_arrays(scope.key.judgments).query_ids.to_list()


def query_url(scope: Scope, metric: Metric) -> str:
    """The start of a query's address. The run numbers and `&id=` follow it."""
    return scope.url("query", metric=metric.name, runs="")


def run_list(entries: Sequence[Entry]) -> str:
    return ",".join(str(entry.run) for entry in entries)


def query_columns(scope: Scope, metric: Metric, runs: str | Sequence[str]) -> list[ColumnData]:
    """Each query's id, which opens it for those runs; its text if any; and its number of relevant documents."""
    ids, texts, url = query_ids(scope), query_texts(scope.key.judgments), query_url(scope, metric)
    each = [runs] * len(ids) if isinstance(runs, str) else runs
    links = Cells(ids, lambda at, cell: Cell(ids[at], f"{url}{each[at]}&id={quote_plus(id_for_link(ids[at]))}"))
    relevant = Column("relevant", "Relevant", Style.COUNT, help=f"Documents that are relevant {scope.relevance}.")
    text = Column("text", "Text", Style.TEXT, low_first=True, formats=NOT_IN_PRINT | {"md"})
    return [
        (name_column("query", "Query"), links),
        *([(text, Cells(map(texts.get, ids)))] if texts else []),
        (relevant, Cells(judgment_arrays(scope.key.judgments).positives(scope.threshold))),
    ]


def run_queries_table(scope: Scope, entry: Entry) -> Table:
    columns = query_columns(scope, scope.settings.primary, str(entry.run))
    columns += [(metric_column(scope, m), Cells(query_scores(scope, [entry], m)[0])) for m in scope.grouped_metrics]
    return table_of("per-query", f"{entry.system} on each query", columns, threshold=scope.threshold)


def difficulty_table(scope: Scope, entries: Sequence[Entry], metric: Metric) -> Table:
    values = query_scores(scope, entries, metric)
    judgments = judgment_arrays(scope.key.judgments)
    unanswerable = (judgments.positives(scope.threshold) if metric.is_binary else judgments.best_grade) == 0
    values[:, unanswerable] = np.nan
    best, worst = values.argmax(axis=0), values.argmin(axis=0)
    # Opening a query sets its best run beside its worst.
    columns = query_columns(
        scope, metric, [run_list([entries[a], entries[b]]) for a, b in zip(best, worst, strict=True)]
    )
    group, names = f"{metric.label} over {len(entries):,} system{'s' * (len(entries) > 1)}", distinct_names(entries)
    spread = "The standard deviation of the systems' scores."
    has_winner = values.max(axis=0) > values.min(axis=0)
    columns += [
        (Column("mean", "Mean", group=group, low_first=True), Cells(values.mean(axis=0))),
        (Column("spread", "Spread", group=group, help=spread), Cells(values.std(axis=0))),
        (Column("lowest", "Lowest", group=group), Cells(values.min(axis=0))),
        (Column("highest", "Highest", group=group), Cells(values.max(axis=0))),
        (
            Column("best", "A best system", Style.TEXT, low_first=True),
            [
                Cell(names[at], entries[at].url, mark=entries[at].marks) if wins else Cell(None)
                for at, wins in zip(best, has_winner, strict=True)
            ],
        ),
    ]
    notes = ["A query with no relevant document is left blank: no system can do well on it."] * bool(unanswerable.any())
    return table_of("queries", f"{metric.label} by query", columns, notes=notes, threshold=scope.threshold)


def all_query_scores_csv(scope: Scope, entries: Sequence[Entry]) -> Iterator[str]:
    """A row for each run and query, a few runs at a time, since there may be millions."""
    ids, metrics, about = query_ids(scope), scope.settings.metrics, provenance(scope.subject, scope.threshold)
    yield csv_lines([["system", "run", "query", *(metric.name for metric in metrics), *about, RELEVANCE, WARNINGS]])
    for start in range(0, len(entries), EXPORTED_AT_ONCE):
        some = entries[start : start + EXPORTED_AT_ONCE]
        for entry, values in zip(some, np.stack([query_scores(scope, some, m) for m in metrics], axis=2), strict=True):
            rows = zip(ids, values.tolist(), strict=True)
            last = [*about.values(), scope.relevance, entry.warning_text]
            yield csv_lines([entry.system, entry.run, query, *map(known, row), *last] for query, row in rows)
