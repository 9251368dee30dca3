"""Changes to benchmarks."""

from collections.abc import Mapping
from typing import Any

from django.db import IntegrityError, transaction

from leaderboard.accounts.access import policy
from leaderboard.accounts.models import Actor
from leaderboard.catalog.editable.benchmarks import BENCHMARK_INPUTS, benchmark_snapshot
from leaderboard.catalog.models import Benchmark, Task
from leaderboard.common import audit, validation
from leaderboard.common.errors import ConflictError, found
from leaderboard.common.idempotency import Once


@transaction.atomic
def create_benchmark(actor: Actor, slug: str, values: Mapping[str, Any], request_id: str = "") -> Benchmark:
    """Create a benchmark. An empty `slug` is made from the name."""
    policy.administer.require(actor, None, "define benchmarks")
    cleaned = validation.clean(BENCHMARK_INPUTS, {"name": "", "tasks": [], **values})
    benchmark = Benchmark(slug=validation.new_slug(slug, cleaned["name"]))
    once = Once(actor, request_id, "benchmark", benchmark.slug, cleaned)
    if earlier := Benchmark.objects.filter(id=once.earlier_id).first():
        return earlier
    try:
        _apply(benchmark, cleaned)
    except IntegrityError:
        message = f'There is already a benchmark with the short name "{benchmark.slug}".'
        raise ConflictError(message, code="slug_taken", field="slug") from None
    once.record(benchmark.id)
    audit.record(actor, None, f"Created the benchmark {benchmark.name}.")
    return benchmark


@transaction.atomic
def edit_benchmark(actor: Actor, benchmark: Benchmark, values: Mapping[str, Any], revision: str = "") -> Benchmark:
    """Change the values that are given."""
    policy.administer.require(actor, None, "define benchmarks")
    current = found(Benchmark.objects.select_for_update(no_key=True).filter(id=benchmark.id).first(), "benchmark")
    before = benchmark_snapshot(current)
    if changes := before.changes(values, revision):
        audit.record(actor, None, f"Changed the benchmark {current.name}: {before.describe(changes)}.")
        _apply(current, changes)
    return current


@transaction.atomic
def delete_benchmark(actor: Actor, benchmark: Benchmark) -> None:
    """Delete a benchmark. Its tasks stay."""
    policy.administer.require(actor, None, "delete benchmarks")
    if Benchmark.objects.filter(id=benchmark.id).delete()[0]:
        audit.record(actor, None, f"Deleted the benchmark {benchmark.name}.")


def _apply(benchmark: Benchmark, values: Mapping[str, Any]) -> None:
    for name in values.keys() - {"tasks"}:
        setattr(benchmark, name, values[name])
    benchmark.save()
    if "tasks" in values:
        benchmark.former_tasks.add(*benchmark.tasks.exclude(slug__in=values["tasks"]))
        benchmark.tasks.set(Task.objects.filter(slug__in=values["tasks"]))
