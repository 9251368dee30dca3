"""Repeated (query, document) pairs, in judgments and in runs."""

from typing import Any

import numpy as np
import polars as pl

from .notes import SAMPLE_SIZE, InputError, note


def drop_repeats(rows: pl.DataFrame, duplicates: str, file: str, place: str) -> tuple[pl.Series, dict[str, Any]]:
    """Returns a mask of each pair's first row, and a description of one repeat (empty if there is none)."""
    hashes = np.sort(rows["query"].hash(1).to_numpy() + rows["doc"].hash(2).to_numpy())
    if (hashes[1:] != hashes[:-1]).all():  # The usual case, which this finds in far less memory.
        return pl.repeat(True, rows.height, eager=True), {}
    is_first = rows.select(pl.struct("query", "doc").is_first_distinct()).to_series()
    if is_first.all():
        return is_first, {}
    pairs = rows.filter(~is_first).select("query", "doc").unique(maintain_order=True).head(SAMPLE_SIZE)
    repeats = (
        pairs.join(rows, on=["query", "doc"], maintain_order="left")
        .group_by("query", "doc", maintain_order=True)
        .agg(pl.col("line").sort().head(2))
    )
    described = [
        {"query": query, "doc": doc, "first": f"{place} {first}", "second": f"{place} {second}"}
        for query, doc, (first, second) in repeats.iter_rows()
    ]
    if duplicates == "raise":
        raise InputError(note("repeated_pair", file=file, **repeat) for repeat in described)
    return is_first, described[0]
