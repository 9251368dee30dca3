"""Gunicorn's settings under `rankboard serve`."""

import gc
import os

from celery.platforms import set_pdeathsig

wsgi_app = "leaderboard.wsgi"
workers = int(os.environ.get("RANKBOARD_WEB_PROCESSES") or 2)
# Threads, so that a slow upload neither blocks pages nor runs into the worker timeout.
worker_class = "gthread"
threads = 12
graceful_timeout = 3
loglevel = "warning"
control_socket_disable = True


def post_fork(server: object, worker: object) -> None:
    set_pdeathsig("SIGKILL")


def post_worker_init(worker: object) -> None:
    """Imports the views now, not during the first request."""
    import leaderboard.urls  # noqa: F401

    gc.freeze()  # Otherwise each full garbage collection scans all imported objects, and delays a page.
