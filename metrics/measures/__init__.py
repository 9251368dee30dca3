"""The measures. Each is one registered function that gives a value for every query.

The first paragraph of its docstring is what forms, pages and the command line say about it.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

import numpy as np

from metrics.model.arrays import Floats, Ints, Mask, count_within, number_within, ratio
from metrics.model.judgments import Judgments
from metrics.model.ranks import JudgedRanks


class Kind(Enum):
    GRADED = "graded"
    BINARY = "binary"  # The only kind that the threshold affects.
    COVERAGE = "coverage"


class Cutoff(Enum):
    OPTIONAL = "optional"
    REQUIRED = "required"
    NONE = "none"


class Outcome:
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

    def dcg(self, query: Ints, rank: Ints, grade: Floats, k: float) -> Floats:
        """DCG in units of each query's best gain, which cancel in nDCG and keep any grade from overflowing."""
        counted = np.flatnonzero((rank <= k) & (grade > 0))
        query, rank, grade = query[counted], rank[counted], grade[counted]
        best = self.judgments.best_grade[query]
        linear = self.gain == "linear"
        gain = grade / best if linear else np.exp2(grade - best) * -np.expm1(-grade * np.log(2))
        return self.total(query, gain / np.log2(rank + 1))


Formula = Callable[[Outcome, float], Floats]


@dataclass(frozen=True)
class Measure:
    name: str
    label: str
    kind: Kind
    cutoff: Cutoff
    aliases: tuple[str, ...]
    formula: Formula

    @property
    def description(self) -> str:
        return " ".join((inspect.getdoc(self.formula) or "").split("\n\n")[0].split())

    @property
    def usage(self) -> str:
        forms = {Cutoff.OPTIONAL: "{0}, {0}@k", Cutoff.REQUIRED: "{0}@k", Cutoff.NONE: "{0}"}
        return forms[self.cutoff].format(self.name)


MEASURES: dict[str, Measure] = {}


def measure(name: str, label: str, kind: Kind, cutoff: Cutoff, *aliases: str) -> Callable[[Formula], Formula]:
    def register(formula: Formula) -> Formula:
        MEASURES[name] = Measure(name, label, kind, cutoff, aliases, formula)
        return formula

    return register


@measure("ndcg", "nDCG", Kind.GRADED, Cutoff.OPTIONAL, "ndcg_cut")
def ndcg(run: Outcome, k: float) -> Floats:
    """The sum of gain / log2(rank + 1), over the same sum for the ideal order of all judged documents."""
    ideal, ranks = run.judgments, run.ranks
    return ratio(
        run.dcg(ranks.query, ranks.rank, ranks.grade, k), run.dcg(ideal.query, ideal.ideal_rank, ideal.grade, k)
    )


@measure("map", "MAP", Kind.BINARY, Cutoff.OPTIONAL, "ap", "map_cut", "average_precision", "mean_average_precision")
def average_precision(run: Outcome, k: float) -> Floats:
    """The sum of the precision at each relevant result, over the number of relevant documents, returned or not."""
    return ratio(run.total(run.hit_query, (run.hit_rank <= k) * run.hit_number / run.hit_rank), run.positives)


@measure("mrr", "MRR", Kind.BINARY, Cutoff.OPTIONAL, "rr", "recip_rank", "reciprocal_rank", "mrr_cut")
def reciprocal_rank(run: Outcome, k: float) -> Floats:
    """1 / the rank of the first relevant result, or 0 if there is none."""
    first = np.flatnonzero(run.hit_number == 1)
    return run.total(run.hit_query[first], (run.hit_rank[first] <= k) / run.hit_rank[first])


@measure("recall", "Recall", Kind.BINARY, Cutoff.REQUIRED, "r")
def recall(run: Outcome, k: float) -> Floats:
    """Relevant results in the top k, over the number of relevant documents."""
    return ratio(run.hits(k), run.positives)


@measure("hit", "Hit", Kind.BINARY, Cutoff.REQUIRED, "success", "hit_rate", "hitrate")
def hit(run: Outcome, k: float) -> Floats:
    """1 if the top k holds a relevant result, else 0."""
    return np.minimum(run.hits(k), 1.0)


@measure("rp", "RP", Kind.BINARY, Cutoff.REQUIRED, "r_cap", "capped_recall")
def capped_recall(run: Outcome, k: float) -> Floats:
    """Relevant results in the top k, over k or the number of relevant documents, whichever is smaller."""
    return ratio(run.hits(k), np.minimum(run.positives, k))


@measure("p", "P", Kind.BINARY, Cutoff.REQUIRED, "precision", "prec")
def precision(run: Outcome, k: float) -> Floats:
    """Relevant results in the top k, over k."""
    return run.hits(k) / k


@measure("rprec", "R-prec", Kind.BINARY, Cutoff.NONE, "r_precision", "r_prec", "rprecision")
def r_precision(run: Outcome, k: float) -> Floats:
    """The precision at rank R, where R is the number of relevant documents."""
    return ratio(run.hits(run.positives[run.hit_query]), run.positives)


@measure("bpref", "bpref", Kind.BINARY, Cutoff.NONE)
def bpref(run: Outcome, k: float) -> Floats:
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
def judged(run: Outcome, k: float) -> Floats:
    """The share of the returned top k that has a judgment."""
    return ratio(run.total(run.ranks.query, run.ranks.rank <= k), np.minimum(run.ranks.returned, k))
