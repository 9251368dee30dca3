"""An overall board. A task's, a benchmark's and a group's are this one computation.

Its score is a mean of means: datasets within a task, tasks within their group if they have one, and then the rest.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from django.db.models import Q

from leaderboard.accounts.models import Viewer
from leaderboard.boards.choices import DEFAULT_CHOICES, BoardChoices
from leaderboard.boards.overall.parts import Part, load_parts
from leaderboard.boards.overall.systems import systems_of
from leaderboard.boards.scores.entries import ABOUT_REPORTED, Entry, RunWarning
from leaderboard.boards.scores.scope import Level, Scope
from leaderboard.catalog.models import Benchmark, Task
from leaderboard.catalog.reads.find import load_datasets, visible_tasks
from leaderboard.common.errors import blaming
from leaderboard.common.wording import listing
from rankboard.metrics.analysis.overall import Averaged
from rankboard.metrics.measures.names import Metric, parse_metric
from rankboard.metrics.model.arrays import Floats, Ints, Mask
from rankboard.metrics.model.conventions import check_choice
from rankboard.metrics.model.notes import InputError, refusal
from rankboard.metrics.model.scales import GEOMETRIC, PLAIN

BEING_RESCORED = (
    "The runs are being scored again under new settings. The means are back as soon as every dataset is done."
)
Measure = Metric | None  # What a board is ranked by. None is each task's own primary metric, where those differ.


class Unit(NamedTuple):
    """What is averaged and paired over: a benchmark's task, or a task's dataset."""

    slug: str
    name: str
    parts: list[Part]
    group: str = ""  # Of tasks.


class Scores(NamedTuple):
    """Arrays of parts x systems, with NaN for what is missing."""

    shown: Floats  # All NaN where nothing is relevant, so that no mean takes in a 0.
    as_reported: Floats  # Also where a run has taken its place.
    has_run: Mask

    @property
    def is_reported(self) -> Mask:
        return ~self.has_run & ~np.isnan(self.as_reported)

    @property
    def is_missing(self) -> Mask:
        return ~self.has_run & np.isnan(self.as_reported)


@dataclass(frozen=True, eq=False)
class Overall:
    about: Task | Benchmark
    parts: list[Part]  # Those that do not count are shown beside the others.
    tasks: Sequence[Task] = ()  # A benchmark's, even those that have no part.
    task_groups: Mapping[str, str] = field(default_factory=dict)  # By a task's slug.
    group: str = ""  # The one that it is narrowed to.
    choices: BoardChoices = DEFAULT_CHOICES

    @classmethod
    def of_tasks(cls, viewer: Viewer, tasks: Sequence[Task], choices: BoardChoices) -> "list[Overall]":
        parts = _parts_by_task(viewer, tasks, choices)
        return [cls(task, parts[task.id], [task], choices=choices) for task in tasks]

    @classmethod
    def of(cls, viewer: Viewer, about: Task | Benchmark, choices: BoardChoices) -> "Overall":
        """Loads the whole board, with each dataset at its own threshold. `narrowed` gives what is shown."""
        if isinstance(about, Task):
            return cls.of_tasks(viewer, [about], choices)[0]
        members = Q(id__in=about.tasks.all())
        if choices.names_its_datasets:
            members |= Q(id__in=about.former_tasks.all())
        tasks = list(visible_tasks(viewer).filter(members))
        parts = _parts_by_task(viewer, tasks, choices)
        tasks = [task for task in tasks if parts[task.id] or not choices.names_its_datasets]
        every = [part for task in tasks for part in parts[task.id]]
        return cls(about, every, tasks, about.group_of_each_task(choices.at), choices=choices)

    def narrowed(self, group: str = "") -> "Overall":
        """Applies the chosen threshold, and keeps only what the board or one of its groups shows."""
        parts = self._usable
        if group:
            with blaming("group"):
                check_choice("group", group, tuple(self._groups_of(self.parts)))
            parts = [replace(part, counts=True) for part in self.groups.get(group, [])]
        elif self.is_benchmark:
            parts = [part for part in parts if part.counts]
        return replace(self, parts=parts, group=group).at(self.choices.threshold)

    def at(self, threshold: float | None) -> "Overall":
        return replace(self, parts=[part.at(threshold) for part in self.parts])

    @property
    def is_benchmark(self) -> bool:
        return isinstance(self.about, Benchmark)

    @property
    def unit(self) -> str:
        return "task" if self.is_benchmark else "dataset"

    @cached_property
    def on_other_scale(self) -> list[Part]:
        """The parts of a benchmark whose primary metric cannot be averaged with the usual ones."""
        return [p for p in self.parts if self.is_benchmark and p.settings.primary.scale not in (PLAIN, GEOMETRIC)]

    @cached_property
    def only_reported(self) -> list[Part]:
        """The parts that have nothing left, since the reader has left out reported scores."""
        return [p for p in self.parts if p.left_out and self.choices.reported is False and not p.listed.runs]

    @cached_property
    def _usable(self) -> list[Part]:
        unusable = {*self.on_other_scale, *self.only_reported}
        return [part for part in self.parts if part not in unusable]

    @cached_property
    def counted(self) -> list[Part]:
        return [part for part in self.parts if part.counts]

    @cached_property
    def scopes(self) -> list[Scope]:
        return [part.scope for part in self.parts if part.scope]

    def name_of(self, part: Part) -> str:
        return part.full_name if self.is_benchmark else part.dataset.name

    def slug_of(self, part: Part) -> str:
        return str(part.dataset) if self.is_benchmark else part.dataset.slug

    @cached_property
    def groups(self) -> dict[str, list[Part]]:
        return {} if self.group else self._groups_of(self._usable)

    def _groups_of(self, parts: Sequence[Part]) -> dict[str, list[Part]]:
        """Returns the groups of tasks, and then those of datasets, such as languages."""
        of_tasks, of_datasets = defaultdict[str, list[Part]](list), defaultdict[str, list[Part]](list)
        for part in parts:
            own = self.task_groups.get(part.dataset.task.slug) if part.counts else None
            if own:
                of_tasks[own].append(part)
            for name in set(part.dataset.groups) - {own}:
                of_datasets[name].append(part)
        return {name: of_tasks[name] + of_datasets[name] for name in (*sorted(of_tasks), *sorted(of_datasets))}

    @cached_property
    def other_groups(self) -> dict[str, list[Part]]:
        """Leaves out a group that is the whole board, as English is where every dataset is in English."""
        counted = set(self.counted)
        return {name: parts for name, parts in self.groups.items() if set(parts) != counted}

    def units_of(self, parts: Sequence[Part]) -> list[Unit]:
        if not self.is_benchmark:
            return [Unit(part.dataset.slug, part.dataset.name, [part]) for part in parts]
        by_task = by_task_of(parts)
        return [Unit(task.slug, task.name, own, self.task_groups.get(task.slug, "")) for task, own in by_task.items()]

    @cached_property
    def units(self) -> list[Unit]:
        return self.units_of(self.counted)

    @cached_property
    def systems(self) -> list[Entry]:
        return systems_of(self.parts, self.name_of)

    @cached_property
    def system_ids(self) -> Ints:
        return np.array([entry.system_id for entry in self.systems], np.int64)

    @cached_property
    def is_consistent(self) -> bool:
        """Whether each task's datasets have the same settings, as is not so while a change is rolled out."""

        def agree(parts: Sequence[Part]) -> bool:
            every = [part.key.score_settings if part.key else part.settings for part in parts]
            others = [replace(settings, threshold=0, has_own_threshold=False) for settings in every]
            thresholds = {settings.threshold for settings in every if not settings.has_own_threshold}
            return len(thresholds) <= 1 and all(settings == others[0] for settings in others)

        return all(agree(parts) for parts in by_task_of(self.parts).values() if len(parts) > 1)

    @cached_property
    def metrics(self) -> list[Metric]:
        """Those that every dataset has."""
        lists = {tuple(part.settings.metric_names): part.settings for part in self.parts}.values()
        return [m for m in self.parts[0].settings.metrics if all(m in settings.metrics for settings in lists)]

    @cached_property
    def usual_measure(self) -> Measure:
        primaries = {part.settings.primary for part in self.counted}
        return primaries.pop() if len(primaries) == 1 else None if self.is_benchmark else self.metrics[0]

    def measure(self, name: str | None, parameter: str) -> Measure:
        """Finds the metric that the URL gives under `parameter`."""
        if not name:
            return self.usual_measure
        with blaming(parameter):
            if (metric := parse_metric(name)) not in self.metrics:
                names = [each.name for each in self.metrics]
                raise refusal("bad_choice", what="metric for this board:", value=name, choices=names)
        return metric

    @cached_property
    def _scores(self) -> dict[Measure, Scores]:
        return {}

    @cached_property
    def positions(self) -> dict[Part, int]:
        return {part: at for at, part in enumerate(self.parts)}

    def scores(self, measure: Measure) -> Scores:
        if measure not in self._scores:
            self._scores[measure] = scores_of(self.parts, self.system_ids, measure)
        return self._scores[measure]

    @cached_property
    def rows(self) -> list[Entry]:
        """The systems, with a mark on each that has any reported score."""
        if not any(part.reported.ids for part in self.parts):
            return self.systems
        found = np.any([self.scores(measure).is_reported for measure in (self.usual_measure, *self.metrics)], axis=0)

        def marked(entry: Entry, places: Mask, has_runs: bool) -> Entry:
            names = listing((self.name_of(self.parts[at]) for at in np.flatnonzero(places)), 5) if has_runs else ""
            text = f"its scores on {names} are reported" if has_runs else "its scores are reported"
            warnings = (*entry.warnings, RunWarning(ABOUT_REPORTED, text))
            return entry._replace(warnings=warnings) if places.any() else entry

        return [marked(entry, found[:, at], bool(entry.run)) for at, entry in enumerate(self.systems)]

    def places_of(self, parts: Sequence[Part]) -> list[int]:
        return [self.positions[part] for part in parts]

    def averaged(self, measure: Measure, parts: Sequence[Part] = ()) -> Averaged:
        """Averages the parts that count, or else these."""
        units = self.units_of(parts) if parts else self.units
        return _averaged(self.scores(measure).shown[self.places_of(_parts_of(units))], measure, units)

    def averaged_at(self, threshold: float, metric: Metric) -> Averaged:
        scores = scores_of([part.at(threshold) for part in _parts_of(self.units)], self.system_ids, metric)
        return _averaged(scores.shown, metric, self.units)

    @cached_property
    def levels(self) -> list[Level]:
        """The thresholds that every dataset has scores for, without any that repeats the one below it."""
        graded = [(p, p.scope) for p in self.parts if p.scope and p.scope.levels.graded and not p.has_own_threshold]
        top = min((scope.levels.top_grade for part, scope in graded if part.counts), default=0)
        scales = {scope.levels: scope for _, scope in graded}
        named = {level.value: level for scope in scales.values() for level in scope.all_levels if level.value <= top}
        has_one_task = len({scope.dataset.task_id for _, scope in graded}) == 1  # Or a grade has several labels.
        distinct: dict[tuple[int | None, ...], Level] = {}
        for value, level in sorted(named.items()):
            try:
                plain = level._replace(name=level.parameter, words=f"from grade {level.parameter}")
                distinct.setdefault(tuple(one.find(value) for one in scales), level if has_one_task else plain)
            except InputError:  # Off one dataset's grid.
                continue
        return [level._replace(position=at) for at, level in enumerate(distinct.values())]

    @property
    def level(self) -> Level | None:
        scopes = [part.scope for part in self.parts if part.scope and not part.has_own_threshold]
        return next((x for x in self.levels if all(one.levels.find(x.value) == one.level for one in scopes)), None)


