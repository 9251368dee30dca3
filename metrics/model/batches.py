"""Helpers for a file that is read as a stream of batches."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import TypeVar

import polars as pl

T = TypeVar("T")
Result = TypeVar("Result")

DEPTH = 2
UNCHECKED_ROWS = 10_000_000


def read_ahead(items: Iterable[T]) -> Generator[T, None, None]:
    """Yield the same items and errors in the same order, while another thread prepares the next few.

    This saves time because decompression, Polars and NumPy all release the GIL.
    """
    source = ((item,) for item in items)
    thread = ThreadPoolExecutor(1, "read-ahead")
    try:
        coming = deque(thread.submit(next, source, None) for _ in range(DEPTH))
        while found := coming.popleft().result():
            coming.append(thread.submit(next, source, None))
            yield found[0]
    finally:
        thread.shutdown(cancel_futures=True)
        source.close()


def map_ahead(work: Callable[[T], Result], items: Iterable[T]) -> Generator[Result, None, None]:
    """`map`, with the next few worked on at once. An error in `items` comes after the results before it."""
    threads = ThreadPoolExecutor(DEPTH, "map-ahead")
    try:
        with closing(read_ahead(threads.submit(work, item) for item in items)) as started:
            yield from (future.result() for future in started)
    finally:
        threads.shutdown(cancel_futures=True)


def collect_batches(batches: Callable[[], Iterator[pl.DataFrame]]) -> list[pl.DataFrame]:
    """Read all batches into a list. A huge file is read twice: first only to check that it is within the limits."""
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
