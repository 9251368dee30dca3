"""Options that several commands share."""

import atexit
import functools
import gc
import os
import sys
from collections.abc import Callable
from typing import Any

import click

Command = Callable[..., Any]


def _together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: functools.reduce(lambda decorated, option: option(decorated), reversed(options), command)


metrics = click.option(
    "-m", "--metric", "metrics", multiple=True, help="Such as ndcg@10, map or P_10; repeat for more."
)
threshold = click.option("-t", "--threshold", metavar="GRADE", help="The grade from which a document is relevant.")
columns = click.option(
    "--columns",
    multiple=True,
    metavar="ROLE=COLUMN,...",
    help="Which column, by name or number, is the query, doc, grade, score or rank, and which sheet or split is the "
    "part to read. Put judgments. or run. before a role to mean that file alone.",
)
conventions = _together(
    click.option("--preset", default="default", metavar="NAME", help="default, trec_eval or workrb."),
    click.option("--gain", metavar="RULE", help="nDCG's gain, in place of the preset's: exponential or linear."),
    click.option("--no-positive", metavar="RULE", help="For a query with no relevant document: zero or skip."),
    click.option("--duplicates", type=click.Choice(["resolve", "raise"]), default="resolve", show_default=True),
)
server = _together(
    click.option("--url", help="The site.  [default: RANKBOARD_URL]"),
    click.option("--token", help="An API token. RANKBOARD_TOKEN keeps it out of the process list."),
)
output = click.option(
    "--format", "output_format", type=click.Choice(["table", "json", "csv"]), default="table", show_default=True
)


def brisk(command: Command) -> Command:
    """For a command that scores files and ends, of which start-up and shut-down are a good part."""

    @functools.wraps(command)
    def run(*args: Any, **kwargs: Any) -> Any:
        if "numpy" not in sys.modules:  # Otherwise the process is some other program's.
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin, and nothing here needs them.
            gc.disable()  # Imports make many objects, and scoring makes few.
            atexit.register(gc.freeze)  # Or the interpreter would collect them all once more as it ends.
        return command(*args, **kwargs)

    return run


def refusing(command: Command) -> Command:
    """Bad input, or a server's refusal, ends the command with one message and status 1."""

    @functools.wraps(command)
    def run(*args: Any, **kwargs: Any) -> Any:
        try:
            return command(*args, **kwargs)
        except Exception as error:
            from leaderboard.cli.offline import refusal_text
            from leaderboard.client import RankboardError
            from metrics import InputError

            if isinstance(error, InputError | RankboardError):
                raise click.ClickException(
                    refusal_text(error) if isinstance(error, InputError) else str(error)
                ) from None
            raise

    return run
