"""Prints scores as a table, JSON or CSV."""

import csv
import json
import sys
from collections.abc import Sequence
from typing import NamedTuple

import click

from leaderboard.escaping import spreadsheet_text, terminal_text

FORMATS = ("table", "json", "csv")


class Score(NamedTuple):
    run: str
    metric: str
    threshold: float
    value: float
    query: str | None = None


def print_scores(scores: Sequence[Score], output_format: str) -> None:
    records = [{key: value for key, value in score._asdict().items() if value is not None} for score in scores]
    if output_format == "json":
        click.echo("[" + ",\n ".join(map(json.dumps, records)) + "]")
    elif output_format == "csv":
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(records[0] if records else Score._fields)
        writer.writerows([spreadsheet_text(v) if isinstance(v, str) else v for v in r.values()] for r in records)
    else:
        _print_table(scores)


def _print_table(scores: Sequence[Score]) -> None:
    from metrics.conventions import ANY_GRADE, show_grade

    metrics = list(dict.fromkeys(score.metric for score in scores))
    labels = ["run", "threshold", *(["query"] if scores and scores[0].query is not None else [])]
    values: dict[tuple[str, ...], dict[str, str]] = {}
    for score in scores:
        threshold = "above 0" if score.threshold == ANY_GRADE else show_grade(score.threshold)
        key = (terminal_text(score.run), threshold, terminal_text(score.query or ""))[: len(labels)]
        values.setdefault(key, {})[score.metric] = f"{score.value:.4f}"
    rows = [[*labels, *metrics], *([*key, *(row.get(name, "-") for name in metrics)] for key, row in values.items())]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        padded = (
            c.ljust(w) if at < len(labels) else c.rjust(w) for at, (c, w) in enumerate(zip(row, widths, strict=True))
        )
        click.echo("  ".join(padded).rstrip())
