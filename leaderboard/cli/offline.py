"""Scores files on this machine."""

from collections.abc import Sequence
from pathlib import Path

from leaderboard.cli.output import Score
from metrics.conventions import Conventions
from metrics.evaluation import by_query
from metrics.judging import judge
from metrics.names import Metric
from metrics.readers import ReadOptions, read_judgments, read_run
from metrics.readers.runs import run_name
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
) -> tuple[list[Score], list[str]]:
    labels = read_judgments(judgments_path, options)
    judgments = labels.judgments
    about_judgments = [*labels.notes, *convention_notes(judgments, metrics, thresholds, conventions)]
    notes = [note.about(Path(judgments_path).name).render() for note in about_judgments]
    scores: list[Score] = []
    for name, path in zip(_distinct_names(run_paths), run_paths, strict=True):
        read = read_run(path, judgments, options)
        judged = judge(judgments, read.run, duplicates=options.duplicates)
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


def _distinct_names(paths: Sequence[str]) -> list[str]:
    """Different files with one name, such as a/run.txt and b/run.txt, go by their paths."""
    names = {path: run_name(Path(path).name) for path in paths}
    taken = list(names.values())
    return [names[path] if taken.count(names[path]) == 1 else path for path in paths]
