"""The data behind each chart. static/rankboard/charts.js draws it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from leaderboard.boards.comparison import Comparison
from leaderboard.boards.queries import query_ids, query_url, run_list
from leaderboard.boards.thresholds import Movement
from leaderboard.catalog.stored import query_texts

HOVER_TEXT_LENGTH = 70


def movement_data(movement: Movement, highlighted: Sequence[int]) -> dict[str, Any]:
    return {
        "metric": movement.label,
        "levels": [level.name if len(movement.levels) <= 4 else level.sign for level in movement.levels],
        "runs": [entry.run for entry in movement.entries],
        "names": movement.names,
        "ranks": movement.ranks.T.tolist(),
        "scores": np.round(movement.scores.T, 6).tolist(),
        "highlighted": list(highlighted),
    }


def comparison_data(comparison: Comparison) -> dict[str, Any]:
    scope, (a, b) = comparison.scope, comparison.values[:2]
    ids, texts = query_ids(scope), query_texts(scope.key.judgments)
    order = np.argsort(b - a, kind="stable")[: np.count_nonzero(~np.isnan(a))].tolist()
    return {
        "metric": comparison.metric.label,
        "names": comparison.names[:2],
        "ids": [ids[at] for at in order],
        "texts": [texts.get(ids[at], "")[:HOVER_TEXT_LENGTH] for at in order] if texts else [],
        "a": np.round(a[order], 6).tolist(),
        "b": np.round(b[order], 6).tolist(),
        "url": f"{query_url(scope, comparison.metric)}{run_list(comparison.entries)}&id=",
    }
