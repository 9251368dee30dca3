"""Reads judgments."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from metrics.blocks import collect
from metrics.judgments import Judgments
from metrics.notes import InputError, Note, note, refusal
from metrics.ranking_dataset import RankingDataset, dataset_judgments
from metrics.readers.cells import checked_batches, clean_ids, read_grades
from metrics.readers.columns import judgment_columns
from metrics.readers.detect import detect
from metrics.readers.documents import DatasetFields
from metrics.readers.options import ReadOptions
from metrics.readers.records import as_text
from metrics.readers.table import Table
from metrics.repeats import drop_repeats


@dataclass(frozen=True)
class JudgmentsRead:
    judgments: Judgments
    notes: list[Note]
    reading: dict[str, Any]  # How the file was understood, for showing to the user.
    query_texts: pl.DataFrame | None = None  # (id, text), where the file itself has them.
    document_texts: pl.DataFrame | None = None


def read_judgments(value: Any, options: ReadOptions) -> JudgmentsRead:
    if isinstance(value, RankingDataset):
        return _from_dataset(value)
    content = detect(value, "judgments")
    if isinstance(content, Table):
        return _from_table(content, options)
    if isinstance(content, DatasetFields):
        return _from_fields(content, options.duplicates)
    raise refusal("run_as_judgments", file=content.file, evidence="a matrix of scores")


def _from_fields(content: DatasetFields, duplicates: str) -> JudgmentsRead:
    try:
        dataset = RankingDataset(
            **content.fields, duplicate_query_strategy=duplicates, duplicate_target_strategy=duplicates
        )
    except InputError as error:
        raise InputError(fault.about(content.file) for fault in error.faults) from None
    if not dataset.query_texts or not dataset.target_space:
        raise refusal("empty", file=content.file)
    read = _from_dataset(dataset)
    if duplicates == "raise" and any(found.code == "repeated_labels" for found in read.notes):
        raise refusal("bad_dataset", file=content.file, problem="a query lists the same index twice in target_indices")
    return read


def _from_dataset(dataset: RankingDataset) -> JudgmentsRead:
    judgments, notes = dataset_judgments(dataset)
    assert judgments.layout is not None

    def texts(ids: Any, values: list[str]) -> pl.DataFrame:
        return pl.DataFrame({"id": ids, "text": [as_text(value) for value in values]}).cast(pl.String)

    return JudgmentsRead(
        judgments,
        notes if judgments.graded else [*notes, note("ungraded")],
        {"format": "ranking dataset", "rows": len(judgments.query)},
        texts(judgments.layout.rows, dataset.query_texts),
        texts(judgments.layout.columns, dataset.target_space),
    )


def _from_table(table: Table, options: ReadOptions) -> JudgmentsRead:
    if not table.sample:
        raise refusal("empty", file=table.file)
    columns = judgment_columns(table, options.columns)
    listed_nothing: dict[str, None] = {}

    def batches() -> Iterator[pl.DataFrame]:
        for batch in checked_batches(table, columns):
            listed_nothing.update(dict.fromkeys(batch.empty_queries))
            yield batch.rows

    rows = pl.concat(collect(batches))
    reading = table.preview() | {"columns": dict(columns), "rows": rows.height}
    graded = "grade" in columns
    if graded:
        rows, notes = read_grades(table, rows, options.grade_labels)
    else:
        rows, notes = rows.with_columns(grade=1.0), [note("ungraded")]
    if rows.is_empty():
        raise refusal("empty", file=table.file)

    is_first, repeat = drop_repeats(rows, options.duplicates, table.file, table.place)
    if repeat:
        notes.append(note("repeated_judgments", count=int((~is_first).sum()), **repeat))
        rows = rows.filter(is_first)
    empty_queries = clean_ids(pl.Series("query", list(listed_nothing), pl.String))
    query_ids = pl.concat([rows["query"], empty_queries]).unique(maintain_order=True)
    pairs = rows.with_columns(pl.col("query").cast(pl.Enum(query_ids)).to_physical())
    texts = rows.unique("query", keep="first").select(id="query", text="text") if "text" in columns else None
    return JudgmentsRead(Judgments.arrange(query_ids, pairs, graded=graded), table.notes + notes, reading, texts)
