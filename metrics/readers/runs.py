"""Reads runs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from metrics.judgments import Judgments
from metrics.notes import Note, refusal
from metrics.readers.cells import checked_batches
from metrics.readers.columns import run_columns
from metrics.readers.detect import detect
from metrics.readers.documents import DatasetFields
from metrics.readers.options import ReadOptions
from metrics.readers.table import Table
from metrics.runs import Run, RunRows

# Also used in the browser, so it keeps to the syntax that Python and JavaScript share.
FILE_ENDINGS = (
    r"(\.(trec|run|res|txt|tsv|csv|json|jsonl|ndjson|parquet|xlsx|npy|npz))*(\.(gz|bz2|xz|zst|zip|tar|tgz))*$"
)


@dataclass(frozen=True)
class RunRead:
    run: Run
    notes: list[Note]  # Complete only once the run has been read through.
    reading: dict[str, Any]


def run_name(file_name: str) -> str:
    """The file's name without its format and compression endings."""
    return re.sub(FILE_ENDINGS, "", file_name, count=1, flags=re.IGNORECASE) or file_name


def read_run(value: Any, judgments: Judgments, options: ReadOptions) -> RunRead:
    content = detect(value, "run")
    if isinstance(content, Table):
        return _from_table(content, options)
    if isinstance(content, DatasetFields):
        raise refusal("judgments_as_run", file=content.file, evidence="a ranking dataset")
    return RunRead(content, [], {"format": "{} x {} matrix".format(*content.scores.shape)})


def _from_table(table: Table, options: ReadOptions) -> RunRead:
    if not table.sample:
        raise refusal("empty", file=table.file)
    columns = run_columns(table, options.columns)
    if not table.ordered and not columns.keys() & {"score", "rank"}:
        raise refusal("json_shape", file=table.file, expected="scores or an ordered list", found="a set")

    def batches() -> Iterator[pl.DataFrame]:
        count = 0
        for batch in checked_batches(table, columns):
            rows = batch.rows
            if not columns.keys() & {"score", "rank"}:  # A plain list is in its own order.
                rows = rows.with_columns(rank=(pl.int_range(pl.len()) + count).cast(pl.Float64))
            count += rows.height
            yield rows

    reading = table.preview() | {"columns": dict(columns)}
    return RunRead(RunRows(table.file, batches, table.place), table.notes, reading)
