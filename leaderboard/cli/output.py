"""Prints records as a table, JSON or CSV."""

import csv
import json
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import click

from rankboard._escaping import spreadsheet_text, terminal_text

Record = Mapping[str, Any]


def print_records(records: Sequence[Record], output_format: str) -> None:
    names = list({name: None for record in records for name in record})
    rows = [[record.get(name) for name in names] for record in records]
    with_header: list[list[Any]] = [names, *rows]
    if output_format == "json":
        click.echo("[" + ",\n ".join(map(json.dumps, records)) + "]")
    elif output_format == "csv":
        escaped = ([spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row] for row in with_header)
        csv.writer(sys.stdout, lineterminator="\n").writerows(escaped)
    elif records:
        is_text = [any(isinstance(row[at], str) for row in rows) for at in range(len(names))]
        lines = [[_shown(name, cell) for name, cell in zip(names, row, strict=True)] for row in with_header]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            cells = (c.ljust(w) if left else c.rjust(w) for c, w, left in zip(line, widths, is_text, strict=True))
            click.echo("  ".join(cells).rstrip())


def _shown(name: str, cell: Any) -> str:
    if not isinstance(cell, float):
        return "-" if cell is None else terminal_text(str(cell))
    return (
        f"{cell:.4g}" if name in ("p", "p_holm") else f"{cell:.10g}" if name.startswith("params.") else f"{cell:z.4f}"
    )


def print_scores(scores: Sequence[Record], output_format: str, gains: Mapping[str, str]) -> None:
    """Records of run, metric, threshold, value and perhaps query or segment. A table also names the gain."""
    details = [key for key in ("segment", "queries", "query") if scores and key in scores[0]]
    if output_format != "table":
        print_records(scores, output_format)
    elif not details and all(len({s[key] for s in scores}) > 1 for key in ("run", "threshold")):
        _print_threshold_tables(scores, gains)
    else:
        rows: dict[tuple[Any, ...], dict[str, Any]] = {}
        for score in scores:
            labels = {"run": score["run"], "threshold": _threshold(score)} | {key: score[key] for key in details}
            row = rows.setdefault(tuple(labels.values()), labels)
            row[score["metric"]] = score["value"]
            if "weighted_value" in score:
                row[f"weighted {score['metric']}"] = score["weighted_value"]
        gain = {"gain": next(iter(gains.values()))} if gains else {}
        print_records([row | gain for row in rows.values()], "table")


def _threshold(score: Record) -> str:
    from metrics.model.conventions import ANY_GRADE, show_grade

    return "above 0" if score["threshold"] == ANY_GRADE else show_grade(score["threshold"])


def _print_threshold_tables(scores: Sequence[Record], gains: Mapping[str, str]) -> None:
    """For each metric, every run's score and (rank) at every threshold."""
    import numpy as np

    from metrics.analysis.ordering import places
    from metrics.measures.names import parse_metric

    for number, metric in enumerate(dict.fromkeys(score["metric"] for score in scores)):
        columns: dict[str, dict[str, float]] = {}
        for score in (score for score in scores if score["metric"] == metric):
            label = f"threshold {_threshold(score)}" if parse_metric(metric).follows_threshold else "any threshold"
            columns.setdefault(label, {})[score["run"]] = score["value"]
        first, sign = next(iter(columns.values())), parse_metric(metric).scale.sign
        rows: dict[str, dict[str, str]] = {
            run: {metric: run} for run in sorted(first, key=lambda run: -sign * first[run])
        }
        for label, values in columns.items():
            for (run, value), place in zip(values.items(), places(sign * np.array(list(values.values()))), strict=True):
                rows[run][label] = f"{value:.4f} ({place})"
        click.echo("\n" * bool(number), nl=False)
        print_records([row | ({"gain": gains[metric]} if metric in gains else {}) for row in rows.values()], "table")
