"""Reads files, nested dicts and data frames. The format is told from the content, never from the name.

source -> containers -> detect -> table -> columns -> cells -> judgments or run
"""

from metrics.readers.io.source import Source
from metrics.readers.judgments import JudgmentsRead, read_judgments
from metrics.readers.options import ReadOptions
from metrics.readers.runs import RunRead, read_run

__all__ = ["JudgmentsRead", "ReadOptions", "RunRead", "Source", "read_judgments", "read_run"]
