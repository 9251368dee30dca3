"""One run's scores: its means at every threshold, and its scores for each query."""

import math

from leaderboard.boards.per_query import query_scores
from leaderboard.boards.scope import Means, Scope
from leaderboard.boards.standings import metric_column
from leaderboard.boards.tables import Cell, Column, Row, Style, Table, name_column
from leaderboard.catalog.stored import judgment_arrays, query_texts


def means_table(scope: Scope, means: Means) -> Table:
    metrics = scope.grouped_metrics
    columns = [
        Column("threshold", "Relevant", Style.TEXT, low_first=True, heads_row=True),
        *(Column(m.name, m.label, group=m.measure.kind.value.capitalize(), help=m.description) for m in metrics),
    ]
    rows = [
        Row(
            [
                Cell(level.words if scope.levels.graded else scope.relevance),
                *(Cell(scope.at(level).mean(means, m)) for m in metrics),
            ]
        )
        for level in scope.all_levels
    ]
    return Table("Scores at every threshold", columns, rows)


def query_columns(scope: Scope) -> tuple[list[Column], list[list[Cell]]]:
    """Each query's id, its text where there is one, and its number of relevant documents."""
    judgments, texts = judgment_arrays(scope.key.judgments), query_texts(scope.key.judgments)
    ids = judgments.query_ids.to_list()
    columns, cells = [name_column("query", "Query")], [[Cell(query) for query in ids]]
    if texts:
        columns.append(Column("text", "Text", Style.TEXT, low_first=True))
        cells.append([Cell(texts.get(query)) for query in ids])
    columns.append(Column("relevant", "Relevant", Style.COUNT, help=f"Documents that are relevant {scope.relevance}."))
    cells.append([Cell(count) for count in judgments.positives(scope.threshold).tolist()])
    return columns, cells


def value_cells(values: list[float]) -> list[Cell]:
    return [Cell(None if math.isnan(value) else value) for value in values]


def per_query_table(scope: Scope, scoring: int) -> Table:
    columns, cells = query_columns(scope)
    for metric in scope.grouped_metrics:
        columns.append(metric_column(scope, metric))
        cells.append(value_cells(query_scores(scope, [scoring], metric)[0].tolist()))
    return Table("Scores for each query", columns, [Row(list(row)) for row in zip(*cells, strict=True)])
