"""Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from ...model import limits
from ...model.notes import refusal
from ..io.source import Source
from ..raw_table import BATCH_ROWS, SAMPLE_ROWS, RawTable
from .frames import sliced_table


def is_parquet(source: Source) -> bool:
    head = source.head(5)
    return head.startswith(b"PAR1") and head[4:] < b" " and head[4:] != b"\t"  # PAR1 could be an id.


@contextmanager
def _reporting_damage(file: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise refusal("damaged", file=file, kind="Parquet") from None


def parquet_table(source: Source) -> RawTable:
    source = source.on_disk()

    def scan() -> pl.LazyFrame:
        return pl.scan_parquet(str(source.path), glob=False)

    with _reporting_damage(source.name):
        height = scan().select(pl.len()).collect().item()
        limits.ROWS.check(height, source.name)
        head = scan().head(SAMPLE_ROWS).collect()

    def slices(names: list[str]) -> Iterator[pl.DataFrame]:
        wanted = pl.nth([head.columns.index(name) for name in names])  # Polars may take a name as a regex.
        for start in range(0, height, 5 * BATCH_ROWS):
            with _reporting_damage(source.name):
                rows = scan().slice(start, 5 * BATCH_ROWS).select(wanted).collect()
            yield from rows.iter_slices(BATCH_ROWS)

    return sliced_table(source.name, "Parquet", head, slices)
