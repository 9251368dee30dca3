"""Array types, and the few operations on sorted groups that the engine is built from."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


def group_starts(lengths: Ints) -> Ints:
    return np.cumsum(lengths) - lengths


def number_within(group: Ints) -> Ints:
    """Number the items 1, 2, 3, ... within each group. `group` must be sorted."""
    return np.arange(1, len(group) + 1) - group_starts(np.bincount(group))[group]


def count_within(group: Ints, flags: Mask) -> Ints:
    """The running count of true flags within each group. `group` must be sorted."""
    per_group = np.bincount(group[np.flatnonzero(flags)], minlength=group[-1] + 1 if len(group) else 0)
    return np.cumsum(flags) - group_starts(per_group)[group]


def product_before(group: Ints, factors: Floats) -> Floats:
    """For each item, the product of the earlier factors in its group. `group` must be sorted."""
    before, product, step = number_within(group) - 1, np.ones(len(group)), 1
    product[1:] = np.where(before[1:] > 0, factors[:-1], 1)
    while len(reaching := np.flatnonzero(before > step)):
        product[reaching] *= product[reaching - step]
        step *= 2
    return product


def ratio(numerator: Floats | Ints, denominator: Floats | Ints) -> Floats:
    """Element-wise division in which x / 0 is 0."""
    result: Floats = np.divide(numerator, denominator, out=np.zeros(len(numerator)), where=denominator > 0)
    return result
