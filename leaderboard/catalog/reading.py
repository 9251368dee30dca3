"""The job that reads an uploaded dataset."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from django.conf import settings
from django.core.files import File

import metrics.judgments
from leaderboard.catalog.keys import lock_dataset, retarget
from leaderboard.catalog.models import Judgments, Texts
from leaderboard.files import NewFiles
from leaderboard.jobs.attempts import Attempt
from metrics.levels import MAX_EXACT_LEVELS
from metrics.notes import note
from metrics.readers import ReadOptions, read_judgments
from metrics.readers.texts import TEXT_SCHEMA, read_texts
from metrics.stored import dump_judgments, dump_table, table_metadata

QUERY_LENGTH = 1000
DOCUMENT_LENGTH = 500
HISTOGRAM_BINS = 10


def read_dataset(job: Judgments, attempt: Attempt) -> None:
    task = job.dataset.task
    labels = {label: float(grade) for grade, label in task.grade_labels.items()}
    read = read_judgments(job.source(), ReadOptions(duplicates=task.duplicates, grade_labels=labels))
    judgments, notes = read.judgments, list(read.notes)
    texts = {row.kind: row for row in job.dataset.texts.all()}

    query_texts = read.query_texts
    if queries := texts.get(Texts.Kind.QUERIES):
        query_texts = _judged_texts(queries, judgments)
        if missing := judgments.query_count - query_texts.height:
            notes.append(note("texts_missing", file=queries.file_name, count=missing, total=judgments.query_count))
    documents = texts.get(Texts.Kind.DOCUMENTS)
    excerpts = _store_excerpts(documents, attempt.files) if documents and not documents.excerpts else None

    def store(table: pl.DataFrame | None) -> str:
        return "" if table is None else attempt.files.save("texts", dump_table(table))

    with attempt.finishing(
        notes,
        lock=lambda: lock_dataset(job.dataset_id),
        arrays=attempt.files.save("judgments", dump_judgments(judgments)),
        query_texts=store(query_texts),
        target_texts=store(read.document_texts),
        reading=read.reading | {"task_labels": next((n.data["own"] for n in notes if n.code == "grade_words"), {})},
        summary=_summary(judgments),
    ):
        if excerpts:
            job.dataset.texts.filter(kind=Texts.Kind.DOCUMENTS).update(excerpts=excerpts)
        retarget(job.dataset_id)


def _judged_texts(queries: Texts, judgments: metrics.judgments.Judgments) -> pl.DataFrame:
    judged = judgments.query_ids.to_frame()
    batches = [batch.join(judged, on="id", how="semi") for batch in read_texts(queries.source(), QUERY_LENGTH)]
    return pl.concat([TEXT_SCHEMA.to_frame(), *batches]).unique("id", keep="first")


def _store_excerpts(documents: Texts, files: NewFiles) -> str:
    """By way of the disk, since a corpus may be far larger than memory."""
    with tempfile.TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR) as folder:
        parts = []
        for number, batch in enumerate(read_texts(documents.source(), DOCUMENT_LENGTH)):
            parts.append(Path(folder, f"{number}.parquet"))
            batch.write_parquet(parts[-1], compression="lz4")
        whole = Path(folder, "whole.parquet")
        pl.scan_parquet(parts, glob=False).sink_parquet(whole, row_group_size=20_000, metadata=table_metadata())
        with whole.open("rb") as stream:
            return files.save("texts", File(stream))


def _summary(judgments: metrics.judgments.Judgments) -> dict[str, Any]:
    """The histogram's entries are [lowest grade, highest grade, count]."""
    grades, counts = np.unique(judgments.grade, return_counts=True)
    bins = [(grades[at : at + 1], counts[at : at + 1]) for at in range(min(len(grades), MAX_EXACT_LEVELS + 4))]
    if len(bins) < len(grades):
        share = np.linspace(0, 1, HISTOGRAM_BINS + 1)[1:-1]
        edges = np.searchsorted(grades, grades[0] * (1 - share) + grades[-1] * share)
        bins = list(zip(np.split(grades, edges), np.split(counts, edges), strict=True))
    return {
        "queries": judgments.query_count,
        "judgments": len(judgments.grade),
        "documents": judgments.doc.n_unique(),
        "graded": judgments.graded,
        "has_non_relevant": bool((judgments.grade <= 0).any()),
        "matrix": judgments.layout and list(judgments.layout.shape),
        "histogram": [[float(part[0]), float(part[-1]), int(count.sum())] for part, count in bins if len(part)],
    }
