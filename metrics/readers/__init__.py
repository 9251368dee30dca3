"""Reads judgments, runs and texts from files, nested dicts and data frames: io/, then formats/, then columns/."""

from .io.source import Source
from .judgments import JudgmentsRead, read_judgments, read_pairs
from .options import ReadOptions
from .runs import RunRead, read_run

__all__ = ["JudgmentsRead", "ReadOptions", "RunRead", "Source", "read_judgments", "read_pairs", "read_run"]
