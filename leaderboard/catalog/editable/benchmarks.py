"""A benchmark's name and tasks."""

from collections.abc import Iterable

from django.core.exceptions import ValidationError

from leaderboard.catalog.models import Benchmark, Task
from leaderboard.common import validation
from leaderboard.common.edits import Snapshot
from leaderboard.common.validation import Input


def _tasks(slugs: Iterable[str]) -> list[str]:
    wanted = sorted(set(map(validation.slug, slugs)))
    if not wanted:
        raise ValidationError("Choose at least one task.")
    if unknown := set(wanted) - set(Task.objects.values_list("slug", flat=True)):
        raise ValidationError(f"There is no task named {min(unknown)}.")
    return wanted


BENCHMARK_INPUTS = {
    "name": Input("the name", validation.text(200, required=True)),
    "description": Input("the description", validation.text(20_000)),
    "tasks": Input("the list of tasks", _tasks),
}


def benchmark_snapshot(benchmark: Benchmark) -> Snapshot:
    tasks = sorted(task.slug for task in benchmark.tasks.all())
    values = {"name": benchmark.name, "description": benchmark.description, "tasks": tasks}
    return Snapshot("this benchmark", BENCHMARK_INPUTS, values)
