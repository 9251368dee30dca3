"""What commands do around their work."""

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
    "no_file_matches": "For a run on one dataset, give TASK/DATASET.",
}


def brisk(command: Command) -> Command:
    """For a command that scores files and ends, of which start-up and shut-down are a good part."""

    @functools.wraps(command)
    def run(*args: Any, **kwargs: Any) -> Any:
        if "numpy" not in sys.modules:  # Otherwise the process is some other program's.
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin, and nothing here needs them.
            gc.disable()  # Imports make many objects, and scoring makes few.
            sys.setswitchinterval(1e-4)  # A reading thread needs the lock only for moments, and should not wait for it.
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

            if isinstance(error, InputError):
                raise click.ClickException(refusal_text(error)) from None
            if isinstance(error, RankboardError):
                hint = _HINTS.get(error.code or "")
                raise click.ClickException(f"{error} {hint}" if hint else str(error)) from None
            raise

    return run
