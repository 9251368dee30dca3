"""The formats in which a site stores arrays. Each carries its version, and every released version stays readable."""

import io
import json
from typing import Any

import numpy as np
import polars as pl

from .arrays import Floats
from .judgments import Judgments, MatrixLayout
from .ranks import JudgedRanks

FORMAT_VERSION = 1
_METADATA_KEY = "rankboard"
_SCORES_MAGIC = b"RBQS"


def _check_version(version: int) -> None:
    if version > FORMAT_VERSION:
        raise ValueError(f"This data has format version {version}, from a newer Rankboard. Upgrade to read it.")


def frame_metadata(**extra: Any) -> dict[str, str]:
    return {_METADATA_KEY: json.dumps({"format_version": FORMAT_VERSION, **extra})}


def dump_frame(table: pl.DataFrame, **extra: Any) -> bytes:
    buffer = io.BytesIO()
    table.write_parquet(buffer, compression="lz4", row_group_size=50_000, metadata=frame_metadata(**extra))
    return buffer.getvalue()


def _metadata(source: bytes | str) -> dict[str, Any]:
    stream = io.BytesIO(source) if isinstance(source, bytes) else source
    metadata: dict[str, Any] = json.loads(pl.read_parquet_metadata(stream)[_METADATA_KEY])
    _check_version(metadata["format_version"])
    return metadata


def scan_frame(source: bytes | str) -> pl.LazyFrame:
    _metadata(source)
    return pl.scan_parquet(source, glob=False)


def dump_judgments(judgments: Judgments) -> bytes:
    layout = judgments.layout
    return dump_frame(
        judgments.pairs,
        query_ids=judgments.query_ids.to_list(),
        graded=judgments.graded,
        layout=layout and [layout.written_shape, layout.rows.tolist(), layout.columns.tolist(), layout.end_texts],
        query_names=None if judgments.query_names is None else judgments.query_names.to_list(),
    )


def load_judgments(data: bytes) -> Judgments:
    metadata, pairs = _metadata(data), pl.read_parquet(data).rechunk()
    layout = None
    if metadata["layout"]:
        (height, width), rows, columns, ends = metadata["layout"]
        layout = MatrixLayout((height, width), np.array(rows, np.int64), np.array(columns, np.int64), tuple(ends))
    query_ids = pl.Series("id", metadata["query_ids"], pl.String)
    query, grade = pairs["query"].to_numpy(), pairs["grade"].to_numpy()
    names = pl.Series(metadata["query_names"], dtype=pl.String) if metadata["query_names"] else None
    return Judgments(query_ids, query, pairs["doc"], grade, metadata["graded"], layout, names)


def dump_ranks(ranks: JudgedRanks) -> bytes:
    buffer = io.BytesIO()
    query, rank, returned = (array.astype("<u4") for array in (ranks.query, ranks.rank, ranks.returned))
    np.savez(buffer, format_version=FORMAT_VERSION, query=query, rank=rank, grade=ranks.grade, returned=returned)
    return buffer.getvalue()


def load_ranks(data: bytes) -> JudgedRanks:
    with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
        _check_version(int(arrays["format_version"]))
        query, rank, returned = (arrays[name].astype(np.int64) for name in ("query", "rank", "returned"))
        return JudgedRanks(query, rank, arrays["grade"], returned)


def dump_scores(values: Floats) -> bytes:
    """Encode a levels x queries array: an 8-byte header (magic, version, number of levels), then the floats."""
    return _SCORES_MAGIC + np.array([FORMAT_VERSION, len(values)], "<u2").tobytes() + values.astype("<f8").tobytes()


def load_scores(data: bytes | memoryview) -> Floats:
    version, levels = np.frombuffer(data, "<u2", count=2, offset=4).tolist()
    _check_version(version)
    return np.frombuffer(data, "<f8", offset=8).reshape(levels, -1)
