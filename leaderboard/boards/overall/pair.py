"""Two systems across an overall board: the verdict over its tasks or datasets, and their difference on each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from leaderboard.boards.overall.board import Measure, Overall, Unit
from leaderboard.boards.overall.parts import Part
from leaderboard.boards.overall.systems import system_options
from leaderboard.boards.scores.entries import POORLY_JUDGED, ListedRun, warning_notes
from leaderboard.boards.scores.per_query import StoredScores, losers_best_case, paired
from leaderboard.boards.scores.scope import OpenScope
from leaderboard.common.wording import listing
from rankboard.metrics.analysis.choices import Choice, Outcome
from rankboard.metrics.analysis.overall import Averaged, mean_of_tests, tests_over_units, verdict_over_units
from rankboard.metrics.analysis.statistics import ALPHA, Paired, holm
from rankboard.metrics.analysis.verdict import Verdict
from rankboard.metrics.measures import Kind
from rankboard.metrics.measures.names import Metric
from rankboard.tables.forest import ForestPlot, forest_plot
from rankboard.tables.table import (
    FOR_PROGRAMS,
    REPORTED,
    Cell,
    Cells,
    Column,
    ColumnData,
    Style,
    Table,
    interval_columns,
    name_column,
    table_of,
)


@dataclass(frozen=True)
class Pair:
    board: Overall
    measure: Measure
    a: int  # A position in the board's rows, like the next.
    b: int

    @cached_property
    def names(self) -> list[str]:
        names = dict(system_options(self.board.rows))
        return [names[self.board.rows[at].system_id] for at in (self.a, self.b)]

    def _metric(self, part: Part) -> Metric:
        return self.measure or part.settings.primary

    @cached_property
    def _chosen(self) -> tuple[Choice, Averaged]:
        first = self.board.counted[0]
        label = f"mean {self.measure.label}" if self.measure else "the mean of the tasks"
        return Choice("chosen", label, self._metric(first), first.threshold), self.board.averaged(self.measure)

    @property
    def is_complete(self) -> bool:
        return bool(self._chosen[1].complete[[self.a, self.b]].all())

    @cached_property
    def _ways(self) -> list[tuple[Choice, Averaged]]:
        return [self._chosen, *self._other_ways()] if self._chosen[1].has_tests else [self._chosen]

    def _other_ways(self) -> Iterator[tuple[Choice, Averaged]]:
        board, (chosen, _) = self.board, self._chosen
        metrics = [metric for metric in board.metrics if metric.measure.kind is not Kind.COVERAGE]
        binary = next((one for one in (self.measure, *metrics) if one and one.follows_threshold), None)
        if binary and len(board.levels) > 1:
            for level in board.levels:
                label = f"{binary.label} {level.words}"
                yield Choice("threshold", label, binary, level.value), board.averaged_at(level.value, binary)
        for metric in metrics:
            if metric != self.measure:
                yield replace(chosen, kind="metric", label=metric.label, metric=metric), board.averaged(metric)
        for name, parts in board.other_groups.items():
            yield replace(chosen, kind="group", label=f"the group {name}"), board.averaged(self.measure, parts)

    def _runs(self, part: Part) -> list[ListedRun]:
        """Returns both systems' runs, or none if either has no run here or the judgments are hidden."""
        found = [part.runs.get(self.board.rows[at].system_id) for at in (self.a, self.b)]
        return [run for run in found if run] if all(found) and isinstance(part.scope, OpenScope) else []

    def _why_unfair(self) -> str:
        """Says where the loser is so much less judged that judging could reverse the mean, if it is anywhere."""
        board, averaged = self.board, self._chosen[1]
        sign, shown = averaged.scale.sign, board.scores(self.measure).shown
        gap = sign * (averaged.means[self.a] - averaged.means[self.b])
        side = 1 if gap < 0 else -1  # So that the loser is first.
        (loser, winner), lead, places = (self.a, self.b)[::side], -abs(gap), list[str]()
        for unit, weight in zip(board.units, averaged.weights, strict=True):
            for part in unit.parts:
                runs, scores = self._runs(part)[::side], shown[board.positions[part]]
                if not part.scope or not runs or all(one.meaning != POORLY_JUDGED for one in runs[0].warnings):
                    continue
                if best := losers_best_case(part.scope.opened(), runs[0], runs[1], self._metric(part)):
                    gain = best.lead - sign * (scores[loser] - scores[winner])
                    lead += gain * weight / len(unit.parts)
                    places.append(board.name_of(part))
        if not places or lead < 0:
            return ""
        less, more = self.names[::side]
        return (
            f"On {listing(places, 5)}, far less of the top 10 of {less} is judged than of {more}, and unjudged results "
            "count as not relevant. Judge those results, since they could reverse the lead."
        )

    @cached_property
    def verdict(self) -> Verdict:
        """Both systems must be complete."""
        board = self.board
        reported = board.scores(self.measure).is_reported[board.places_of(board.counted)][:, [self.a, self.b]]
        labelled = {part.key.judgments.model_labelled if part.key else "none" for part in board.counted}
        return verdict_over_units(
            self.names,
            self._ways,
            self.a,
            self.b,
            f"{board.unit}s",
            reported="all" if reported.all() else "some" if reported.any() else "none",
            model_labelled=labelled.pop() if len(labelled) == 1 else "some",
            obstacle=self._why_unfair(),
        )

    def _over_queries(self, unit: Unit, gap: float) -> Paired:
        runs, metric = [self._runs(part) for part in unit.parts], self._metric(unit.parts[0])
        tests = [
            paired(StoredScores.of_scorings(part.scope.opened(), [run.scoring for run in both], metric))
            for part, both in zip(unit.parts, runs, strict=True)
            if part.scope and all(runs)
        ]
        return mean_of_tests(gap, tests, metric.scale)

    @cached_property
    def _shared(self) -> list[tuple[Unit, float, float]]:
        """The units on which both have a score, with those scores. A's largest lead is first."""
        averaged = self._chosen[1]
        of_a, of_b = averaged.scores[:, [self.a, self.b]].T.tolist()
        shared = [(unit, a, b) for unit, a, b in zip(self.board.units, of_a, of_b, strict=True) if not np.isnan(a - b)]
        return sorted(shared, key=lambda one: averaged.scale.sign * (one[2] - one[1]))

    @cached_property
    def _by_unit(self) -> list[Outcome]:
        tests = [self._over_queries(unit, a - b) for unit, a, b in self._shared]
        p = np.array([test.p[0] for test in tests])
        corrected = p.copy()
        corrected[~np.isnan(p)] = holm(p[~np.isnan(p)])
        choices = (Choice(self.board.unit, unit.name, self._metric(unit.parts[0]), 0) for unit, _, _ in self._shared)
        return list(map(Outcome, choices, tests, p.tolist(), corrected.tolist()))

    def _is_reported(self, unit: Unit, *systems: int) -> bool:
        return bool(self._reported[self.board.places_of(unit.parts)][:, systems].any())

    @cached_property
    def _reported(self) -> np.ndarray:
        return self.board.scores(self.measure).is_reported

    @property
    def wins(self) -> str:
        leads, unit, (a, b) = [outcome.lead for outcome in self._by_unit], self.board.unit, self.names
        ahead, behind = sum(lead > 0 for lead in leads), sum(lead < 0 for lead in leads)
        if not leads:
            return f"The two have no {unit} in common."
        shared = f"{len(leads):,} {unit}s" if len(leads) > 1 else f"one {unit}"
        return f"Of the {shared} that both have, {a} is ahead on {ahead:,} and {b} on {behind:,}."

    @property
    def _about_tests(self) -> str:
        unit = self.board.unit
        return (
            f"A {unit}'s interval and test are over its queries, so they need runs of both systems and judgments that "
            f"are open to you. Those paired t-tests at {ALPHA} are Holm-corrected for the number of {unit}s."
        )

    def plot(self) -> ForestPlot:
        """Has the mean first, then a row for each unit, and then the mean under each other choice."""
        has_tests, notes = self.is_complete and self._chosen[1].has_tests, [self._about_tests]
        overall: Sequence[Outcome] = tests_over_units(self._ways, self.a, self.b) if has_tests else []
        plot = forest_plot([*overall[:1], *self._by_unit, *overall[1:]], self._chosen[0].metric)
        rows = list(plot.rows)
        for at, (unit, _, _) in enumerate(self._shared, len(overall[:1])):
            if self._is_reported(unit, self.a, self.b):
                rows[at] = rows[at]._replace(detail="reported")
        if overall:
            notes.append(f"The other rows are means, and are tested over the {self.board.unit}s.")
        return plot._replace(rows=rows, notes=notes)

    def table(self) -> Table:
        units, found, (a, b) = [unit for unit, _, _ in self._shared], self._by_unit, self.names
        differences = [outcome.test.difference for outcome in found]
        gaps, low, high = np.array([[one.mean[0], one.low[0], one.high[0]] for one in differences]).reshape(-1, 3).T

        def scores(side: int, at: int) -> list[Cell]:
            return [
                Cell(both[side], mark=REPORTED if self._is_reported(unit, at) else "") for unit, *both in self._shared
            ]

        is_reported = (self._is_reported(unit, self.a, self.b) for unit in units)
        columns: list[ColumnData] = [
            (name_column(self.board.unit, self.board.unit.capitalize()), Cells(unit.name for unit in units)),
            (Column("a", "A"), scores(0, self.a)),
            (Column("b", "B"), scores(1, self.b)),
            (Column("difference", "Difference", Style.DIFFERENCE, "A minus B"), Cells(gaps)),
            *interval_columns("difference", low, high, "A minus B"),
            (Column("p_holm", "Corrected p", Style.P, low_first=True), Cells(o.p_holm for o in found)),
            (Column("reported", "Either score is reported", formats=FOR_PROGRAMS), Cells(is_reported)),
        ]
        rows = [self.board.rows[at] for at in (self.a, self.b)]
        notes = [f"A is {a} and B is {b}. {self.wins}", self._about_tests, *warning_notes(rows)]
        return table_of("pair", f"{a} against {b}, on each {self.board.unit}", columns, notes=notes)
