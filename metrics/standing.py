"""Places on a board."""

import numpy as np

from metrics.arrays import Floats, Ints


def settled(values: Floats) -> Floats:
    """Without the last digits, which depend on the order in which a mean was summed."""
    return np.round(values, 12)


def places(scores: Floats) -> Ints:
    """1 for the highest. Equal scores share a place, and the next one is skipped: 1, 2, 2, 4."""
    level = settled(scores)
    return len(level) - np.searchsorted(np.sort(level), level, side="right") + 1
