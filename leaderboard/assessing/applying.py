"""Turns grades that were given here into a version that fills the gaps."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from leaderboard.catalog.generated import generated_fields
from leaderboard.jobs.new_files import NewFiles
from metrics.model.sources import from_rows

_SCHEMA = pl.Schema({"query": pl.String(), "doc": pl.String(), "grade": pl.Float64(), "source": pl.String()})


def filling_fields(rows: Iterable[tuple[str, str, float | None, str]], name: str, files: NewFiles) -> dict[str, Any]:
    """Of two rows for one pair, the later counts."""
    distinct = pl.DataFrame(list(rows), _SCHEMA, orient="row").unique(
        ["query", "doc"], keep="last", maintain_order=True
    )
    return generated_fields(from_rows(distinct), name, files) | {"merges": True, "fills": True}
