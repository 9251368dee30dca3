"""Who gave each grade. A source is written as its kind and its name, such as "model:gpt-4" or "people:alice"."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from .judgments import Judgments
from .merging import by_id, sourced_by_id

PEOPLE, MODEL = "people", "model"
METHODS = ("majority", "trust")
_PAIR = ["query", "doc"]
_IS_MODEL = pl.col("source").str.starts_with(f"{MODEL}:")


def with_source(judgments: Judgments, source: str) -> Judgments:
    """For judgments that do not say yet."""
    if judgments.sources is not None:
        return judgments
    return replace(
        judgments, sources=pl.repeat(source, len(judgments.query), dtype=pl.String, eager=True).alias("source")
    )


def source_counts(judgments: Judgments) -> dict[str, int]:
    """The largest first."""
    assert judgments.sources is not None
    return dict(judgments.sources.value_counts().sort("count", "source", descending=[True, False]).iter_rows())


def by_people(judgments: Judgments) -> pl.DataFrame:
    """(query, doc, grade), with the queries' ids, without a model's grades."""
    return by_id(judgments) if judgments.sources is None else sourced_by_id(judgments).filter(~_IS_MODEL).drop("source")


def model_share(judgments: Judgments, top: pl.DataFrame, depth: int = 10) -> float:
    """The share of a run's first results whose grade is a model's. `top` has their query positions and ranks."""
    assert judgments.sources is not None
    first, graded = top.filter(pl.col("rank") <= depth), judgments.pairs.with_columns(judgments.sources)
    return first.join(graded.filter(_IS_MODEL), on=_PAIR, how="semi").height / max(first.height, 1)


def combined(judges: Sequence[Judgments], method: str) -> pl.DataFrame:
    """(query, doc, grade, source) for every pair that any judge has. The judges are in order of trust.

    By "trust", a pair has the grade of the first judge that has one. By "majority", it has the most common grade, and
    of equally common ones the most trusted. A grade that people gave too is credited to them.
    """
    rows = pl.concat(sourced_by_id(judge) for judge in judges).with_row_index("order")
    if method == "majority":
        alike = [*_PAIR, "grade"]
        rows = rows.with_columns(votes=pl.len().over(alike), order=pl.min("order").over(alike))
        rows = rows.sort(-pl.col("votes").cast(pl.Int64), "order", _IS_MODEL, maintain_order=True)
    return rows.unique(_PAIR, keep="first", maintain_order=True).sort("order").select(*_PAIR, "grade", "source")


def from_rows(rows: pl.DataFrame, *, graded: bool = True) -> Judgments:
    """From distinct (query, doc, grade) rows with the queries' ids, which may have a `source`."""
    query_ids = rows["query"].unique(maintain_order=True)
    pairs = rows.with_columns(pl.col("query").cast(pl.Enum(query_ids)).to_physical())
    return Judgments.arrange(query_ids, pairs, graded=graded)
