"""`evaluate`: judgments and a run in, means and per-query values out."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .engine.matching import match_run
from .engine.scoring import convention_notes, score
from .measures.names import DEFAULT_METRICS, parse_metrics
from .model.arrays import Floats
from .model.conventions import ANY_GRADE, DUPLICATE_OPTIONS, check_choice, check_threshold, choose_conventions
from .model.judgments import Judgments
from .model.run_filters import RunFilters
from .readers import ReadOptions, read_judgments, read_pairs, read_run
from .readers.options import check_encoding, parse_columns
from .readers.regrading import parse_grades


@dataclass(frozen=True)
class Evaluation:
    """`means[metric]` and `per_query[metric][query]`, under the metrics' canonical names.

    A query that the conventions leave out of a mean is absent from `per_query`. `notes` says what was done about
    missing queries, ties, repeats and the like.
    """

    means: dict[str, float]
    per_query: dict[str, dict[str, float]] = field(repr=False)
    notes: list[str]


def evaluate(
    judgments: Any,
    run: Any,
    metrics: str | Iterable[str] = DEFAULT_METRICS,
    *,
    threshold: float = ANY_GRADE,
    preset: str = "default",
    gain: str | None = None,
    no_positive: str | None = None,
    duplicates: str = "resolve",
    columns: Mapping[str, str | int] | None = None,
    encoding: str | None = None,
    grades: Mapping[Any, float] | str | None = None,
    chunk_separator: str | None = None,
    ignore_identical_ids: bool = False,
    exclude: Any = None,
) -> Evaluation:
    """Score a run. Each input is a path, a nested dict, or a pandas or Polars frame.

    A `RankingDataset` goes with a prediction matrix. A document is relevant from `threshold` up, which nDCG ignores.
    `gain` ("exponential", "linear") and `no_positive` ("zero", "skip") override the preset. `columns` says which
    column is which, as in `{"grade": "final_rating"}`. `encoding` is the code page of any file that is not Unicode, and
    `grades` gives the judgments new ones, as in `{1: 4, 4: 1}`.

    Before ranking, ids are cut at their last `chunk_separator`, and a document's best chunk counts. Then results
    leave the run that have their query's id (`ignore_identical_ids`) or that `exclude` lists, in any form that
    judgments can have. Bad input raises `InputError`, a `ValueError`.
    """
    wanted, thresholds = parse_metrics(metrics), [check_threshold(threshold)]
    conventions = choose_conventions(preset, gain, no_positive)
    options = ReadOptions(
        duplicates=check_choice("duplicates option", duplicates, DUPLICATE_OPTIONS),
        columns=parse_columns(columns),
        encoding=check_encoding(encoding),
        grades=parse_grades(grades),
    )
    qrels = read_judgments(judgments, options)
    ranking = read_run(run, qrels.judgments, options)
    excluded = None if exclude is None else read_pairs(exclude, options, qrels.notes)
    filters = RunFilters(chunk_separator or "", ignore_identical_ids, excluded)
    matched = match_run(qrels.judgments, ranking.run, duplicates=duplicates, filters=filters)
    values = score(qrels.judgments, matched.ranks, wanted, thresholds, conventions)
    notes = [
        *qrels.notes,
        *convention_notes(qrels.judgments, wanted, thresholds, conventions),
        *ranking.notes,
        *matched.notes,
    ]
    return Evaluation(
        means={metric.name: metric.mean(rows[0]) for metric, rows in values.items()},
        per_query={metric.name: by_query(qrels.judgments, rows[0]) for metric, rows in values.items()},
        notes=[note.render() for note in notes],
    )


def by_query(judgments: Judgments, values: Floats) -> dict[str, float]:
    pairs = zip(judgments.query_ids.to_list(), values.tolist(), strict=True)
    return {query: value for query, value in pairs if not math.isnan(value)}
