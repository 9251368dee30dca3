"""Judged ranks: all that any metric needs to know about a run."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from .arrays import Floats, Ints
from .notes import Note

TOP_SCHEMA = pl.Schema({"query": pl.Int64(), "rank": pl.Int64(), "doc": pl.String(), "score": pl.Float64()})


@dataclass(frozen=True, eq=False)
class JudgedRanks:
    """The ranks of a run's judged documents, sorted by query and rank, and the number of results for each query."""

    query: Ints
    rank: Ints
    grade: Floats
    returned: Ints

    @classmethod
    def arrange(cls, query: Ints, rank: Ints, grade: Floats, returned: Ints) -> "JudgedRanks":
        order = np.argsort(query * (returned.max(initial=0) + 1) + rank)
        return cls(query[order], rank[order], grade[order], returned)

    @property
    def depth(self) -> int:
        return int(self.returned.max(initial=0))

    def cut(self, depth: int) -> "JudgedRanks":
        """The same run with only the top `depth` results of each query."""
        kept = np.flatnonzero(self.rank <= depth)
        return JudgedRanks(self.query[kept], self.rank[kept], self.grade[kept], np.minimum(self.returned, depth))


@dataclass(frozen=True, eq=False)
class JudgedRun:
    ranks: JudgedRanks
    notes: list[Note]
    rows: int
    top: pl.DataFrame = field(default_factory=TOP_SCHEMA.to_frame)  # Each query's top results, if asked for.
