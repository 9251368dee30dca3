"""`evaluate` and `Evaluator`: judgments and a run in, means and per-query values out."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np

from .engine.dict_matching import Matched, match_dicts
from .engine.matching import match_run
from .engine.scoring import convention_notes, score, tie_notes
from .measures.names import DEFAULT_METRICS, parse_metrics
from .model.arrays import Floats
from .model.conventions import ANY_GRADE, DUPLICATE_OPTIONS, check_choice, check_threshold, choose_conventions
from .model.dicts import JudgedIds, UnusualError
from .model.judgments import Judgments
from .model.notes import warn
from .model.regrading import parse_grades
from .model.run_filters import RunFilters
from .readers import JudgmentsRead, ReadOptions, read_judgments, read_pairs, read_run
from .readers.options import COLUMN_ROLES, check_encoding, parse_columns
from .readers.plain_dicts import plain_judgments, plain_run
from .readers.score_frames import unlabelled


@dataclass(frozen=True)
class Evaluation:
    """`means[metric]` and `per_query[metric][query]`, under the metrics' canonical names.

    A query that the conventions leave out of a mean is absent from `per_query`. `notes` says what was done about
    missing queries, ties, repeats and the like. `warnings` has those of the notes that call for a check.
    """

    means: dict[str, float]
    per_query: dict[str, dict[str, float]] = field(repr=False)
    notes: list[str]
    warnings: list[str] = field(default_factory=list, repr=False)


class Evaluator:
    """Reads and checks judgments once, to score many runs. The arguments are those of `evaluate`.

    It keeps its own copy of the judgments, and nothing of a run.
    """

    def __init__(
        self,
        judgments: Any,
        metrics: str | Iterable[str] = DEFAULT_METRICS,
        *,
        threshold: float = ANY_GRADE,
        preset: str = "default",
        gain: str | None = None,
        no_positive: str | None = None,
        duplicates: str = "ask",
        columns: Mapping[str, str | int] | None = None,
        encoding: str | None = None,
        grades: Mapping[Any, float] | str | None = None,
        chunk_separator: str | None = None,
        ignore_identical_ids: bool = False,
        exclude: Any = None,
    ) -> None:
        self._metrics, self._thresholds = parse_metrics(metrics), [check_threshold(threshold)]
        self._conventions = choose_conventions(preset, gain, no_positive)
        self._options = options = ReadOptions(
            duplicates=check_choice("duplicates option", duplicates, DUPLICATE_OPTIONS),
            columns=parse_columns(columns),
            encoding=check_encoding(encoding),
            grades=parse_grades(grades),
        )
        self._ids, self._read = _prepared(judgments, options)
        notes, judged = self._read.notes, self._read.judgments
        excluded = None if exclude is None else read_pairs(exclude, options, notes)
        self._filters = RunFilters(chunk_separator or "", ignore_identical_ids, excluded)
        notes += convention_notes(judged, self._metrics, self._thresholds, self._conventions)
        self._notes = [note.render() for note in notes]
        self._warnings = [note.render() for note in notes if note.is_warning]

    def evaluate(self, run: Any) -> Evaluation:
        """Score a run, in any form that `evaluate` takes."""
        found = self._evaluate_quietly(run)
        warn(found.warnings)
        return found

    def _evaluate_quietly(self, run: Any) -> Evaluation:
        ranks, notes, ties = self._match(run)
        scoring = (self._read.judgments, ranks, self._metrics, self._thresholds, self._conventions)
        values, notes = score(*scoring), notes + tie_notes(ties, *scoring)
        means, per_query = {}, {}
        for metric, rows in values.items():
            name = metric.name
            means[name], per_query[name] = metric.mean(rows[0]), _counted(self._ids.queries, rows[0])
        warnings = self._warnings + [note.render() for note in notes if note.is_warning]
        return Evaluation(means, per_query, self._notes + [note.render() for note in notes], warnings)

    def _match(self, run: Any) -> Matched:
        judgments, options, filters = self._read.judgments, self._options, self._filters
        if not (options.columns and options.chosen("run")) and not filters.chunk_separator and filters.excluded is None:
            with suppress(UnusualError):
                return match_dicts(self._ids, plain_run(run), ignore_identical_ids=filters.ignore_identical_ids)
        if options.chosen("run").keys().isdisjoint(COLUMN_ROLES["run"]):
            run = unlabelled(run, judgments, self._read.query_texts, self._read.document_texts)
        ranking = read_run(run, judgments, options)
        matched = match_run(judgments, ranking.run, duplicates=options.duplicates, filters=filters)
        return matched.ranks, ranking.notes + matched.notes, matched.ties


def _prepared(judgments: Any, options: ReadOptions) -> tuple[JudgedIds, JudgmentsRead]:
    if not options.grades and not (options.columns and options.chosen("judgments").keys() - {"ids"}):
        with suppress(UnusualError):
            ids = plain_judgments(judgments)
            return ids, JudgmentsRead(ids.judgments, [], {})
    read = read_judgments(judgments, options)
    return JudgedIds(read.judgments), read


def evaluate(
    judgments: Any,
    run: Any,
    metrics: str | Iterable[str] = DEFAULT_METRICS,
    *,
    threshold: float = ANY_GRADE,
    preset: str = "default",
    gain: str | None = None,
    no_positive: str | None = None,
    duplicates: str = "ask",
    columns: Mapping[str, str | int] | None = None,
    encoding: str | None = None,
    grades: Mapping[Any, float] | str | None = None,
    chunk_separator: str | None = None,
    ignore_identical_ids: bool = False,
    exclude: Any = None,
) -> Evaluation:
    """Score a run. Each input is a path, a nested dict, a pandas or Polars frame, or named tuples.

    The run may also be a pandas frame of scores, with queries as its index and documents as its columns. A matrix of
    scores goes with a `RankingDataset` or a matrix of labels. A document is relevant from `threshold` up, which nDCG
    ignores. `gain` ("exponential", "linear") and `no_positive` ("zero", "skip") override the preset. `columns` says
    which column is which, as in `{"grade": "final_rating"}`. `encoding` is the code page of any file that is not
    Unicode, and `grades` gives the judgments new ones, as in `{1: 4, 4: 1}`.

    Before ranking, ids are cut at their last `chunk_separator`, and a document's best chunk counts. Then results
    leave the run that have their query's id (`ignore_identical_ids`) or that `exclude` lists, in any form that
    judgments can have. Bad input raises `InputError`, a `ValueError`, and so does input with two readings, whose
    message names the arguments that decide. Notes that call for a check are also issued as an `InputWarning`.
    """
    evaluator = Evaluator(
        judgments,
        metrics,
        threshold=threshold,
        preset=preset,
        gain=gain,
        no_positive=no_positive,
        duplicates=duplicates,
        columns=columns,
        encoding=encoding,
        grades=grades,
        chunk_separator=chunk_separator,
        ignore_identical_ids=ignore_identical_ids,
        exclude=exclude,
    )
    found = evaluator._evaluate_quietly(run)
    warn(found.warnings)
    return found


def by_query(judgments: Judgments, values: Floats) -> dict[str, float]:
    return _counted(judgments.query_ids.to_list(), values)


def _counted(queries: list[str], values: Floats) -> dict[str, float]:
    pairs, is_left_out = zip(queries, values.tolist(), strict=True), np.isnan(values)
    return dict(compress(pairs, (~is_left_out).tolist()) if is_left_out.any() else pairs)
