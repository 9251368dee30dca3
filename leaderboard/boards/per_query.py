"""Reads stored per-query scores."""

from collections.abc import Sequence

import numpy as np
from django.http import Http404

from leaderboard.boards.entries import Entry
from leaderboard.boards.scope import Scope
from leaderboard.runs.models import QueryScores
from metrics.arrays import Floats
from metrics.names import Metric
from metrics.stored import load_scores


def query_scores(scope: Scope, entries: Sequence[Entry], metric: Metric, cut: int = 0) -> Floats:
    """An entries x queries array, with NaN for a query that is left out. A run too shallow to be cut counts whole."""
    scope.require_judgments()
    level, scorings = scope.level if metric.is_binary else 0, [entry.scoring for entry in entries]
    if level is None:
        return np.full((len(scorings), scope.query_count), np.nan if scope.rules.no_positive == "skip" else 0.0)
    stored = QueryScores.objects.filter(scoring__in=scorings, metric=metric.name, cut__in={0, cut})
    arrays = (stored.order_by("cut") if cut else stored).values_list("scoring", "array").iterator(100)
    values = {scoring: load_scores(array)[level].copy() for scoring, array in arrays}
    if len(values) < len(set(scorings)):
        raise Http404("A run was deleted while this page was being made. Load it again.")
    return np.array([values[scoring] for scoring in scorings]).reshape(len(scorings), scope.query_count)
