"""All that is stored of one run under one key, from its judged ranks."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from leaderboard.catalog import keys
from leaderboard.catalog.models import ScoreKey
from leaderboard.runs.models import QueryScores
from metrics.engine.scoring import mean, score
from metrics.model.judgments import Judgments
from metrics.model.ranks import JudgedRanks
from metrics.model.stored import dump_scores, load_scores

# Metrics with no cutoff reward a deeper run, so they are also stored at these depths, for comparing like with like.
CUT_DEPTHS = (1, 3, 5, 10, 20, 50, 100, 200, 500, 1000)

Arrays = Mapping[tuple[int, str], bytes]  # By cut and metric.


class Measured(NamedTuple):
    fields: dict[str, Any]  # Of a Scoring.
    arrays: Arrays


def measured_before(key: ScoreKey, runs: Sequence[int]) -> Mapping[int, Arrays]:
    """What each run has under the key that is on the board, where that differs only in its metrics or threshold."""
    shown, found = keys.current(key.judgments.dataset), defaultdict[int, dict[tuple[int, str], bytes]](dict)

    def basis(of: ScoreKey) -> object:
        return of.judgments_id, of.engine_version, of.levels, of.score_settings.conventions

    if shown and basis(shown) == basis(key):
        stored = QueryScores.objects.filter(scoring__key=shown, scoring__run__in=runs)
        for run, cut, metric, array in stored.values_list("scoring__run", "cut", "metric", "array"):
            found[run][cut, metric] = bytes(array)
    return found


def measure(key: ScoreKey, judgments: Judgments, ranks: JudgedRanks, known: Arrays | None = None) -> Measured:
    uncut, known = [metric for metric in key.score_settings.binary_metrics if metric.k is None], known or {}
    wanted = {0: key.score_settings.stored_metrics} | {
        depth: uncut for depth in CUT_DEPTHS if uncut and depth < ranks.depth
    }
    arrays, means = dict[tuple[int, str], bytes](), {}
    for cut, metrics in wanted.items():
        arrays |= {(cut, metric.name): known.get((cut, metric.name), b"") for metric in metrics}
        if new := [metric for metric in metrics if not arrays[cut, metric.name]]:
            values = score(
                judgments, ranks.cut(cut) if cut else ranks, new, key.levels.values, key.score_settings.conventions
            )
            arrays |= {(cut, m.name): dump_scores(rows if m.is_binary else rows[:1]) for m, rows in values.items()}
        means[cut] = {metric.name: list(map(mean, load_scores(arrays[cut, metric.name]))) for metric in metrics}
    fields = {
        "depth": ranks.depth,
        "incomplete": not ranks.returned.all() or not len(ranks.query),
        "means": means.pop(0),
        "cut_means": {f"top{cut}": values for cut, values in means.items()},  # In a query, "100" would be an index.
    }
    return Measured(fields, arrays)
