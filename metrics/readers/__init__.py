"""Reads judgments, runs and texts from files, nested dicts and data frames: io/, then formats/, then columns/."""

from metrics.readers.io.source import Source
from metrics.readers.judgments import JudgmentsRead, read_judgments
from metrics.readers.options import ReadOptions
from metrics.readers.runs import RunRead, read_run

__all__ = ["JudgmentsRead", "ReadOptions", "RunRead", "Source", "read_judgments", "read_run"]
