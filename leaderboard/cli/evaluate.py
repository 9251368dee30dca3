"""`rankboard evaluate`: needs no server and never loads Django."""

import click

from leaderboard.cli.output import FORMATS, print_scores


@click.command()
@click.argument("judgments")
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@click.option(
    "-m",
    "--metric",
    "metrics",
    multiple=True,
    help="Such as ndcg@10, map or P_10; repeat for more.  [default: ndcg@10, map, mrr, recall@100, hit@10, rp@10]",
)
@click.option(
    "-t",
    "--threshold",
    "thresholds",
    multiple=True,
    metavar="GRADE",
    help="The grade from which a document is relevant; repeat for more. nDCG ignores it.  [default: any grade above 0]",
)
@click.option("--preset", default="default", metavar="NAME", help="default, trec_eval or workrb.")
@click.option("--gain", metavar="RULE", help="nDCG's gain, in place of the preset's: exponential or linear.")
@click.option("--no-positive", metavar="RULE", help="For a query with no relevant document: zero or skip.")
@click.option("--duplicates", type=click.Choice(["resolve", "raise"]), default="resolve", show_default=True)
@click.option(
    "--columns",
    multiple=True,
    metavar="ROLE=COLUMN,...",
    help="Which column, by name or number, is the query, doc, grade, score or rank, and which sheet or split is the "
    "part to read. Put judgments. or run. before a role to mean that file alone.",
)
@click.option("--explain", is_flag=True, help="Say how each file was read.")
@click.option("--per-query", is_flag=True, help="Give each query's value in place of the mean.")
@click.option("--format", "output_format", type=click.Choice(FORMATS), default="table", show_default=True)
def evaluate(
    judgments: str,
    runs: tuple[str, ...],
    metrics: tuple[str, ...],
    thresholds: tuple[str, ...],
    preset: str,
    gain: str | None,
    no_positive: str | None,
    duplicates: str,
    columns: tuple[str, ...],
    explain: bool,
    per_query: bool,
    output_format: str,
) -> None:
    """Score runs against judgments. Notes go to standard error."""
    from leaderboard.cli.offline import refusal_text, score_files
    from metrics import InputError
    from metrics.conventions import ANY_GRADE, choose_conventions, parse_threshold
    from metrics.names import DEFAULT_METRICS, parse_metrics
    from metrics.readers import ReadOptions
    from metrics.readers.options import parse_columns

    try:
        scores, notes = score_files(
            judgments,
            runs,
            parse_metrics(metrics or DEFAULT_METRICS),
            list(dict.fromkeys(map(parse_threshold, thresholds))) or [ANY_GRADE],
            choose_conventions(preset, gain, no_positive),
            ReadOptions(duplicates, columns={k: v for text in columns for k, v in parse_columns(text).items()}),
            explain=explain,
            per_query=per_query,
        )
    except InputError as error:
        raise click.ClickException(refusal_text(error)) from None
    for note in notes:
        click.echo(f"Note: {note}", err=True)
    print_scores(scores, output_format)
