"""Binary measures that reward a relevant result more, the higher it ranks."""

import numpy as np

from ..model.arrays import Floats, ratio
from .registry import Cutoff, Kind, measure
from .run_at_threshold import RunAtThreshold


@measure("map", "MAP", Kind.BINARY, Cutoff.OPTIONAL, "ap", "map_cut", "average_precision", "mean_average_precision")
def average_precision(run: RunAtThreshold, k: float) -> Floats:
    """The sum of the precision at each relevant result, over the number of relevant documents, returned or not."""
    return ratio(run.total(run.hit_query, (run.hit_rank <= k) * run.hit_number / run.hit_rank), run.positives)


@measure("mrr", "MRR", Kind.BINARY, Cutoff.OPTIONAL, "rr", "recip_rank", "reciprocal_rank", "mrr_cut")
def reciprocal_rank(run: RunAtThreshold, k: float) -> Floats:
    """1 / the rank of the first relevant result, or 0 if there is none."""
    first = np.flatnonzero(run.hit_number == 1)
    return run.total(run.hit_query[first], (run.hit_rank[first] <= k) / run.hit_rank[first])
