"""`rankboard fuse`."""

import sys
from pathlib import Path

import click

from rankboard.cli import options, wrappers
from rankboard.cli.options import dash_for_run


@click.command()
@click.argument("runs", metavar="RUN...", nargs=-1, required=True, callback=dash_for_run)
@click.option("--method", type=click.Choice(["rrf", "sum", "mnz"]), default="rrf", show_default=True)
@click.option("--weights", metavar="W,W...", help="One for each run.  [default: 1 for each]")
@click.option("-o", "--output", metavar="FILE", required=True, help="It may end in .gz or .parquet, or be -.")
@options.run_duplicates
@options.columns
@options.encoding
@wrappers.report_errors
def fuse(
    runs: tuple[str, ...],
    method: str,
    weights: str | None,
    output: str,
    duplicates: str,
    columns: tuple[str, ...],
    encoding: str | None,
) -> None:
    """Fuse runs into one TREC run.

    rrf sums weight / (60 + rank). sum adds weight x score, with each run's scores for a query scaled from 0 to 1. mnz
    multiplies that sum by the number of runs that have the document. A RUN of - is standard input.
    """
    from rankboard.cli.offline import chosen_columns, named_runs
    from rankboard.fusion import fuse_named
    from rankboard.metrics.model.runs import check_writable, write_run
    from rankboard.metrics.readers.options import ReadOptions

    reading = ReadOptions.parse(duplicates, chosen_columns(columns), encoding)
    parts, notes = fuse_named([(name, content, reading) for name, content in named_runs(runs)], method, weights)
    check_writable(parts, output)
    for note in notes:
        click.echo(f"Note: {note.render()}", err=True)
    if output == "-":
        write_run(parts, sys.stdout.buffer, output, method)
        sys.stdout.buffer.flush()
        return
    try:
        with Path(output).open("wb") as stream:
            write_run(parts, stream, output, method)
    except OSError as error:
        raise click.ClickException(f"{output} cannot be written ({error.strerror or error}).") from None
