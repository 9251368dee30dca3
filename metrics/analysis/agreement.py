"""How far two judges agree, over the pairs that both have judged. A figure that is undefined is None."""

from typing import NamedTuple

import numpy as np
import polars as pl

from ..model.arrays import Floats
from ..model.judgments import Judgments
from ..model.merging import by_id


class Agreement(NamedTuple):
    pairs: int
    exact: float | None
    kappa: float | None  # Cohen's.
    binary_kappa: float | None  # Cohen's, on whether a grade reaches the threshold.
    alpha: float | None  # Krippendorff's, for ordinal data.


def shared_pairs(a: Judgments, b: Judgments) -> pl.DataFrame:
    """(query, doc, a, b)."""
    first, second = by_id(a).rename({"grade": "a"}), by_id(b).rename({"grade": "b"})
    return first.join(second, ["query", "doc"], maintain_order="left")


def agreement(a: Floats, b: Floats, threshold: float) -> Agreement:
    if not len(a):
        return Agreement(0, None, None, None, None)
    binary = _kappa((a >= threshold).astype(np.float64), (b >= threshold).astype(np.float64))
    return Agreement(len(a), float((a == b).mean()), _kappa(a, b), binary, _ordinal_alpha(a, b))


def _kappa(a: Floats, b: Floats) -> float | None:
    grades, codes = np.unique(np.concatenate([a, b]), return_inverse=True)
    if len(grades) < 2:
        return None
    first, second = (np.bincount(own, minlength=len(grades)) / len(a) for own in codes.reshape(2, -1))
    chance = float(first @ second)
    return (float((a == b).mean()) - chance) / (1 - chance)


def _ordinal_alpha(a: Floats, b: Floats) -> float | None:
    """The ordinal distance between two grades is that between their mean ranks among all the grades given."""
    _, codes, counts = np.unique(np.concatenate([a, b]), return_inverse=True, return_counts=True)
    if len(counts) < 2:
        return None
    ranks = (counts.cumsum() - counts / 2)[codes].reshape(2, -1)
    return 1 - float(((ranks[0] - ranks[1]) ** 2).mean() / (2 * ranks.var(ddof=1)))
