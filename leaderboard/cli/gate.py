"""`rankboard gate`: stops a regression in CI."""

import sys
from typing import Any

import click
from click.core import ParameterSource

from leaderboard.cli import options, wrappers
from leaderboard.cli.standard_input import dash_for_run

REGRESSION = 3  # 1 is an error, and 2 a wrong use of the command.
_OFFLINE_ONLY = (
    "preset",
    "gain",
    "no_positive",
    "duplicates",
    "grades",
    "chunk_separator",
    "ignore_identical_ids",
    "exclude",
)


@click.command()
@click.argument("inputs", metavar="[JUDGMENTS] BASELINE RUN", nargs=-1, required=True, callback=dash_for_run)
@click.option("--board", metavar="TASK/DATASET", help="Use a site's scores, and give no JUDGMENTS.")
@click.option("--system", help="With --board, the name under which a RUN file is submitted.")
@options.metrics
@options.threshold
@click.option("--margin", default=0.01, show_default=True, type=click.FloatRange(0), help="The largest drop allowed.")
@click.option(
    "--alpha",
    default=0.05,
    show_default=True,
    type=click.FloatRange(0, 1),
    help="The level at which any significant drop fails too; 0 turns that off.",
)
@options.conventions
@options.reading
@options.server
@wrappers.report_errors
def gate(
    inputs: tuple[str, ...],
    board: str | None,
    system: str | None,
    metrics: tuple[str, ...],
    threshold: str | None,
    margin: float,
    alpha: float,
    url: str | None,
    token: str | None,
    **reading: Any,
) -> None:
    """Fail when RUN is worse than BASELINE, and print a Markdown summary.

    With --board, each is a run's id or a system's name, and RUN may be a file, which is submitted. The default metric
    is the task's primary one, or offline ndcg@10. Exits with 0 for a pass, 3 for a regression, and 1 or 2 for an error.
    """
    from leaderboard.cli.gate_inputs import from_files, from_site
    from leaderboard.cli.gate_verdict import failures, summary
    from leaderboard.cli.offline import chosen_columns
    from leaderboard.client import Client
    from metrics.analysis.differences import against_baseline

    if len(inputs) != (2 if board else 3):
        raise click.UsageError("Give JUDGMENTS BASELINE RUN, or --board TASK/DATASET BASELINE RUN.")
    if margin != margin or alpha != alpha:
        raise click.UsageError("The margin and alpha must be numbers.")
    if board:
        if any(
            click.get_current_context().get_parameter_source(name) != ParameterSource.DEFAULT for name in _OFFLINE_ONLY
        ):
            raise click.UsageError("With --board, the task's own conventions and the dataset's reading options apply.")
        sent = {"columns": chosen_columns(reading["columns"]), "encoding": reading["encoding"]}
        pair = from_site(Client(url, token), board.strip("/"), inputs, system, metrics, threshold, sent)
    else:
        pair = from_files(inputs, metrics, threshold, **reading)
    rows = [against_baseline(metric, runs)[0] for metric, runs in pair.scores.items()]
    if not any(row.wins + row.ties + row.losses and (row.value or row.baseline) for row in rows):
        raise click.ClickException(
            "Both runs score 0 on every query, so the gate could never fail. Check the files and the threshold."
        )
    reasons = failures(rows, margin, alpha)
    click.echo(summary(pair, rows, reasons, margin, alpha, threshold))
    sys.exit(REGRESSION if any(reasons) else 0)
