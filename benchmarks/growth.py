"""How each answer that a visitor can ask for grows with the number of queries, and with the number of runs.

Time is the processor's, over all threads, from one request that no cache helps. Memory is how far the process's peak
rises, which includes Polars where an answer uses it.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from benchmarks.harness import Bench, Row

SIZES = USUAL, MORE_RUNS, MORE_QUERIES, MOST_QUERIES = (50, 500), (500, 500), (50, 5000), (50, 50_000)  # Runs, queries.
STEPS = (USUAL, MORE_RUNS), (USUAL, MORE_QUERIES), (MORE_QUERIES, MOST_QUERIES)
MOST_GROWTH, MOST_MEGABYTES = 15, 200  # Ten times, with room for sorting and for noise.


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    size: int

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB, answer {self.size / 1000:,.0f} kB"


def _on_a_new_site(bench: Bench, *steps: str) -> Any:
    """Runs each module with its arguments, and returns the lines of JSON that the last one prints."""
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        environment = os.environ | {"RANKBOARD_DATA_DIR": folder, "RANKBOARD_UPLOADS_PER_HOUR": "100000"}
        for name in ("DATABASE_URL", "REDIS_URL", "RANKBOARD_S3_BUCKET"):
            environment.pop(name, None)
        for step in steps:
            command = [sys.executable, "-m", *f"benchmarks.{step}".split()]
            printed = subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout
        return list(map(json.loads, printed.splitlines()))


def _costs(bench: Bench, runs: int, queries: int) -> dict[str, Cost]:
    return {name: Cost(*cost) for name, *cost in _on_a_new_site(bench, f"filled_site {runs} {queries}", "visitor")}


def overall(bench: Bench) -> Iterator[Row]:
    """Ten times the datasets, and then ten times the systems."""
    sizes = (50, 20), (50, 200), (500, 200)
    measured = [dict(_on_a_new_site(bench, f"many_datasets {systems} {datasets}")) for systems, datasets in sizes]
    for name in measured[0]:
        times = [own[name] for own in measured if name in own]
        ratios = [larger[1] / smaller[1] for smaller, larger in pairwise(times)]
        each = (
            f"{s} x {d}: {cold:.2f} s, then {warm:.2f} s" for (s, d), (cold, warm) in zip(sizes, times, strict=False)
        )
        yield Row(
            f"`{name}`",
            "; ".join(each),
            f"{', '.join(f'{ratio:.1f}x' for ratio in ratios)} the time",
            f"{MOST_GROWTH}x, 0.5 s for 50 x 200",
            max(ratios) <= MOST_GROWTH and times[1][1] < 0.5,
        )


def growth(bench: Bench) -> Iterator[Row]:
    measured = {size: _costs(bench, *size) for size in SIZES}
    for name in measured[USUAL]:
        costs = {size: measured[size][name] for size in SIZES}
        ratios = [costs[larger].seconds / costs[smaller].seconds for smaller, larger in STEPS]
        peak = max(cost.megabytes for cost in costs.values())
        yield Row(
            f"`{name}`",
            "; ".join(f"{runs} x {queries:,}: {cost}" for (runs, queries), cost in costs.items()),
            f"{', '.join(f'{ratio:.1f}x' for ratio in ratios)} the time",
            f"{MOST_GROWTH}x, {MOST_MEGABYTES} MB",
            max(ratios) <= MOST_GROWTH and peak <= MOST_MEGABYTES,
        )
