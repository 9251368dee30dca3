"""Turns a run's batches of rows into blocks of whole queries, so that a run never has to fit in memory."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from metrics import limits
from metrics.arrays import Ints

REGROUPED_BATCH_ROWS = 200_000
UNCHECKED_ROWS = 10_000_000


class Block(NamedTuple):
    rows: pl.DataFrame
    query_ids: pl.Series
    lengths: Ints


class NotGroupedError(Exception):
    """A query came back after its block had been given out."""


def query_blocks(batches: Iterable[pl.DataFrame], file: str) -> Iterator[Block]:
    seen: set[str] = set()

    def block(rows: pl.DataFrame, stretches: pl.DataFrame) -> Block:
        expected = len(seen) + stretches.height
        seen.update(stretches["value"].to_list())
        if len(seen) != expected:
            raise NotGroupedError
        limits.QUERY_ROWS.check(int(stretches["len"].to_numpy().max()), file)
        return Block(rows, stretches["value"].alias("id"), stretches["len"].cast(pl.Int64).to_numpy())

    held: list[pl.DataFrame] = []  # The last query so far, which the next batch may continue.
    for batch in batches:
        if batch.is_empty():
            continue
        if held and batch["query"][-1] == held[0]["query"][0] and (batch["query"] == batch["query"][-1]).all():
            held.append(batch)
            limits.QUERY_ROWS.check(sum(map(len, held)), file)
            continue
        rows = pl.concat([*held, batch])
        stretches = rows["query"].rle().struct.unnest()
        last = int(stretches["len"][-1])
        held = [rows.tail(last)]
        if stretches.height > 1:
            yield block(rows.head(-last), stretches.head(-1))
    if held:
        rows = pl.concat(held)
        yield block(rows, rows["query"].rle().struct.unnest())


def collect(batches: Callable[[], Iterator[pl.DataFrame]]) -> list[pl.DataFrame]:
    """All batches. A huge file is first read through without being kept, in case it turns out to be past a limit."""
    kept, count, stream = [], 0, batches()
    for batch in stream:
        kept.append(batch)
        count += batch.height
        if count > UNCHECKED_ROWS:
            kept.clear()
            for _ in stream:
                pass
            return list(batches())
    return kept


def regrouped(batches: Callable[[], Iterator[pl.DataFrame]]) -> Iterator[pl.DataFrame]:
    """The same rows with each query's together, in their own order. This holds the whole run in memory."""
    rows = pl.concat(collect(batches), rechunk=True)
    code = rows["query"].cast(pl.Enum(rows["query"].unique(maintain_order=True))).to_physical().to_numpy()
    order = np.argsort(code, kind="stable")
    for start in range(0, len(order), REGROUPED_BATCH_ROWS):
        yield rows[order[start : start + REGROUPED_BATCH_ROWS]]
