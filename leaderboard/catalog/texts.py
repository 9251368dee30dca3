"""Stores query and document texts, as far as pages show them."""

import tempfile
from pathlib import Path

import polars as pl
from django.conf import settings
from django.core.files import File

import metrics.judgments
from leaderboard.jobs.new_files import NewFiles
from metrics.readers import Source
from metrics.readers.texts import TEXT_SCHEMA, read_texts
from metrics.stored import table_metadata

QUERY_LENGTH = 1000
DOCUMENT_LENGTH = 500


def judged_texts(queries: Source, judgments: metrics.judgments.Judgments) -> pl.DataFrame:
    judged = judgments.query_ids.to_frame()
    batches = [batch.join(judged, on="id", how="semi") for batch in read_texts(queries, QUERY_LENGTH)]
    return pl.concat([TEXT_SCHEMA.to_frame(), *batches]).unique("id", keep="first")


def store_excerpts(documents: Source, files: NewFiles) -> str:
    """By way of the disk, since a corpus may be far larger than memory."""
    with tempfile.TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR) as folder:
        parts = []
        for number, batch in enumerate(read_texts(documents, DOCUMENT_LENGTH)):
            parts.append(Path(folder, f"{number}.parquet"))
            batch.write_parquet(parts[-1], compression="lz4")
        whole = Path(folder, "whole.parquet")
        pl.scan_parquet(parts, glob=False).sink_parquet(whole, row_group_size=20_000, metadata=table_metadata())
        with whole.open("rb") as stream:
            return files.save("texts", File(stream))
