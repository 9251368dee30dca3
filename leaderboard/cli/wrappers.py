"""Decorators that several commands share."""

import atexit
import functools
import gc
import os
import sys
from typing import Any

import click

from leaderboard.cli.options import Command

# By error code. A site's messages are for its pages too, so they name no command-line option.
_COLUMNS_HINT = "Say which with --columns, such as --columns grade=NAME or --columns part=NAME."
_HINTS = {
    "which_column": _COLUMNS_HINT,
    "which_part": _COLUMNS_HINT,
    "would_change_grades": "Add --overwrite to change them, or use --mode fill to keep them.",
    "no_file_matches": "For a run on one dataset, give TASK/DATASET.",
}


def fast_start(command: Command) -> Command:
    """Tune the interpreter for a short command, where start-up and shut-down take much of the time."""

    @functools.wraps(command)
    def run(*args: Any, **kwargs: Any) -> Any:
        if "numpy" not in sys.modules:  # If it is loaded, another program called us: leave its settings alone.
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin, and nothing here needs them.
            gc.disable()  # Imports make many objects, and scoring makes few.
            sys.setswitchinterval(1e-4)  # The read-ahead thread needs the GIL only briefly, and should not wait.
            atexit.register(gc.freeze)  # Skips the garbage collection at exit.
        return command(*args, **kwargs)

    return run


def report_errors(command: Command) -> Command:
    """On bad input or a site's refusal, end the command with one message and exit status 1."""

    @functools.wraps(command)
    def run(*args: Any, **kwargs: Any) -> Any:
        try:
            return command(*args, **kwargs)
        except Exception as error:
            from leaderboard.cli.offline import refusal_text
            from leaderboard.client import RankboardError
            from metrics import InputError

            if isinstance(error, InputError):
                raise click.ClickException(refusal_text(error)) from None
            if isinstance(error, RankboardError):
                hint = _HINTS.get(error.code or "")
                raise click.ClickException(f"{error} {hint}" if hint else str(error)) from None
            raise

    return run
