"""Each task and benchmark with its standings, and each task with its size and its last activity."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple, cast

from django.db.models import Count, Exists, Max, OuterRef

from leaderboard.accounts.models import Viewer
from leaderboard.boards.choices import DEFAULT_CHOICES
from leaderboard.boards.overall.board import Overall, leaders_of
from leaderboard.campaigns.reads.phases import LastResults, read_last_results
from leaderboard.catalog.models import Benchmark, Dataset, Phase, Task
from leaderboard.catalog.reads.find import visible_benchmarks, visible_tasks
from leaderboard.runs.models import ReportedScores
from leaderboard.runs.reads.find import visible_runs
from leaderboard.runs.shared.reported import in_force, shows_reported
from rankboard.tables.table import REPORTED, WARNED, Style

LISTED_DATASETS = 4
SHOWN_PLACES = 3
# Finding standings loads the boards of a task, or of each task of a benchmark.
MOST_TASKS, MOST_TASKS_OF_BENCHMARKS = 20, 40


class Place(NamedTuple):
    rank: int
    system: str
    url: str
    score: float
    is_reported: bool
    warning: str

    @property
    def marks(self) -> str:
        return (WARNED if self.warning else "") + (REPORTED if self.is_reported else "")


class Standings(NamedTuple):
    title: str  # What the scores are.
    url: str
    places: list[Place]
    tied: int  # How many that are not listed share the last of these places.
    caveats: list[str]

    @property
    def has_reported(self) -> bool:
        return any(place.is_reported for place in self.places)


class TaskLine(NamedTuple):
    task: Task
    datasets: list[Dataset]
    run_count: int
    with_reported: set[int]  # The ids of its datasets that have reported scores.
    last_active: datetime
    standings: Standings | None = None

    @property
    def listed(self) -> list[Dataset]:
        return self.datasets[:LISTED_DATASETS]

    @property
    def unlisted(self) -> int:
        return len(self.datasets) - len(self.listed)

    @property
    def is_published(self) -> bool:
        return any(phase.published_at for phase in self.task.schedule)


class BenchmarkLine(NamedTuple):
    benchmark: Benchmark
    task_count: int
    standings: Standings | None


class Home(NamedTuple):
    tasks: list[TaskLine]  # The most recently active first.
    benchmarks: list[BenchmarkLine]


def read_home(viewer: Viewer) -> Home:
    """A benchmark stands for those of its tasks that have only reported scores."""
    benchmarks = visible_benchmarks(viewer).prefetch_related("tasks")
    members = {one: {task.id for task in one.tasks.all()} for one in benchmarks}
    in_benchmarks = set[int]().union(*members.values())
    lines = [x for x in _lines(viewer) if x.run_count or not x.with_reported or x.task.id not in in_benchmarks]
    lines = sorted(lines, key=lambda line: line.last_active, reverse=True)
    listed = [line for line in lines if line.run_count or line.with_reported][:MOST_TASKS]
    live = {line.task.id for line in listed if not line.is_published}
    loaded = live | _tasks_of_the_smallest(members.values())
    boards = Overall.of_tasks(viewer, list(Task.objects.filter(id__in=loaded)), DEFAULT_CHOICES) if loaded else []
    found = {board.about.id: _standings(board) for board in boards if board.about.id in live}
    found |= {report.phase.task_id: _final_standings(report) for report in read_last_results([x.task for x in listed])}

    def benchmark_line(benchmark: Benchmark, ids: set[int]) -> BenchmarkLine:
        if not ids <= loaded:
            return BenchmarkLine(benchmark, len(ids), None)
        parts = [part for board in boards if board.about.id in ids for part in board.parts]
        board = Overall(benchmark, parts, task_groups=benchmark.group_of_each_task()).narrowed()
        return BenchmarkLine(benchmark, len(ids), _standings(board))

    return Home(
        [line._replace(standings=found.get(line.task.id)) for line in lines],
        [benchmark_line(benchmark, ids) for benchmark, ids in members.items()],
    )


def _tasks_of_the_smallest(benchmarks: Iterable[set[int]]) -> set[int]:
    """Takes the tasks of whole benchmarks, from the smallest up, as far as the limit allows."""
    tasks: set[int] = set()
    for ids in sorted(benchmarks, key=len):
        if len(tasks | ids) <= MOST_TASKS_OF_BENCHMARKS:
            tasks |= ids
    return tasks


def _lines(viewer: Viewer) -> list[TaskLine]:
    tasks = {task.id: task for task in visible_tasks(viewer)}
    # Prefetching would make a query set for each task, which would be most of this page's work.
    datasets: dict[int, list[Dataset]] = {task: [] for task in tasks}
    for task in tasks.values():
        task.schedule = []
    for phase in Phase.objects.filter(task__in=tasks).prefetch_related("datasets"):
        phase.task = tasks[phase.task_id]
        phase.task.schedule.append(phase)
    for dataset in Dataset.objects.filter(task__in=tasks):
        dataset.task = tasks[dataset.task_id]
        datasets[dataset.task_id].append(dataset)
    runs = visible_runs(viewer, [dataset for own in datasets.values() for dataset in own])
    counted = {row[0]: row[1:] for row in runs.values_list("dataset__task").annotate(Count("id"), Max("created_at"))}
    told = ReportedScores.objects.filter(in_force(), dataset=OuterRef("id"))
    reported = set(Dataset.objects.filter(Exists(told), task__in=tasks).values_list("id", flat=True))

    def line(task: Task, own: Sequence[Dataset]) -> TaskLine:
        count, last_run = counted.get(task.id, (0, task.created_at))
        with_reported = {one.id for one in own if one.id in reported and shows_reported(viewer, one, None)}
        return TaskLine(
            task, list(own), count, with_reported, max([last_run, *(dataset.created_at for dataset in own)])
        )

    return [line(tasks[at], own) for at, own in datasets.items()]


def _standings(board: Overall) -> Standings | None:
    """Finds the top of the overall board or, where no dataset counts, of the only one."""
    parts = board.counted or (board.parts if len(board.parts) == 1 else [])
    if not parts or not board.is_consistent or not (leaders := leaders_of(board, parts, SHOWN_PLACES)):
        return None
    is_one_board = len(board.parts) == 1 and not board.is_benchmark
    url, places = (parts[0].dataset if is_one_board else board.about).get_absolute_url(), []
    for leader in leaders:
        runs = [(part, run) for part in parts if (run := part.runs.get(leader.system_id))]
        warning = "; ".join(f"on {board.name_of(part)}, {one.text}" for part, run in runs for one in run.warnings)
        run_url = runs[0][0].url_of(runs[0][1]) if runs and len(parts) == 1 else url
        places.append(Place(leader.rank, leader.name, run_url, leader.score, len(runs) < len(parts), warning))
    caveats = ["Model-labelled grades"] if any(part.key and part.key.judgments.model_sources for part in parts) else []
    if any(part.is_partly_judged for part in parts):
        caveats.append("Only some of the queries are judged so far")
    labels, count = {part.settings.primary.label for part in parts}, len(board.units_of(parts))
    label = labels.pop() if len(labels) == 1 else "Each task's own metric"
    title = f"{label}, mean of {count} {board.unit}s" if count > 1 else label
    unlisted = leaders[-1].tied + 1 - sum(leader.rank == leaders[-1].rank for leader in leaders)
    return Standings(title, url, places, unlisted, caveats)


def _final_standings(results: LastResults) -> Standings | None:
    """Finds a published campaign's winners. Its live board may be led by a run that was not entered."""
    table = results.table
    rows = [dict(zip((column.name for column in table.columns), row.cells, strict=True)) for row in table.rows]
    scores = next(column for column in table.columns if column.style is Style.SCORE and "html" in column.formats)
    places = [
        Place(
            rank=cast(int, row["rank"].value),
            system=str(row["system"].value),
            url=results.url,
            score=cast(float, row[scores.name].value),
            is_reported=False,
            warning=str(row["warnings"].value or "") if "warnings" in row else "",
        )
        for row in rows
        if row["rank"].value
    ]
    if not (shown := places[:SHOWN_PLACES]):
        return None
    caveats = ["Model-labelled grades"] if results.subject.provenance.get("model_labelled") else []
    if results.has_disqualified_run:
        caveats.append("A run on this board has been disqualified since")
    label = f"{scores.group}, mean over datasets" if scores.name == "mean" else scores.label
    unlisted = sum(place.rank == shown[-1].rank for place in places[SHOWN_PLACES:])
    return Standings(f"Final board of {results.phase.name}: {label}", results.url, shown, unlisted, caveats)
