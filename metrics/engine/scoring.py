"""Computes per-query scores from judged ranks, and their means."""

import math
from collections.abc import Sequence

import numpy as np

from ..measures import Kind
from ..measures.names import Metric
from ..measures.run_at_threshold import RunAtThreshold
from ..model.arrays import Floats
from ..model.conventions import NO_POSITIVE_EFFECTS, Conventions, show_grade, show_threshold
from ..model.judgments import Judgments
from ..model.notes import Note, note
from ..model.ranks import JudgedRanks

LARGE_GRADE = 10


def score(
    judgments: Judgments,
    ranks: JudgedRanks,
    metrics: Sequence[Metric],
    thresholds: Sequence[float],
    conventions: Conventions,
) -> dict[Metric, Floats]:
    """A thresholds x queries array for each metric. NaN marks a query that is left out of the mean."""
    runs = [RunAtThreshold(judgments, ranks, threshold, conventions.gain) for threshold in thresholds]
    return {
        metric: np.stack([_per_query(metric, run, conventions) for run in runs])
        if metric.is_binary
        else np.tile(_per_query(metric, runs[0], conventions), (len(runs), 1))
        for metric in metrics
    }


def _per_query(metric: Metric, run: RunAtThreshold, conventions: Conventions) -> Floats:
    values = metric.measure.formula(run, metric.k or math.inf)
    if conventions.no_positive == "skip" and metric.measure.kind is not Kind.COVERAGE:
        values[(run.positives if metric.is_binary else run.judgments.best_grade) == 0] = np.nan
    return values


def mean(values: Floats) -> float:
    counted = values[~np.isnan(values)]
    return float(counted.sum() / len(counted)) if len(counted) else 0.0


def convention_notes(
    judgments: Judgments, metrics: Sequence[Metric], thresholds: Sequence[float], conventions: Conventions
) -> list[Note]:
    """Notes on how the thresholds and conventions affect these judgments. They hold for every run."""
    notes = []
    top, kinds = judgments.top_grade, {metric.measure.kind for metric in metrics}
    if Kind.GRADED in kinds and conventions.gain == "exponential" and top > LARGE_GRADE:
        notes.append(note("large_grades", top=show_grade(top)))
    if Kind.BINARY not in kinds and top > 0:
        return notes
    for threshold in thresholds:
        shown, total = show_threshold(threshold), judgments.query_count
        without = int((judgments.positives(threshold) == 0).sum())
        if without == total:
            notes.append(note("above_top_grade", threshold=shown, top=show_grade(top)))
            if conventions.no_positive == "skip":
                notes.append(note("empty_mean", threshold=shown))
        elif without:
            effect = NO_POSITIVE_EFFECTS[conventions.no_positive]
            notes.append(note("no_positive", threshold=shown, count=without, total=total, rule=effect))
    return notes
