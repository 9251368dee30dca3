"""Scores files on this machine."""

import gc
import json
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

import click
import numpy as np

from metrics import InputError
from metrics.analysis.coverage import COVERAGE, is_poorly_judged
from metrics.engine.matching import match_run
from metrics.engine.scoring import convention_notes, score
from metrics.evaluation import by_query
from metrics.measures.names import DEFAULT_METRICS, Metric, parse_metrics
from metrics.model.arrays import Floats
from metrics.model.conventions import ANY_GRADE, choose_conventions, parse_threshold
from metrics.model.judgments import Judgments
from metrics.model.notes import Note, note
from metrics.model.ranks import JudgedRanks
from metrics.model.run_filters import RunFilters
from metrics.readers import ReadOptions, read_judgments, read_pairs, read_run
from metrics.readers.detect import opened
from metrics.readers.io.containers import archived_runs, run_name
from metrics.readers.options import PART, check_encoding, parse_columns
from metrics.readers.regrading import parse_grades
from rankboard._escaping import terminal_text


@dataclass(frozen=True)
class Scored:
    judgments: Judgments
    metrics: list[Metric]
    thresholds: list[float]
    runs: list[tuple[str, dict[Metric, Floats]]]
    gains: dict[str, str]  # By the names of the metrics that use the conventions' gain.
    warnings: list[str] = field(default_factory=list)  # About the runs.

    def at_first_threshold(self, metric: Metric) -> list[tuple[str, Floats]]:
        return [(name, values[metric][0]) for name, values in self.runs]

    def latex(self, conventions: Mapping[str, Any]) -> str:
        """The runs by the metrics, tested against the first run. `conventions` has the command's options."""
        from metrics.comparison import comparison_of

        scores = {metric.name: dict(self.at_first_threshold(metric)) for metric in self.metrics}
        options = {**conventions, "threshold": self.thresholds[0]}
        return comparison_of(scores, self.runs[0][0], self.warnings, options).to_latex()

    def records(self, *, per_query: bool) -> list[dict[str, Any]]:
        records: list[dict[str, Any]] = []
        for (name, scores), metric in product(self.runs, self.metrics):
            for threshold, values in zip(self.thresholds, scores[metric], strict=True):
                about = {"run": name, "metric": metric.name, "threshold": threshold}
                if per_query:
                    records += (about | {"value": v, "query": q} for q, v in by_query(self.judgments, values).items())
                else:
                    records.append(about | {"value": metric.mean(values)})
        return records


def chosen_columns(texts: Sequence[str]) -> dict[str, str]:
    return {role: name for text in texts for role, name in parse_columns(text).items()}


def score_files(
    judgments: str,
    runs: Sequence[str],
    metrics: Sequence[str],
    thresholds: Sequence[str],
    *,
    preset: str,
    gain: str | None,
    no_positive: str | None,
    duplicates: str,
    columns: Sequence[str],
    encoding: str | None = None,
    grades: str | None = None,
    chunk_separator: str | None = None,
    ignore_identical_ids: bool = False,
    exclude: str | None = None,
    explain: bool = False,
) -> Scored:
    """Score run files, given the command's unparsed options. Prints the notes after every file has been read."""
    wanted, conventions = parse_metrics(metrics or DEFAULT_METRICS), choose_conventions(preset, gain, no_positive)
    levels = list(dict.fromkeys(map(parse_threshold, thresholds))) or [ANY_GRADE]
    options = ReadOptions(duplicates, {}, chosen_columns(columns), check_encoding(encoding), parse_grades(grades))
    qrels, file = read_judgments(judgments, options), Path(judgments).name
    about_excluded: list[Note] = []
    excluded = read_pairs(exclude, options, about_excluded) if exclude else None
    filters = RunFilters(chunk_separator or "", ignore_identical_ids, excluded)
    notes = [_explanation(file, qrels.reading)] if explain else []
    notes += [
        n.about(file).render() for n in (*qrels.notes, *convention_notes(qrels.judgments, wanted, levels, conventions))
    ]
    notes += [found.render() for found in about_excluded]
    gains = {metric.name: conventions.gain for metric in wanted if metric.uses_gain}
    scored, ranked = Scored(qrels.judgments, wanted, levels, [], gains), []
    for name, content in _runs(runs):
        if scored.runs:
            gc.enable()  # `fast_start` turned it off, but each run leaves reference cycles that hold temporary files.
        read = read_run(content, qrels.judgments, options)
        matched = match_run(qrels.judgments, read.run, duplicates=duplicates, filters=filters)
        notes += [_explanation(name, read.reading | {"rows": matched.rows})] if explain else []
        about_run = [found.about(name) for found in (*read.notes, *matched.notes)]
        notes += [found.render() for found in about_run]
        scored.warnings.extend(found.render() for found in about_run if found.is_warning)
        scored.runs.append((name, score(qrels.judgments, matched.ranks, wanted, levels, conventions)))
        ranked.append((name, matched.ranks.cut(10)))
    scored.warnings.extend(coverage := _coverage_warnings(qrels.judgments, ranked))
    for text in notes + coverage:
        click.echo(f"Note: {text}", err=True)
    return scored


