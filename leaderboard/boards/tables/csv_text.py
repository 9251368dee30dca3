"""CSV that no spreadsheet takes for formulas, from rows or, much faster, from columns. Both give the same text."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl

from metrics.model.arrays import Floats
from rankboard._escaping import FORMULA_START, spreadsheet_text

UNICODE_MARK = "\ufeff"  # Without it, Excel garbles accents.


def csv_lines(rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([spreadsheet_text(v) if isinstance(v, str) else v for v in row] for row in rows)
    return text.getvalue()


def text_field(text: pl.Expr) -> pl.Expr:
    """A column of text for `frame_lines`. Polars would quote an empty text, so that becomes null."""
    return pl.when(text.str.contains(FORMULA_START)).then("'" + text).when(text != "").then(text)


def float_field(values: Floats) -> pl.Series:
    """As Python writes them, which Polars does not, and null for NaN."""
    distinct, places = np.unique(np.ascontiguousarray(values).view(np.int64), return_inverse=True)
    written = [repr(value) if value == value else None for value in distinct.view(np.float64).tolist()]
    return pl.Series(written, dtype=pl.String).gather(places)


def frame_lines(frame: pl.DataFrame) -> bytes:
    lines = io.BytesIO()
    frame.write_csv(lines, include_header=False, line_terminator="\r\n")
    return lines.getvalue()
