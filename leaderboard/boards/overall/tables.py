"""The tables of an overall board: the ranking, the heat map, and the systems that are best for their size."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from leaderboard.boards.overall import wording
from leaderboard.boards.overall.board import Measure, Overall, Unit
from leaderboard.boards.overall.parts import Part
from leaderboard.boards.scores.entries import Entry, warning_notes
from leaderboard.boards.standings import warnings_column
from leaderboard.boards.tracking import param_column
from leaderboard.common.wording import is_link, listing
from rankboard.metrics.analysis.ordering import pareto_front, rounded
from rankboard.metrics.analysis.overall import FEWEST_UNITS, Averaged
from rankboard.metrics.model.arrays import Mask
from rankboard.params import as_number
from rankboard.tables.table import (
    COULD_BE_BEST,
    FOR_PEOPLE,
    FOR_PROGRAMS,
    NOT_IN_PRINT,
    ON_PAGE,
    REPORTED,
    Cell,
    Cells,
    Column,
    ColumnData,
    LazyList,
    Style,
    Table,
    name_column,
    score_cells,
    shaded,
    table_of,
)

SIZE, LICENCE, LINK = "n_parameters", "license", "reference"  # As MTEB names them.
SAME_SCORE = 0.00005  # A smaller difference does not show in four decimals.


@dataclass(frozen=True)
class Ranking:
    """An overall board under one measure. Its tables have a row for each system, in the order of `board.rows`."""

    board: Overall
    measure: Measure

    @cached_property
    def averaged(self) -> Averaged:
        return self.board.averaged(self.measure)

    @cached_property
    def _is_missing(self) -> Mask:
        return self.board.scores(self.measure).is_missing[self.board.places_of(self.board.counted)]

    def lacking(self, at: int) -> list[Part]:
        return [self.board.counted[place] for place in np.flatnonzero(self._is_missing[:, at])]

    @cached_property
    def order(self) -> list[int]:
        averaged, rows, gaps = self.averaged, self.board.rows, self._is_missing.sum(axis=0)
        totals = rounded(averaged.scale.sign * np.nansum(averaged.scores, axis=0))
        return sorted(
            range(len(rows)), key=lambda at: (gaps[at], averaged.ranks[at] or -totals[at], rows[at].system.casefold())
        )

    @cached_property
    def differing(self) -> Mask:
        """Parts x systems: where a run has taken the place of another reported score."""
        scores = self.board.scores(self.measure)
        return scores.has_run & (np.abs(scores.shown - scores.as_reported) >= SAME_SCORE)

    @property
    def about_differences(self) -> list[str]:
        if not (count := int(self.differing.sum())):
            return []
        scores = self.board.scores(self.measure)
        gaps = np.where(self.differing, np.abs(scores.shown - scores.as_reported), 0)
        place, at = divmod(int(gaps.argmax()), gaps.shape[1])
        start = "One run differs from the reported score that it replaces:"
        if count > 1:
            start = f"{count:,} runs differ from the reported scores that they replace. The most:"
        return [
            f"{start} {self.board.rows[at].system} has {scores.shown[place, at]:.4f} on "
            f"{self.board.name_of(self.board.parts[place])}, where {scores.as_reported[place, at]:.4f} was reported."
        ]

    def _names(self) -> list[ColumnData]:
        rows = self.board.rows

        def decorate(at: int, cell: Cell) -> Cell:
            lacks = listing(map(self.board.name_of, self.lacking(at)), 3)
            details = ["baseline" if rows[at].is_baseline else "", f"incomplete: lacks {lacks}" if lacks else ""]
            return cell._replace(detail=", ".join(filter(None, details)), mark=rows[at].marks)

        columns = [(name_column("system", "System"), Cells((row.system for row in rows), decorate))]
        return [*columns, warnings_column(rows)]

    def _part_cells(self, part: Part) -> Cells:
        place, scores, rows = self.board.positions[part], self.board.scores(self.measure), self.board.rows

        def decorate(at: int, cell: Cell) -> Cell:
            if not (run := part.runs.get(rows[at].system_id)):
                # The mark on its name says enough about a row that has nothing but reported scores.
                return cell._replace(mark=REPORTED) if rows[at].run and cell.value is not None else cell
            cell = cell._replace(url=part.url_of(run), mark="".join(sorted({one.mark for one in run.warnings})))
            reported = scores.as_reported.item(place, at)
            differs = self.differing[place, at]
            return cell._replace(detail=f"reported {reported:.4f}", detail_number=reported) if differs else cell

        return score_cells(scores.shown[place], self.averaged.scale).decorated(decorate)

    def _part_column(self, part: Part, group: str) -> Column:
        about = wording.measure_words([part], self.measure) if self.board.is_benchmark else ""
        return Column(f"dataset.{self.board.slug_of(part)}", part.dataset.name, group=group, help=about, is_paged=True)

    def _task_column(self, unit: Unit, place: int) -> ColumnData:
        about = wording.measure_words(unit.parts, self.measure)
        column = Column(f"task.{unit.slug}", unit.name, group="Tasks", help=about, is_paged=True)
        if len(unit.parts) == 1:
            return column, self._part_cells(unit.parts[0])
        return column, score_cells(self.averaged.scores[place], self.averaged.scale)

    def _breakdown(self) -> list[ColumnData]:
        board, columns = self.board, list[ColumnData]()
        for name, members in board.groups.items():
            about = listing(map(board.name_of, members))
            column = Column(f"group.{name}", name, group="Means of groups", help=about, is_paged=True)
            column = column if name in board.other_groups else replace(column, formats=FOR_PROGRAMS)
            columns.append((column, score_cells(self.group_means[name], self.averaged.scale)))
        if board.is_benchmark:
            return [*columns, *(self._task_column(unit, place) for place, unit in enumerate(board.units))]
        for part in sorted(board.parts, key=lambda part: not part.counts):
            heading = "Datasets" if part.counts else "Not counted"
            columns.append((self._part_column(part, heading), self._part_cells(part)))
        return columns

    @cached_property
    def group_means(self) -> dict[str, np.ndarray]:
        return {name: self.board.averaged(self.measure, parts).means for name, parts in self.board.groups.items()}

    def _means(self, label: str) -> tuple[list[ColumnData], list[str]]:
        """Returns the columns of the mean and of the ranks that a system could have, with a note on those."""
        averaged, units = self.averaged, f"{self.board.unit}s"
        column = Column("mean", "Mean", group=label, low_first=averaged.scale.lower_is_better)
        cells, ends = score_cells(averaged.means, averaged.scale), averaged.rank_intervals
        if not averaged.has_tests:
            return [(column, cells)], [f"With fewer than {FEWEST_UNITS} {units}, there are no rank intervals."]
        could_be_best = [own and own[0] == 1 for own in ends]
        has_rivals = averaged.complete.sum() > 1
        marked = cells.decorated(
            lambda at, cell: cell._replace(mark=COULD_BE_BEST) if could_be_best[at] and has_rivals else cell
        )
        about = f"The best and the worst rank that the system could have over all {units} like these."
        interval = Column("rank_interval", "Rank interval", Style.RANGE, label, about, True, formats=FOR_PEOPLE)
        low, high = (
            Column(f"rank_{end}", f"Rank interval, {word}", Style.COUNT, low_first=True, formats=FOR_PROGRAMS)
            for end, word in (("low", "from"), ("high", "to"))
        )
        columns: list[ColumnData] = [
            (column, marked),
            (interval, Cells(ends)),
            (Column("could_be_best", "Could be best", formats=FOR_PROGRAMS), Cells(could_be_best)),
            (low, Cells(own and own[0] for own in ends)),
            (high, Cells(own and own[1] for own in ends)),
        ]
        note = (
            f"{COULD_BE_BEST} Could be best: {could_be_best.count(True):,} of {int(averaged.complete.sum()):,}. No "
            f"other system is significantly better over the {len(averaged.scores):,} {units}."
        )
        return columns, [note] if has_rivals else []

    def table(self, extra: Sequence[ColumnData] = ()) -> Table:
        board, averaged = self.board, self.averaged
        label = self.measure.label if self.measure else "All tasks"
        borda = (
            f"On each {board.unit}, a system gets a point for each complete system that it beats, and half for a tie."
        )
        means, about_ranks = self._means(label)
        columns: list[ColumnData] = [
            (Column("rank", "Rank", Style.COUNT, low_first=True), Cells(averaged.ranks)),
            *self._names(),
            (Column("complete", "Complete", formats=FOR_PROGRAMS), Cells(averaged.complete)),
            *means,
            (Column("borda_rank", "Borda rank", Style.COUNT, label, borda, True), Cells(averaged.borda_ranks)),
            (Column("borda_points", "Borda points", formats=FOR_PROGRAMS), Cells(averaged.points)),
            *extra,
            *self._breakdown(),
            (Column("owner", "Owner", Style.TEXT, low_first=True), Cells(row.owner for row in board.rows)),
        ]
        notes = [wording.method(board, self.measure), *wording.why_no_mean(board, self.measure), *about_ranks]
        notes.append(f"Borda rank orders by points instead. {borda}")
        if self._is_missing.any():
            notes.append("A system that lacks a dataset is incomplete, and has no mean and no rank.")
        threshold = None if board.is_benchmark else wording.usual_part(board.parts).threshold
        table = self._table("overall", wording.title(board, self.measure), columns, notes)
        return replace(table, threshold=threshold)

    def heat_map(self) -> Table:
        board, columns = self.board, self._names()
        for part in board.parts:
            cells = shaded(self._part_cells(part), board.scores(self.measure).shown[board.positions[part]])
            column, task = self._part_column(part, part.dataset.task.name), part.dataset.task.name
            columns.append((replace(column, label=task, group="") if part.full_name == task else column, cells))
        notes = ["Each dataset is shaded from its lowest score to its highest. A blank means no score."]
        return self._table("heat-map", "systems by datasets", columns, notes)

    def _table(self, name: str, title: str, columns: Sequence[ColumnData], notes: Sequence[str]) -> Table:
        rows = self.board.rows
        is_reported = Cells(REPORTED in row.marks for row in rows)
        columns = [*columns, (Column("reported", "Any score is reported", formats=FOR_PROGRAMS), is_reported)]
        notes = [*notes, *warning_notes(rows), *self.about_differences]
        table = table_of(name, title, columns, row_ids=[row.system_id for row in rows], notes=notes)
        return replace(table, order=self.order)

    def other_metrics(self) -> list[ColumnData]:
        """Gives the mean of each other metric that any system has."""
        columns: list[ColumnData] = []
        for metric in self.board.metrics:
            if metric != self.measure and (averaged := self.board.averaged(metric)).complete.any():
                column = Column(f"mean.{metric.name}", metric.label, group="Other metrics", help=metric.description)
                column = replace(column, low_first=metric.scale.lower_is_better)
                columns.append((column, score_cells(averaged.means, metric.scale)))
        return columns

    def pareto(self, shown: Sequence[Entry], name: str) -> tuple[Table, dict[str, Any]] | None:
        """Returns the systems on the Pareto front of a detail such as size, and the chart's data.

        It returns None unless two of the shown systems have both a mean and that detail.
        """
        rows, ids = self.board.rows, {entry.system_id for entry in shown}
        sizes = {at: as_number(row.params.get(name)) for at, row in enumerate(rows) if row.system_id in ids}
        known = [at for at, size in sizes.items() if size is not None and self.averaged.complete[at]]
        if len(known) < 2:
            return None
        costs, means = np.array([sizes[at] for at in known], np.float64), self.averaged.means[known]
        front = pareto_front(costs, self.averaged.scale.sign * means)
        best, label = [rows[known[at]] for at in front], "size" if name == SIZE else name
        columns: list[ColumnData] = [
            (name_column("system", "System"), [Cell(row.system, mark=row.marks) for row in best]),
            warnings_column(best),
            *_detail(best, name, group=""),
            (Column("mean", "Mean"), Cells(means[front])),
        ]
        notes = [f"The Pareto front: no other system has both a lower {label} and a better mean."]
        if len(known) < len(shown):
            notes.append(f"The chart leaves out {len(shown) - len(known):,} without a mean or a {label}.")
        chart = {
            "x": costs.tolist(),
            "y": means.tolist(),
            "names": [f"{rows[at].system} {rows[at].marks}".strip() for at in known],
            "marked": front,
            "lineEnd": float(costs.max()),
            "axes": ["Parameters" if name == SIZE else name, f"Mean {self.measure.label}" if self.measure else "Mean"],
            "markedName": "Pareto front",
            "otherName": "other systems",
            "isLog": bool(name == SIZE and costs.min() > 0),
        }
        return table_of("pareto", f"the mean against {label}", columns, notes=notes + warning_notes(best)), chart


def detail_columns(rows: Sequence[Entry], more: Sequence[str] = ()) -> list[ColumnData]:
    """Gives the usual details that any system has, and then the named ones."""
    usual = [name for name in (SIZE, LICENCE, LINK) if any(name in row.params for row in rows)]
    return [column for name in dict.fromkeys([*usual, *more]) for column in _detail(rows, name, "Details")]


def _detail(rows: Sequence[Entry], name: str, group: str) -> list[ColumnData]:
    values = [row.params.get(name) for row in rows]
    column, cells = param_column(name, values, group)
    for_programs = (replace(column, formats=FOR_PROGRAMS), cells)
    if name == SIZE and column.style is Style.NUMBER:
        millions = Cells(None if (size := as_number(value)) is None else size / 1e6 for value in values)
        about = "Millions of parameters."
        return [
            (Column("size", "Size (M)", Style.ONE_DECIMAL, group, about, True, formats=FOR_PEOPLE), millions),
            for_programs,
        ]
    if name == LINK:
        links = LazyList(len(rows), lambda at: Cell("link", str(values[at])) if is_link(values[at]) else Cell(None))
        return [(Column("link", "Link", Style.ACTION, group, formats=ON_PAGE), links), for_programs]
    return [(replace(column, label="Licence", formats=NOT_IN_PRINT) if name == LICENCE else column, cells)]