def _coverage_warnings(judgments: Judgments, runs: Sequence[tuple[str, JudgedRanks]]) -> list[str]:
    """As a board gives them. Of two runs, each is set against the other."""
    if len(runs) < 2 or (judgments.grade > 0).all():
        return []
    conventions = choose_conventions("default")
    shares = [
        COVERAGE.mean(score(judgments, ranks, [COVERAGE], [ANY_GRADE], conventions)[COVERAGE][0]) for _, ranks in runs
    ]
    typical, others = (max(shares), "the other run") if len(runs) == 2 else (float(np.median(shares)), "the median run")
    return [
        note("poorly_judged", file=name, share=share, typical=typical, others=others).render()
        for (name, _), share in zip(runs, shares, strict=True)
        if is_poorly_judged(share, typical)
    ]


def refusal_text(error: InputError) -> str:
    """The message and, if it asks a question, an option that answers it for that file alone."""
    fault = error.faults[0]
    if not fault.data.get("kind"):
        return str(error)

    def option(choices: Mapping[str, str]) -> str:
        named = {f"{fault.data['kind']}.{role}": name for role, name in choices.items()}
        text = ",".join(map("=".join, named.items()))
        return "--columns " + shlex.quote(json.dumps(named) if "," in "".join(named.values()) else text)

    if fault.code == "rank_or_score":
        return f"{error} Add {option({'rank': fault.data['column']})} or {option({'score': fault.data['column']})}"
    advice = fault.data.get("advice") or {fault.data.get("key", PART): fault.data["choices"][0]}
    return f"{error} For example: {option(advice)}"


def _explanation(file: str, reading: Mapping[str, Any]) -> str:
    names = dict(enumerate(reading.get("names", [])))
    roles = [f'{role} = column "{names.get(at, at + 1)}"' for role, at in reading.get("columns", {}).items()]
    first = [f"first row: {' | '.join(row)}" for row in reading.get("sample", [])[:1]]
    return terminal_text("; ".join([f"{file}: read as {reading['format']}, {reading['rows']:,} rows", *roles, *first]))


def _runs(paths: Sequence[str]) -> Iterator[tuple[str, Any]]:
    for name, path in zip(distinct_names(paths), paths, strict=True):
        content = opened(path)
        members = archived_runs(content)
        if not members:
            yield name, content
        for member in members:
            yield (member.name if len(paths) == 1 else f"{name}/{member.name}"), member.source


def distinct_names(paths: Sequence[str]) -> list[str]:
    """Different files with one name, such as a/run.txt and b/run.txt, are named by their paths."""
    names = {path: run_name(Path(path).name) for path in paths}
    taken = list(names.values())
    return [names[path] if taken.count(names[path]) == 1 else path for path in paths]