def _parts_of(units: Sequence[Unit]) -> list[Part]:
    return [part for unit in units for part in unit.parts]


def _averaged(scores: Floats, measure: Measure, units: Sequence[Unit]) -> Averaged:
    """`scores` has a row for each of the units' parts, in their order."""
    sizes = np.array([len(unit.parts) for unit in units])
    means = np.add.reduceat(scores, sizes.cumsum() - sizes) / sizes[:, None]
    return Averaged(means, measure.scale if measure else PLAIN, [unit.group for unit in units])


def by_task_of(parts: Sequence[Part]) -> dict[Task, list[Part]]:
    by_task = defaultdict[Task, list[Part]](list)
    for part in parts:
        by_task[part.dataset.task].append(part)
    return by_task


def _parts_by_task(viewer: Viewer, tasks: Sequence[Task], choices: BoardChoices) -> dict[int, list[Part]]:
    load_datasets(tasks)
    parts = by_task_of(load_parts(viewer, [one for task in tasks for one in task.datasets.all()], choices))
    return {task.id: parts.get(task, []) for task in tasks}


def scores_of(parts: Sequence[Part], system_ids: Ints, measure: Measure) -> Scores:
    """A run takes the place of its system's reported score."""
    metrics = [measure or part.settings.primary for part in parts]
    verified = np.array([part.verified(system_ids, metric) for part, metric in zip(parts, metrics, strict=True)])
    reported = np.array([part.as_reported(system_ids, metric) for part, metric in zip(parts, metrics, strict=True)])
    has_run = ~np.isnan(verified)
    shown = np.where(has_run, verified, reported)
    shown[[not part.has_relevant(metric) for part, metric in zip(parts, metrics, strict=True)]] = np.nan
    return Scores(shown, reported, has_run)


class Leader(NamedTuple):
    rank: int
    system_id: int
    name: str
    score: float
    tied: int  # How many others share its rank.


def leaders_of(board: Overall, parts: Sequence[Part], count: int) -> list[Leader]:
    """Finds the best means over some of a board's parts, each by its primary metric, with no further query."""
    names = parts[0].names
    ids = sorted({one for part in parts for one in (*part.runs, *part.reported_positions)})
    primaries = {part.settings.primary for part in parts}
    measure = primaries.pop() if len(primaries) == 1 else None
    units = board.units_of(parts)
    averaged = _averaged(scores_of(_parts_of(units), np.array(ids, np.int64), measure).shown, measure, units)
    ranked = sorted((rank, names[ids[at]].name.casefold(), at) for at, rank in enumerate(averaged.ranks) if rank)
    return [
        Leader(rank, ids[at], names[ids[at]].name, float(averaged.means[at]), averaged.ranks.count(rank) - 1)
        for rank, _, at in ranked[:count]
    ]
