"""What a board adds to its means: intervals, significance marks and warnings."""

from collections.abc import Sequence

import numpy as np

from leaderboard.boards.entries import Entry, mean_scores
from leaderboard.boards.per_query import query_scores
from leaderboard.boards.scope import Scope
from leaderboard.boards.tables import FOR_PROGRAMS, Cell, Column, Filled, Style, cells_of, interval_columns, show
from leaderboard.catalog.rules import COVERAGE
from metrics.names import Metric
from metrics.statistics import ALPHA, estimate, holm, pair_count, paired_t, separable

LIKE_THE_BEST = "†"
SIGNIFICANT = "*"
POORLY_JUDGED = "!"
INCOMPLETE = "?"
# "Well below the median" is both under this share of it and at least this far under it.
COVERAGE_SHARE, COVERAGE_GAP = 0.8, 0.1


def too_few_queries(count: int) -> str:
    return (
        f"With {'only one query' if count else 'no query'} in the mean, there is no interval and no significance test."
    )


def against_best(
    scope: Scope, entries: Sequence[Entry], metric: Metric, scores: Filled
) -> tuple[list[Filled], list[str]]:
    """The first entry is the best."""
    values = query_scores(scope, entries, metric)
    means = estimate(values)
    if means.queries < 2:
        return [scores], [too_few_queries(means.queries)]
    column, cells = scores
    about = f"Where the mean {metric.label} over all queries like these is likely to lie."
    interval = interval_columns(metric.name, means.low, means.high, column.group, about)
    if len(entries) == 1:
        return [scores, *interval], []
    p = paired_t(values, values[0]).p
    close = ~separable(p, len(entries))
    close[0], p[0] = False, np.nan
    marked = [
        cell._replace(mark=LIKE_THE_BEST) if is_close else cell for cell, is_close in zip(cells, close, strict=True)
    ]
    figures = [
        (Column("p_against_best", "p against the best, uncorrected", Style.P, formats=FOR_PROGRAMS), cells_of(p)),
        (
            Column("separable_from_best", "Separable from the best", formats=FOR_PROGRAMS),
            cells_of([None, *(~close[1:]).tolist()]),
        ),
    ]
    pairs = pair_count(len(entries))
    correction = f", Bonferroni-corrected for all {pairs:,} pairs" if pairs > 1 else ""
    note = (
        f"{LIKE_THE_BEST} Cannot be separated from the best by {metric.label}: {int(close.sum()):,} of the other "
        f"{len(entries) - 1:,} (paired t-test at {ALPHA}{correction})."
    )
    return [(column, marked), *interval, *figures], [note]


def against_baseline(
    scope: Scope, entries: Sequence[Entry], metric: Metric, scores: Filled, baseline: Entry
) -> list[Filled]:
    values = query_scores(scope, [baseline, *entries], metric)
    test = paired_t(values[1:], values[0])
    others = np.array([entry != baseline for entry in entries])
    p = np.full(len(entries), np.nan)
    p[others] = holm(test.p[others])
    column, cells = scores
    marked = [
        cell._replace(detail=show(difference, Style.DIFFERENCE), mark=SIGNIFICANT if adjusted < ALPHA else "")
        if is_other
        else cell._replace(detail="baseline")
        for cell, difference, adjusted, is_other in zip(cells, test.difference.mean, p, others, strict=True)
    ]
    return [
        (column, marked),
        (
            Column(f"{metric.name}_difference", "Difference from the baseline", formats=FOR_PROGRAMS),
            cells_of(test.difference.mean),
        ),
        (Column(f"{metric.name}_p_holm", "p, Holm-corrected", Style.P, formats=FOR_PROGRAMS), cells_of(p)),
    ]


def baseline_note(scope: Scope, entries: Sequence[Entry], baseline: Entry) -> str:
    others = sum(entry != baseline for entry in entries)
    test = (
        f"{SIGNIFICANT} Significant (paired t-test at {ALPHA}, Holm-corrected for each column's {others:,} "
        f"comparison{'s' * (others != 1)})."
    )
    about = f"Small figures are differences from {baseline.system} (run {baseline.run})."
    return f"{about} {test if scope.query_count > 1 else too_few_queries(1)}"


def with_warnings(scope: Scope, entries: Sequence[Entry], names: Sequence[Cell]) -> tuple[list[Cell], list[str]]:
    poorly_judged, notes = _poorly_judged(scope, entries)
    if any(entry.incomplete for entry in entries):
        notes.append(
            f"{INCOMPLETE} The run lacks queries, or none of its documents is judged. Its page has the details."
        )
    marks = (POORLY_JUDGED * (at in poorly_judged) + INCOMPLETE * entry.incomplete for at, entry in enumerate(entries))
    return [cell._replace(mark=mark) if mark else cell for cell, mark in zip(names, marks, strict=True)], notes


def _poorly_judged(scope: Scope, entries: Sequence[Entry]) -> tuple[set[int], list[str]]:
    """Where only relevant documents were judged, a low share is just a low score, and says nothing more."""
    if not entries or not scope.key.judgments.summary["has_non_relevant"]:
        return set(), []
    shares = mean_scores(scope, entries, COVERAGE)
    median = float(np.median(shares))
    low = np.flatnonzero(shares < min(median * COVERAGE_SHARE, median - COVERAGE_GAP)).tolist()
    listed = ", ".join([*(f"{entries[at].system} {shares[at]:.2f}" for at in low[:5]), *["..."] * (len(low) > 5)])
    note = (
        f"{POORLY_JUDGED} The score may be too low: unjudged documents count as not relevant, and the judged share of "
        f"the top 10 is well below the board's median of {median:.2f} ({listed})."
    )
    return set(low), [note] if low else []
