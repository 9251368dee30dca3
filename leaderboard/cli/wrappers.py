"""What commands do around their work."""

import atexit
import functools
import gc
import os
import sys
from typing import Any

import click

from leaderboard.cli.options import Command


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

            if isinstance(error, InputError | RankboardError):
                raise click.ClickException(
                    refusal_text(error) if isinstance(error, InputError) else str(error)
                ) from None
            raise

    return run
