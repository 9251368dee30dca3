"""Which unjudged results can change the order of the systems most."""

from collections.abc import Iterable

import polars as pl

_PAIR = ["query", "doc"]
_CLOSE = 0.01  # Two scores that differ by less count as about level.
_MOST_HELD = 2_000_000


def by_impact(runs: Iterable[tuple[float, pl.DataFrame, bool]]) -> pl.DataFrame:
    """(query, doc) of the chosen runs' unjudged results, the most telling first.

    Each run comes with its score, its unjudged (query, doc, rank) and whether it is chosen, the best run first. A grade
    moves two neighbours against each other by the difference of the discounts at which they have the document. That
    counts for more the closer their scores are, and the nearer they are to the top.
    """
    parts: list[pl.DataFrame] = []
    before: tuple[float, pl.DataFrame] | None = None
    for place, (score, unjudged, is_chosen) in enumerate(runs, 1):
        own = unjudged.select(*_PAIR, discount=1 / (pl.col("rank") + 1).log(2))
        parts.append(own.select(*_PAIR, impact=0.0, chosen=pl.col("discount") * is_chosen))
        if before:
            both = own.join(before[1], _PAIR, "full", coalesce=True).with_columns(pl.exclude(_PAIR).fill_null(0))
            impact = (pl.col("discount") - pl.col("discount_right")).abs() / (abs(score - before[0]) + _CLOSE)
            parts.append(both.select(*_PAIR, impact=impact / pl.lit(place).log(2), chosen=0.0))
        before = score, own
        if sum(map(len, parts)) > 2 * _MOST_HELD:
            parts = [_ordered(parts).head(_MOST_HELD)]
    if not parts:
        return pl.DataFrame(schema={"query": pl.Int64, "doc": pl.String})
    return _ordered(parts).filter(pl.col("chosen") > 0).select(_PAIR)


def _ordered(parts: list[pl.DataFrame]) -> pl.DataFrame:
    sums = pl.concat(parts).group_by(_PAIR).sum()
    return sums.sort(-pl.col("impact").round(9), -pl.col("chosen").round(9), *_PAIR)
