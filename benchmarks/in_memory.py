"""`evaluate` on dicts, as a training loop calls it, against its peers."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.harness import PEERS, Bench, Row, check_agreement, timed

# Queries, results, and how many times as fast as pytrec_eval it should be. The smallest has a time instead.
SHAPES = ((1, 10, 0), (50, 100, 1), (1000, 100, 2), (7000, 100, 2), (1000, 1000, 3), (100_000, 10, 1))
_SMALLEST_SECONDS = 0.0005


def in_memory(bench: Bench) -> Iterator[Row]:
    def call(tool: str, *shape: int) -> dict[str, Any]:
        python = sys.executable if tool == "rankboard" else bench.peers_python
        return json.loads(timed([python, "-P", Path(__file__).with_name("dict_calls.py"), tool, *shape]).output)

    for *shape, target in SHAPES:
        turns = [[call(tool, *shape) for tool in ("rankboard", "pytrec_eval")] for _ in range(bench.repeats)]
        ours, theirs = zip(*turns, strict=True)
        found = {"Rankboard": ours, "pytrec_eval": theirs} | {peer: (call(peer, *shape),) for peer in PEERS[2:]}
        for peer in PEERS[1:]:
            check_agreement(ours[0]["means"], peer, json.dumps(found[peer][0]["means"]))
        seconds = {name: median(one["seconds"] for one in calls) for name, calls in found.items()}
        ratio = median(peer["seconds"] / own["seconds"] for own, peer in turns)
        yield Row(
            f"Dicts, {shape[0]:,} x {shape[1]:,}",
            "; ".join(f"{name} {1000 * value:,.{2 if value < 0.01 else 0}f} ms" for name, value in seconds.items()),
            f"{ratio:.2f}x pytrec_eval's speed",
            f"{target}x" if target else f"{1000 * _SMALLEST_SECONDS} ms",
            ratio >= target if target else seconds["Rankboard"] < _SMALLEST_SECONDS,
        )
