"""How far two judges agree, over the pairs that both have judged. A figure that is undefined is None."""

from typing import NamedTuple

import numpy as np
import polars as pl

from ..model.arrays import Floats
from ..model.judgments import Judgments
from ..model.merging import parts_by_id


class Agreement(NamedTuple):
    pairs: int
    exact: float | None
    kappa: float | None  # Cohen's.
    binary_kappa: float | None  # Cohen's, on whether a grade reaches the threshold.
    alpha: float | None  # Krippendorff's, for ordinal data.


def shared_pairs(a: Judgments, b: Judgments) -> pl.DataFrame:
    """(query, doc, a, b)."""
    return pl.concat(
        first.rename({"grade": "a"}).join(second.rename({"grade": "b"}), ["query", "doc"], maintain_order="left")
        for first, second in parts_by_id(a, b)
    )


def agreement(a: Floats, b: Floats, threshold: float) -> Agreement:
    if not len(a):
        return Agreement(0, None, None, None, None)
    binary = _kappa((a >= threshold).astype(np.float64), (b >= threshold).astype(np.float64))
    return Agreement(len(a), float((a == b).mean()), _kappa(a, b), binary, _ordinal_alpha(a, b))


def _counts(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """The grades in use, and a row for each judge of how often it gave each."""
    grades = np.union1d(np.unique(a), np.unique(b))
    return grades, np.array([np.bincount(grades.searchsorted(own), minlength=len(grades)) for own in (a, b)])


def _kappa(a: Floats, b: Floats) -> float | None:
    grades, counts = _counts(a, b)
    if len(grades) < 2:
        return None
    first, second = counts / len(a)
    chance = float(first @ second)
    return (float((a == b).mean()) - chance) / (1 - chance)


def _ordinal_alpha(a: Floats, b: Floats) -> float | None:
    """The ordinal distance between two grades is that between their mean ranks among all the grades given."""
    grades, by_judge = _counts(a, b)
    if len(grades) < 2:
        return None
    counts = by_judge.sum(axis=0)
    ranks = counts.cumsum() - counts / 2
    variance = counts @ (ranks - len(a)) ** 2 / (2 * len(a) - 1)  # The mean of all the ranks is len(a).
    distances = ranks[grades.searchsorted(a)] - ranks[grades.searchsorted(b)]
    return 1 - float(distances @ distances / len(a) / (2 * variance))
