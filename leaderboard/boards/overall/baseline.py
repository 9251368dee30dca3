"""Tests every system against one baseline, on each dataset of an overall board."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from leaderboard.accounts.access import policy
from leaderboard.boards.overall.board import Measure, Overall
from leaderboard.boards.overall.systems import SystemOption
from leaderboard.boards.scores.entries import Entry, ListedRun
from leaderboard.boards.scores.per_query import StoredScores, against_first
from leaderboard.boards.scores.scope import OpenScope
from leaderboard.common.errors import NotAllowedError
from leaderboard.common.wording import listing
from rankboard.metrics.analysis.statistics import ALPHA, holm, known
from rankboard.metrics.measures.names import Metric
from rankboard.tables.table import FOR_PROGRAMS, SIGNIFICANT, Cell, Cells, Column, LazyList, Style, Table


class Tested(NamedTuple):
    difference: float | None
    p_holm: float | None  # None with fewer than two queries.
    significant: bool


@dataclass(frozen=True)
class BaselineTests:
    """Each dataset is a family of its own, as on its leaderboard, and a search changes no mark."""

    baseline: SystemOption
    by_dataset: dict[str, dict[int, Tested]]  # By a dataset's slug, and then by system id.
    notes: list[str]

    @classmethod
    def of(cls, baseline: SystemOption, board: Overall, measure: Measure) -> "BaselineTests":
        judged = [part for part in board.parts if part.scope]
        visible = {part: part.scope for part in judged if isinstance(part.scope, OpenScope)}
        if judged and not visible:
            raise NotAllowedError(policy.HIDDEN)
        tests = {
            part: _tests(scope, part.runs, measure or part.settings.primary, baseline.system_id)
            for part, scope in visible.items()
            if baseline.system_id in part.runs
        }
        untested = {
            "the scores are reported": [part for part in board.parts if not part.scope],
            "the judgments are hidden": [part for part in judged if part not in visible],
            f"{baseline.name} has no run": [part for part in visible if part not in tests],
            "the mean has fewer than two queries": [
                part for part, own in tests.items() if any(test.p_holm is None for test in own.values())
            ],
        }
        notes = [
            f"{SIGNIFICANT} Significantly different from {baseline.name} on that dataset (paired t-test at {ALPHA}, "
            "Holm-corrected for the systems in its column)."
        ]
        notes += [
            f"No test on {listing(map(board.name_of, own))}, where {why}." for why, own in untested.items() if own
        ]
        return cls(baseline, {board.slug_of(part): own for part, own in tests.items()}, notes)

    def of_system(self, system_id: int) -> dict[str, Tested]:
        return {key: tests[system_id] for key, tests in self.by_dataset.items() if system_id in tests}

    def marked(self, table: Table, systems: Sequence[Entry]) -> Table:
        """`systems` are those at the table's positions."""
        columns, cells = list(table.columns), list(table.cells)
        for at in reversed(range(len(columns))):
            key, name = columns[at].name.removeprefix("dataset."), columns[at].label
            if not columns[at].name.startswith("dataset.") or key not in self.by_dataset:
                continue
            own = [self.by_dataset[key].get(entry.system_id) for entry in systems]
            cells[at] = self._marked_cells(cells[at], systems, own)
            columns[at + 1 : at + 1] = [
                Column(f"difference.{key}", f"Difference from the baseline on {name}", formats=FOR_PROGRAMS),
                Column(f"p_holm.{key}", f"p on {name}, Holm-corrected", Style.P, formats=FOR_PROGRAMS),
            ]
            cells[at + 1 : at + 1] = [
                Cells(t.difference if t else None for t in own),
                Cells(t.p_holm if t else None for t in own),
            ]
        columns.append(Column("baseline", "Baseline", Style.TEXT, formats=FOR_PROGRAMS))
        cells.append(Cells([self.baseline.name] * len(systems)))
        return replace(table, columns=columns, cells=cells, notes=[*self.notes, *table.notes])

    def _marked_cells(
        self, cells: Sequence[Cell], systems: Sequence[Entry], tests: Sequence[Tested | None]
    ) -> Sequence[Cell]:
        def marked(at: int) -> Cell:
            cell, test = cells[at], tests[at]
            if systems[at].system_id == self.baseline.system_id:
                return cell._replace(detail=", ".join(filter(None, ["baseline", cell.detail])))
            return cell._replace(mark=SIGNIFICANT + cell.mark) if test and test.significant else cell

        return LazyList(len(cells), marked)


def _tests(scope: OpenScope, runs: Mapping[int, ListedRun], metric: Metric, baseline: int) -> dict[int, Tested]:
    others = [system for system in runs if system != baseline]
    scorings = [runs[system].scoring for system in (baseline, *others)]
    _, test = against_first(StoredScores.of_scorings(scope, scorings, metric))
    differences, corrected = test.difference.mean[1:].tolist(), holm(test.p[1:]).tolist()
    return {
        system: Tested(known(difference), known(p), p < ALPHA)
        for system, difference, p in zip(others, differences, corrected, strict=True)
    }
