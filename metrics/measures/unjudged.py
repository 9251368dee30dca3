"""Measures for incomplete judgments, which tell an unjudged document from one that is judged not relevant."""

import numpy as np

from ..model.arrays import Floats, count_within, ratio
from .registry import Cutoff, Kind, measure
from .run_at_threshold import RunAtThreshold


@measure("bpref", "bpref", Kind.BINARY, Cutoff.NONE)
def bpref(run: RunAtThreshold, k: float) -> Floats:
    """How rarely documents judged not relevant come before relevant ones. Unjudged documents are passed over.

    The sum over relevant results of 1 - min(n, R) / min(N, R), divided by R, where N documents are judged not
    relevant and n of them rank above the result. A negative grade counts as unjudged.
    """
    judgments, ranks = run.judgments, run.ranks
    rejected = judgments.positives(0) - run.positives
    above = count_within(ranks.query, (ranks.grade >= 0) & ~run.is_hit)[run.hit_places]
    positives = run.positives[run.hit_query]
    penalty = ratio(np.minimum(above, positives), np.minimum(rejected[run.hit_query], positives))
    return ratio(run.total(run.hit_query, 1 - penalty), run.positives)


@measure("judged", "Judged", Kind.COVERAGE, Cutoff.REQUIRED)
def judged(run: RunAtThreshold, k: float) -> Floats:
    """The share of the returned top k that has a judgment."""
    return ratio(run.total(run.ranks.query, run.ranks.rank <= k), np.minimum(run.ranks.returned, k))
