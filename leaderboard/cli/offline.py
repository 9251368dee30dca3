"""Scores files on this machine."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from leaderboard.cli.output import Score
from leaderboard.escaping import terminal_text
from metrics import InputError
from metrics.conventions import Conventions
from metrics.evaluation import by_query
from metrics.judging import judge
from metrics.names import Metric
from metrics.readers import ReadOptions, read_judgments, read_run
from metrics.readers.containers import archived_runs, run_name
from metrics.readers.detect import opened
from metrics.readers.options import PART
from metrics.scoring import convention_notes, mean, score


def score_files(
    judgments_path: str,
    run_paths: Sequence[str],
    metrics: Sequence[Metric],
    thresholds: Sequence[float],
    conventions: Conventions,
    options: ReadOptions,
    *,
    per_query: bool,
    explain: bool,
) -> tuple[list[Score], list[str]]:
    labels = read_judgments(judgments_path, options)
    judgments = labels.judgments
    about_judgments = [*labels.notes, *convention_notes(judgments, metrics, thresholds, conventions)]
    notes = [note.about(Path(judgments_path).name).render() for note in about_judgments]
    scores: list[Score] = []
    if explain:
        notes.append(_explanation(Path(judgments_path).name, labels.reading))
    for name, content in _runs(run_paths):
        read = read_run(content, judgments, options)
        judged = judge(judgments, read.run, duplicates=options.duplicates)
        if explain:
            notes.append(_explanation(name, read.reading | {"rows": judged.rows}))
        notes += [note.about(name).render() for note in (*read.notes, *judged.notes)]
        for metric, rows in score(judgments, judged.ranks, metrics, thresholds, conventions).items():
            for threshold, values in zip(thresholds, rows, strict=True):
                if per_query:
                    scores += (
                        Score(name, metric.name, threshold, v, q) for q, v in by_query(judgments, values).items()
                    )
                else:
                    scores.append(Score(name, metric.name, threshold, mean(values)))
    return scores, notes


def refusal_text(error: InputError) -> str:
    fault = error.faults[0]
    choices = fault.data.get("choices", [""])
    if fault.code == "rank_or_score":
        return f"{error} Add --columns rank={fault.data['column']} or --columns score={fault.data['column']}."
    if fault.code in ("which_column", "which_part"):
        return f"{error} For example: --columns {shlex.quote(fault.data.get('key', PART) + '=' + choices[-1])}"
    return str(error)


def _explanation(file: str, reading: Mapping[str, Any]) -> str:
    names = dict(enumerate(reading.get("names", [])))
    roles = [f'{role} = column "{names.get(at, at + 1)}"' for role, at in reading.get("columns", {}).items()]
    first = [f"first row: {' | '.join(row)}" for row in reading.get("sample", [])[:1]]
    return terminal_text("; ".join([f"{file}: read as {reading['format']}, {reading['rows']:,} rows", *roles, *first]))


def _runs(paths: Sequence[str]) -> Iterator[tuple[str, Any]]:
    for name, path in zip(_distinct_names(paths), paths, strict=True):
        content = opened(path)
        members = archived_runs(content)
        if not members:
            yield name, content
        for member in members:
            yield (member.name if len(paths) == 1 else f"{name}/{member.name}"), member.source


def _distinct_names(paths: Sequence[str]) -> list[str]:
    """Different files with one name, such as a/run.txt and b/run.txt, go by their paths."""
    names = {path: run_name(Path(path).name) for path in paths}
    taken = list(names.values())
    return [names[path] if taken.count(names[path]) == 1 else path for path in paths]
