"""Reads back what the worker stored for a dataset."""

from collections.abc import Collection
from functools import lru_cache

import polars as pl
from django.db.models.fields.files import FieldFile

from leaderboard.catalog.models import Judgments, Texts
from leaderboard.common.files import load_file, local_path, lost_if_unreadable
from metrics.model.judgments import Judgments as JudgmentArrays
from metrics.model.stored import load_judgments, scan_frame


@lru_cache(maxsize=4)
def _arrays(name: str) -> JudgmentArrays:
    return load_file(name, load_judgments)  # A stored file never changes, and its name is never used again.


def judgment_arrays(judgments: Judgments) -> JudgmentArrays:
    return _arrays(str(judgments.arrays))


def scan(file: FieldFile | str) -> pl.LazyFrame:
    path = local_path(file)
    with lost_if_unreadable(file):
        return scan_frame(path)


def texts_file(judgments: Judgments, field: str) -> FieldFile | None:
    """A version that came without texts uses those of the latest earlier version that has them."""
    if file := getattr(judgments, field):
        return file
    earlier = [
        row for row in judgments.dataset.versions.all() if row.version < judgments.version and getattr(row, field)
    ]
    return getattr(max(earlier, key=lambda row: row.version), field) if earlier else None


def query_texts(judgments: Judgments) -> dict[str, str]:
    file = texts_file(judgments, "query_texts")
    return dict(scan(file).collect().iter_rows()) if file else {}


def document_texts(judgments: Judgments, ids: Collection[str]) -> dict[str, str]:
    uploaded = Texts.objects.filter(dataset=judgments.dataset_id, kind=Texts.Kind.DOCUMENTS).first()
    file = uploaded.excerpts if uploaded else texts_file(judgments, "document_texts")
    return dict(scan(file).filter(pl.col("id").is_in(list(ids))).collect().reverse().iter_rows()) if file else {}
