"""What a column's numbers do within each query."""

import polars as pl

from ..raw_table import RawTable
from .numbers import parse_numbers

GRADE_SCALE = 5  # Whole numbers up to this may well be grades.


class Trend:
    """How a column's sampled numbers rise and fall within each query, in the order of the file."""

    def __init__(self, table: RawTable, at: int, query: int = 0) -> None:
        numbers, _ = parse_numbers(pl.Series(table.column(at), dtype=pl.String), decimal_comma=True, ranks=True)
        rows = pl.DataFrame({"query": table.column(query), "value": numbers}, schema_overrides={"query": pl.String})
        rows = rows.filter(pl.col("value").is_finite()).with_columns(step=pl.col("value").diff().over("query"))
        values, steps = rows["value"], rows["step"].drop_nulls()
        self.whole = bool((values == values.floor()).all())
        self.rises, self.falls = bool((steps > 0).any()), bool((steps < 0).any())
        self.moves, self.negative = int((steps != 0).sum()), bool((values < 0).any())
        self.repeats = bool(rows.select(pl.struct("query", "value").is_duplicated().any()).item())
        self.has_zero = bool((values == 0).any())
        self.small = bool((values.abs() <= GRADE_SCALE).all())
        self.could_be_ranks = self.whole and bool((values >= 0).all()) and bool((values <= 10_000).any())
        by_one = int((steps == 1).sum()) * 2 >= len(steps)
        from_start = bool((rows.filter(pl.col("step").is_null())["value"] <= 1).all())
        self.counts_up = self.could_be_ranks and self.rises and bool((steps > 0).all()) and (by_one or from_start)
