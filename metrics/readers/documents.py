"""Tells what a JSON document, or the Python value like it, holds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from metrics.notes import refusal
from metrics.readers.matrix import as_matrix
from metrics.readers.records import nested_table
from metrics.readers.table import Table
from metrics.runs import RunMatrix

_DATASET_KEYS = ("query_texts", "target_indices", "target_space")


@dataclass(frozen=True)
class DatasetFields:
    """The arguments of a `RankingDataset`."""

    file: str
    fields: Mapping[str, Any]


def interpret(document: Any, file: str) -> Table | RunMatrix | DatasetFields:
    if isinstance(document, Mapping):
        if any(key in document for key in _DATASET_KEYS):
            if missing := [key for key in _DATASET_KEYS if key not in document]:
                raise refusal("bad_dataset", file=file, problem=f"a ranking dataset also needs {' and '.join(missing)}")
            return DatasetFields(file, {key: document.get(key) for key in (*_DATASET_KEYS, "target_relevance")})
        return nested_table(file, document)
    if not document:
        raise refusal("empty", file=file)
    return as_matrix(document, file)
