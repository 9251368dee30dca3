"""Runs the web server and the worker as child processes, and restarts one that dies."""

import signal
import socket
import subprocess
import sys
import time
from collections.abc import Sequence

import click
from celery.platforms import set_pdeathsig
from django.db import connections

RESTART_PAUSE_SECONDS = 2
STOP_GRACE_SECONDS = 6


def listen(host: str, port: int) -> socket.socket:
    """Bind the port in this process, so that a port in use is a clear error and requests wait during a restart."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise click.ClickException(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from None


def site_address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"http://{host}:{port}"


class _Child:
    def __init__(self, name: str, arguments: Sequence[str], inherited: Sequence[int] = ()) -> None:
        # -P keeps a folder named metrics or leaderboard in the working directory from shadowing ours.
        self.name, self.command, self.inherited = name, [sys.executable, "-P", "-u", "-m", *arguments], inherited
        self.start()

    def start(self) -> None:
        self.started = time.monotonic()
        self.process = subprocess.Popen(
            self.command, stdin=subprocess.DEVNULL, pass_fds=self.inherited, preexec_fn=_die_with_parent
        )

    def restart_if_ended(self) -> None:
        if self.process.poll() is not None and time.monotonic() - self.started > RESTART_PAUSE_SECONDS:
            click.echo(f"The {self.name} ended with status {self.process.returncode}; restarting it.", err=True)
            self.start()


def _die_with_parent() -> None:
    set_pdeathsig("SIGKILL")


def supervise(listener: socket.socket, greeting: str, *, with_worker: bool) -> None:
    connections.close_all()  # This process has no more use for the database.
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, lambda received, _: signals.append(received))

    web = ["gunicorn", "--config", "python:leaderboard.cli.web_server", "--bind", f"fd://{listener.fileno()}"]
    children = [_Child("web server", web, [listener.fileno()])]
    try:
        if with_worker:
            children.append(_Child("worker", ["leaderboard.cli.child_process", "worker"]))
        click.echo(greeting)
        while not signals:
            for child in children:
                child.restart_if_ended()
            time.sleep(0.2)
    finally:
        _stop([child.process for child in children])


def _stop(processes: Sequence["subprocess.Popen[bytes]"]) -> None:
    for process in processes:
        process.terminate()
    deadline = time.monotonic() + STOP_GRACE_SECONDS
    for process in processes:
        try:
            process.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            process.kill()  # A job that is cut short is retried at the next start.
            process.wait()
