"""Reads stored per-query scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

import numpy as np

from leaderboard.boards.scores.entries import Entry
from leaderboard.boards.scores.scope import Scope
from leaderboard.common.errors import NotFoundError
from leaderboard.runs.models import QueryScores, Scoring
from metrics.analysis.statistics import Estimate, Paired, estimate, paired_t, randomisation_p
from metrics.measures.names import Metric
from metrics.model.arrays import Floats
from metrics.model.stored import load_level


@dataclass(frozen=True)
class StoredScores:
    """Names some per-query scores. Those never change once stored, so what is worked out from them can be kept."""

    key_made_at: datetime  # Ids alone would repeat if the process met another database, as after a restore.
    scorings: tuple[int, ...]
    metric: str
    level: int | None
    cut: int
    query_count: int
    skips: bool  # Whether a query with no relevant document is left out.
    may_share: bool  # Whether an earlier key may hold the arrays.

    @classmethod
    def of(cls, scope: Scope, entries: Sequence[Entry], metric: Metric, cut: int = 0) -> "StoredScores":
        scope.require_judgments()
        level, scorings = scope.level_of(metric), tuple(entry.scoring for entry in entries)
        skips = scope.settings.no_positive == "skip"
        may_share = scope.key.number != 1
        return cls(scope.key.created_at, scorings, metric.name, level, cut, scope.query_count, skips, may_share)

    def load(self) -> Floats:
        if self.level is None:
            return np.full((len(self.scorings), self.query_count), np.nan if self.skips else 0.0)
        shared = Scoring.objects.filter(id__in=self.scorings).exclude(arrays_in=None) if self.may_share else None
        elsewhere = {} if shared is None else dict(shared.values_list("id", "arrays_in"))
        holders = [elsewhere.get(scoring, scoring) for scoring in self.scorings]
        stored = QueryScores.objects.filter(scoring__in=holders, metric=self.metric, cut__in={0, self.cut})
        arrays = (stored.order_by("cut") if self.cut else stored).values_list("scoring", "array").iterator(100)
        values = {holder: load_level(array, self.level).copy() for holder, array in arrays}
        if len(values) < len(set(holders)):
            raise NotFoundError("A run was deleted while this page was being made. Load it again.")
        return np.array([values[holder] for holder in holders]).reshape(len(holders), self.query_count)


def query_scores(scope: Scope, entries: Sequence[Entry], metric: Metric, cut: int = 0) -> Floats:
    """An entries x queries array, with NaN for a query that is left out. A run too shallow to be cut counts whole."""
    return StoredScores.of(scope, entries, metric, cut).load()


@lru_cache(maxsize=128)
def against_first(selection: StoredScores) -> tuple[Estimate, Paired]:
    """Each run's interval, and its test against the first."""
    values = selection.load()
    return estimate(values), paired_t(values, values[0])


@lru_cache(maxsize=1024)
def randomised(pair: StoredScores) -> float:
    return randomisation_p(*pair.load())
