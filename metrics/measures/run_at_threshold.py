"""The input of every measure."""

from functools import cached_property

import numpy as np

from ..model.arrays import Floats, Ints, Mask, number_within
from ..model.judgments import Judgments
from ..model.ranks import JudgedRanks


class RunAtThreshold:
    """A run at one threshold, with the arrays that several measures share."""

    def __init__(self, judgments: Judgments, ranks: JudgedRanks, threshold: float, gain: str) -> None:
        self.judgments = judgments
        self.ranks = ranks
        self.gain = gain
        self.threshold = judgments.effective_threshold(threshold)
        self.is_hit: Mask = ranks.grade >= self.threshold
        self.hit_places = np.flatnonzero(self.is_hit)  # Several times faster to index by than a mask.
        self.hit_query: Ints = ranks.query[self.hit_places]
        self.hit_rank: Ints = ranks.rank[self.hit_places]

    @cached_property
    def positives(self) -> Ints:
        return self.judgments.positives(self.threshold)

    @cached_property
    def hit_number(self) -> Ints:
        return number_within(self.hit_query)

    def total(self, query: Ints, values: Floats | Mask) -> Floats:
        return np.bincount(query, values, minlength=self.judgments.query_count).astype(np.float64, copy=False)

    def hits(self, k: float | Ints) -> Floats:
        return self.total(self.hit_query, self.hit_rank <= k)
