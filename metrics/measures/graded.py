"""Measures that use the grades themselves, so the threshold does not affect them."""

import numpy as np

from ..model.arrays import Floats, Ints, ratio
from .registry import Cutoff, Kind, measure
from .run_at_threshold import RunAtThreshold


@measure("ndcg", "nDCG", Kind.GRADED, Cutoff.OPTIONAL, "ndcg_cut")
def ndcg(run: RunAtThreshold, k: float) -> Floats:
    """The sum of gain / log2(rank + 1), over the same sum for the ideal order of all judged documents."""
    ideal, ranks = run.judgments, run.ranks
    return ratio(
        _dcg(run, ranks.query, ranks.rank, ranks.grade, k), _dcg(run, ideal.query, ideal.ideal_rank, ideal.grade, k)
    )


def _dcg(run: RunAtThreshold, query: Ints, rank: Ints, grade: Floats, k: float) -> Floats:
    """DCG divided by a scale for each query, so that a large grade cannot overflow. The scale cancels in nDCG."""
    counted = np.flatnonzero((rank <= k) & (grade > 0))
    query, rank, grade = query[counted], rank[counted], grade[counted]
    best = run.judgments.best_grade[query]
    linear = run.gain == "linear"
    gain = grade / best if linear else np.exp2(grade - best) * -np.expm1(-grade * np.log(2))
    return run.total(query, gain / np.log2(rank + 1))
