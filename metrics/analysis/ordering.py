"""Places on a board."""

import numpy as np

from ..model.arrays import Floats, Ints


def settled(values: Floats) -> Floats:
    """Without the last digits, which depend on the order in which a mean was summed."""
    return np.round(values, 12)


def places(scores: Floats) -> Ints:
    """1 for the highest. Equal scores share a place, and the next one is skipped: 1, 2, 2, 4."""
    level = settled(scores)
    return len(level) - np.searchsorted(np.sort(level), level, side="right") + 1


def borda_points(scores: Floats) -> Floats:
    """For each column: over all rows, a point for every column that it beats and half for every one that it ties."""
    points = np.zeros(scores.shape[1])
    for row in settled(scores):
        ordered = np.sort(row)
        points += (np.searchsorted(ordered, row, "left") + np.searchsorted(ordered, row, "right") - 1) / 2
    return points


def pareto_front(costs: Floats, scores: Floats) -> list[int]:
    """Those that nothing beats on one count while at least matching them on the other, from the cheapest up."""
    level, front = settled(scores), list[int]()
    for at in np.lexsort((-level, costs)).tolist():
        if not front or level[at] > level[front[-1]] or (level[at], costs[at]) == (level[front[-1]], costs[front[-1]]):
            front.append(at)
    return front


def records(scores: Floats) -> list[int]:
    """Those that are higher than all before them."""
    best = np.maximum.accumulate(settled(scores))
    return np.flatnonzero(np.diff(best, prepend=-np.inf) > 0).tolist()
