"""Tells the format of an input from its content."""

import os
import re
from collections.abc import Mapping
from typing import Any

import polars as pl

from metrics.notes import refusal
from metrics.readers.compression import decompressed
from metrics.readers.documents import DatasetFields, interpret
from metrics.readers.frames import frame_table, from_pandas, is_pandas_frame
from metrics.readers.json_text import load_json
from metrics.readers.layout import text_table
from metrics.readers.matrix import NPY_MAGIC, as_matrix, read_npy, read_npz
from metrics.readers.source import Source
from metrics.readers.table import Table
from metrics.readers.text import head_text
from metrics.runs import RunMatrix

Content = Table | RunMatrix | DatasetFields

# An id in a TREC file may start with a bracket too, so what follows the bracket counts.
_JSON_START = re.compile(r"""\s*(\{\s*["'}]|\[\s*[\[{\]"]|\[\s*-?[0-9.]+\s*,|[\[{]\s*$)""")


def detect(value: Any, what: str) -> Content:
    """`what` names an input that has no file name."""
    if isinstance(value, str | os.PathLike):
        value = Source.from_path(value)
    if isinstance(value, Source):
        return _detect_file(decompressed(value))
    if is_pandas_frame(value):
        value = from_pandas(value)
    if isinstance(value, pl.DataFrame | pl.LazyFrame):
        return frame_table(what, value.lazy().collect())
    if isinstance(value, Mapping | list | tuple):
        return interpret(value, what)
    if hasattr(value, "__array__"):
        return as_matrix(value, what)
    raise refusal("bad_argument", what=what, kind=type(value).__name__)


def is_json(source: Source) -> bool:
    return _JSON_START.match(head_text(source)) is not None


def _detect_file(source: Source) -> Content:
    magic = source.head(8)
    if magic.startswith(NPY_MAGIC):
        return read_npy(source)
    if magic.startswith(b"PK\x03\x04"):
        return read_npz(source)
    if is_json(source):
        return interpret(load_json(source), source.name)
    return text_table(source)
