"""Lets the stages of reading a file overlap. Decompression, Polars and NumPy all release the interpreter's lock."""

from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

DEPTH = 3


def ahead(items: Iterable[T]) -> Generator[T, None, None]:
    """The same items and errors in the same order, made by another thread while the caller works on earlier ones."""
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
