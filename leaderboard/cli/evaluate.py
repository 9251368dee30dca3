"""`rankboard evaluate` and `compare`, which need no server and never load Django."""

from typing import Any

import click

from leaderboard.cli import options, wrappers
from leaderboard.cli.output import print_records, print_scores


@click.command()
@click.argument("judgments")
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@options.metrics
@click.option(
    "-t",
    "--threshold",
    "thresholds",
    multiple=True,
    metavar="GRADE",
    help="The grade from which a document is relevant; repeat for more. nDCG ignores it.  [default: any grade above 0]",
)
@options.conventions
@options.reading
@click.option("--explain", is_flag=True, help="Say how each file was read.")
@click.option("--per-query", is_flag=True, help="Give each query's value in place of the mean.")
@options.output
@wrappers.report_errors
@wrappers.fast_start
def evaluate(per_query: bool, output_format: str, **arguments: Any) -> None:
    """Score runs against judgments. Notes go to standard error.

    The default metrics are ndcg@10, map, mrr, recall@100, hit@10 and rp@10.
    """
    from leaderboard.cli.offline import score_files

    scored = score_files(**arguments)
    print_scores(scored.records(per_query=per_query), output_format, scored.gains)


@click.command()
@click.argument("judgments")
@click.argument("baseline")
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@options.metrics
@options.threshold
@options.conventions
@options.reading
@options.output_in("tex")
@wrappers.report_errors
@wrappers.fast_start
def compare(baseline: str, runs: tuple[str, ...], threshold: str | None, output_format: str, **arguments: Any) -> None:
    """Test runs against a baseline: paired t-tests, Holm-corrected for the number of runs."""
    from leaderboard.cli.offline import score_files
    from metrics.analysis.differences import against_baseline

    scored = score_files(runs=(baseline, *runs), thresholds=[threshold] if threshold else [], **arguments)
    if output_format == "tex":
        click.echo(scored.latex(arguments), nl=False)
        return
    found = [
        row for metric in scored.metrics for row in against_baseline(metric.name, scored.at_first_threshold(metric))
    ]
    gains = scored.gains if output_format == "table" else {}
    print_records([row._asdict() | ({"gain": gains.get(row.metric)} if gains else {}) for row in found], output_format)
