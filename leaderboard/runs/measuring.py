"""All that is stored of one run under one key, from its judged ranks.

Keys that differ only in their metrics or threshold give the same per-query scores. So a run's arrays are stored once,
with its first scoring under such keys, and later ones add only the metrics that are new.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from leaderboard.catalog.models import ScoreKey
from leaderboard.jobs.models import Status
from leaderboard.runs.models import Scoring
from metrics.engine.scoring import score
from metrics.model.judgments import Judgments
from metrics.model.ranks import JudgedRanks
from metrics.model.stored import dump_scores

# Metrics with no cutoff reward a deeper run, so they are also stored at these depths, for comparing like with like.
CUT_DEPTHS = (1, 3, 5, 10, 20, 50, 100, 200, 500, 1000)


class Measured(NamedTuple):
    fields: dict[str, Any]  # Of a Scoring.
    arrays: Mapping[tuple[int, str], bytes]  # Those that are not stored yet, by cut and metric.


def measured_before(key: ScoreKey, runs: Sequence[int]) -> Mapping[int, Scoring]:
    """Each run's latest scoring that has the same per-query scores, under a key that was shown and so is kept."""

    def basis(of: ScoreKey) -> object:
        return of.engine_version, of.levels, of.score_settings.conventions

    earlier = ScoreKey.objects.filter(judgments=key.judgments_id, id__lt=key.id).exclude(shown_at=None)
    alike = [other.id for other in earlier if basis(other) == basis(key)]
    scorings = Scoring.objects.filter(key__in=alike, run__in=runs, status=Status.DONE).defer("notes")
    return {scoring.run_id: scoring for scoring in scorings.order_by("key")}


def measure(key: ScoreKey, judgments: Judgments, ranks: Callable[[], JudgedRanks], earlier: Scoring | None) -> Measured:
    """`ranks` is called only if there is something to compute, and must be cheap to call again."""
    if earlier:
        depth, incomplete = earlier.depth, earlier.incomplete
    else:
        depth, incomplete = ranks().depth, not ranks().returned.all() or not len(ranks().query)
    settings = key.score_settings
    uncut = [metric for metric in settings.binary_metrics if metric.k is None]
    wanted = {0: settings.stored_metrics} | {cut: uncut for cut in CUT_DEPTHS if uncut and cut < depth}
    arrays, means = dict[tuple[int, str], bytes](), {}
    for cut, metrics in wanted.items():
        known = {} if not earlier else dict(earlier.cut_means.get(f"top{cut}", {}) if cut else earlier.means)
        if new := [metric for metric in metrics if metric.name not in known]:
            values = score(
                judgments, ranks().cut(cut) if cut else ranks(), new, key.levels.values, settings.conventions
            )
            for metric, levels in values.items():
                rows = levels if metric.follows_threshold else levels[:1]
                arrays[cut, metric.name], known[metric.name] = dump_scores(rows), list(map(metric.mean, rows))
        means[cut] = {metric.name: known[metric.name] for metric in metrics}
    fields = {
        "depth": depth,
        "incomplete": incomplete,
        "means": means.pop(0),
        "cut_means": {f"top{cut}": values for cut, values in means.items()},  # In a query, "100" would be an index.
        "arrays_in": earlier and (earlier.arrays_in_id or earlier.id),
    }
    return Measured(fields, arrays)
