"""Reads judgments, runs and texts from files, nested dicts and data frames: io/, then formats/, then columns/."""

from typing import TYPE_CHECKING

from ..model.lazy import names_on_first_use
from .io.source import Source
from .options import ReadOptions

__all__ = ["JudgmentsRead", "ReadOptions", "RunRead", "Source", "read_judgments", "read_pairs", "read_run"]

if TYPE_CHECKING:
    from .judgments import JudgmentsRead, read_judgments, read_pairs
    from .runs import RunRead, read_run
else:  # These load Polars and every format, which `small_trec` does without.
    __getattr__ = names_on_first_use(
        __name__,
        dict.fromkeys(["JudgmentsRead", "read_judgments", "read_pairs"], ".judgments")
        | dict.fromkeys(["RunRead", "read_run"], ".runs"),
    )
