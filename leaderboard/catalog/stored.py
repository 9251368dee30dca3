"""Reads back what the worker stored for a dataset."""

from collections.abc import Collection
from functools import lru_cache

import polars as pl
from django.db.models.fields.files import FieldFile

import metrics.judgments
from leaderboard.catalog.models import Judgments, Texts
from leaderboard.files import local_path, read_file
from metrics.stored import load_judgments, scan_table


@lru_cache(maxsize=4)
def _arrays(name: str) -> metrics.judgments.Judgments:
    return load_judgments(read_file(name))  # A stored file never changes, and its name is never used again.


def judgment_arrays(judgments: Judgments) -> metrics.judgments.Judgments:
    return _arrays(str(judgments.arrays))


def scan(file: FieldFile) -> pl.LazyFrame:
    return scan_table(local_path(file) or read_file(file))


def query_texts(judgments: Judgments) -> dict[str, str]:
    return dict(scan(judgments.query_texts).collect().iter_rows()) if judgments.query_texts else {}


def document_texts(judgments: Judgments, ids: Collection[str]) -> dict[str, str]:
    uploaded = Texts.objects.filter(dataset=judgments.dataset_id, kind=Texts.Kind.DOCUMENTS).first()
    file = uploaded.excerpts if uploaded else judgments.document_texts
    return dict(scan(file).filter(pl.col("id").is_in(list(ids))).collect().reverse().iter_rows()) if file else {}
