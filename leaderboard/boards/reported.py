"""A dataset's reported scores: its whole board if it has no judgments, and else a table under its runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

import numpy as np

from leaderboard.accounts.models import Viewer
from leaderboard.boards.choices import BoardChoices
from leaderboard.boards.filters import Filters
from leaderboard.boards.overall import wording
from leaderboard.boards.overall.board import Overall
from leaderboard.boards.overall.parts import Part, load_parts
from leaderboard.boards.overall.tables import SAME_SCORE, detail_columns
from leaderboard.boards.report import Report
from leaderboard.boards.scores.entries import ABOUT_REPORTED, Entry
from leaderboard.boards.scores.listed import rows_by_id
from leaderboard.boards.scores.reported import reported_on_each
from leaderboard.boards.scores.scope import Scope
from leaderboard.catalog.models import Dataset
from leaderboard.common.wording import is_link
from leaderboard.runs.models import ReportedScores
from rankboard.metrics.analysis.overall import Averaged
from rankboard.metrics.measures.names import Metric
from rankboard.metrics.model.arrays import Floats
from rankboard.tables.table import (
    FOR_PROGRAMS,
    NOT_IN_PRINT,
    REPORTED,
    Cell,
    Cells,
    Column,
    ColumnData,
    Style,
    Table,
    name_column,
    score_cells,
    show,
    table_of,
)


class ReportedRow(NamedTuple):
    rank: int | None  # Among the reported scores. None where the dataset has runs too.
    system: Entry
    scores: dict[str, float]
    sources: list[str]
    run: int | None  # The one that has taken its place.
    created_at: datetime


@dataclass(frozen=True, kw_only=True)
class ReportedBoard(Report):
    table: Table | None = None  # None if they are all left out.
    rows: Sequence[ReportedRow] = ()
    left_out: Sequence[str] = ()  # Why any are.

    @property
    def caveats(self) -> list[str]:
        return list(self.left_out)


def read_reported(
    viewer: Viewer, dataset: Dataset, choices: BoardChoices, filters: Filters, metric: str | None = None
) -> ReportedBoard | None:
    """Returns None if the dataset has no reported scores, or an earlier version of its judgments is chosen."""
    if not reported_on_each(viewer, [dataset], choices.at) or (choices.version and not choices.at):
        return None
    if choices.version and (scope := Scope.of(viewer, dataset, choices)).has_scores:
        choices = replace(choices, boards=(scope.key.id,))
    [part] = load_parts(viewer, [dataset], choices)
    part = replace(part, counts=True).at(choices.threshold)
    board = Overall(dataset.task, [part], choices=choices)
    reported = {one: board.scores(one).as_reported[0] for one in board.metrics}
    reported = {one: scores for one, scores in reported.items() if not np.isnan(scores).all()}
    left_out = list(dict.fromkeys(text for one in board.metrics for text in part.why_not_reported(one)))
    if not reported:
        return ReportedBoard(left_out=left_out or ["No reported score is in one of this task's metrics."])
    chosen = next((one for one in reported if one.name == metric), next(iter(reported)))
    rows = _rows(board, part, reported, chosen)
    table = _table(board, part, rows, reported)
    shown = [at for at in _best_first(rows, reported[chosen] * chosen.scale.sign) if filters.passes(rows[at].system)]
    subject = wording.subject(board)._replace(
        title=f"{dataset.task.name}, {dataset.name}",
        file_stem=f"{dataset.task.slug}-{dataset.slug}",
        identity={"task": dataset.task.slug, "dataset": dataset.slug},
    )
    table = replace(table, order=shown, notes=[*table.notes, *filters.describe()])
    return ReportedBoard(
        subject=subject,
        findings=table.notes,
        table=table.sorted_by_default(chosen.name, is_main=not dataset.has_board),
        rows=[rows[at] for at in shown],
        left_out=left_out,
    )


def _best_first(rows: Sequence[ReportedRow], scores: Floats) -> list[int]:
    having = [at for at, row in enumerate(rows) if row.scores]
    return sorted(having, key=lambda at: (np.nan_to_num(-scores[at], nan=np.inf), rows[at].system.system.casefold()))


def _rows(board: Overall, part: Part, reported: Mapping[Metric, Floats], chosen: Metric) -> list[ReportedRow]:
    """Gives a row for each of the board's systems. One that has only a run has no scores here."""
    stored = rows_by_id(ReportedScores.objects.all(), part.reported.ids, "sources", "created_at")
    ranks = Averaged(reported[chosen][None], chosen.scale).ranks

    def row(at: int, system: Entry) -> ReportedRow:
        if (place := part.reported_positions.get(system.system_id)) is None:
            return ReportedRow(None, system, {}, [], None, system.time)
        scores = {metric.name: own.item(at) for metric, own in reported.items() if not np.isnan(own[at])}
        (sources, created_at), run = stored[part.reported.ids[place]], part.runs.get(system.system_id)
        named = list(dict.fromkeys(filter(None, map(sources.get, scores))))
        return ReportedRow(None if part.runs else ranks[at], system, scores, named, run and run.run, created_at)

    return [row(at, system) for at, system in enumerate(board.systems)]


def _score_columns(metric: Metric, reported: Floats, verified: Floats) -> list[ColumnData]:
    gaps = verified - reported

    def decorate(at: int, cell: Cell) -> Cell:
        if np.isnan(gaps[at]):
            return cell
        same = abs(gaps[at]) < SAME_SCORE
        return cell._replace(detail="run: the same" if same else f"run: {show(gaps[at], Style.DIFFERENCE)}")

    column = Column(metric.name, metric.label, help=metric.description, low_first=metric.scale.lower_is_better)
    columns: list[ColumnData] = [(column, score_cells(reported, metric.scale).decorated(decorate))]
    if not np.isnan(gaps).all():
        about = f"{metric.label} of the run, minus the reported one"
        columns.append((Column(f"{metric.name}_difference", about, formats=FOR_PROGRAMS), Cells(gaps)))
    return columns


def _table(board: Overall, part: Part, rows: Sequence[ReportedRow], reported: Mapping[Metric, Floats]) -> Table:
    def name(row: ReportedRow) -> Cell:
        return Cell(row.system.system, detail=f"replaced by run {row.run}" if row.run else "", mark=REPORTED)

    def source(row: ReportedRow) -> Cell:
        return Cell("; ".join(row.sources) or None, next(filter(is_link, row.sources), ""))

    ranks = (Column("rank", "Rank", Style.COUNT, low_first=True), Cells(row.rank for row in rows))
    columns: list[ColumnData] = [] if part.runs else [ranks]
    columns.append((name_column("system", "System"), list(map(name, rows))))
    for metric, scores in reported.items():
        columns += _score_columns(metric, scores, part.verified(board.system_ids, metric))
    columns += [
        *detail_columns([row.system for row in rows]),
        (Column("source", "Source", Style.TEXT, low_first=True, formats=NOT_IN_PRINT), list(map(source, rows))),
        (Column("reported", "Reported", formats=FOR_PROGRAMS), Cells([True] * len(rows))),
    ]
    notes = [ABOUT_REPORTED]
    if part.runs:
        notes.append("They have no rank among the runs. Small figures are a system's run minus its reported score.")
    return table_of("reported", "reported scores", columns, notes=notes, threshold=part.threshold)
