"""The WSGI application. A few requests run at once, and one that waits for its client is not among them."""

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "leaderboard.settings")
os.environ["RANKBOARD_WEB_SERVER"] = "1"
_django = get_wsgi_application()
_turns = threading.Semaphore(settings.REQUESTS_AT_ONCE)


class _Turn:
    """One request's right to run. It bounds the memory and the database connections that requests use together."""

    is_held = False

    def take(self) -> None:
        if not self.is_held:
            self.is_held = _turns.acquire()

    def give_up(self) -> None:
        if self.is_held:
            try:
                if "pool" in connection.settings_dict["OPTIONS"] and not connection.in_atomic_block:
                    connection.close()  # Back to the pool. The next query takes another.
            finally:
                self.is_held = False
                _turns.release()

    @contextmanager
    def held(self) -> Iterator[None]:
        self.take()
        try:
            yield
        finally:
            self.give_up()


class _WholeBody:
    """Django takes an early end of the body for its end, and would accept the files that had arrived by then."""

    def __init__(self, stream: IO[bytes], length: int, turn: _Turn) -> None:
        self.stream, self.left, self.turn = stream, length, turn

    def _counted(self, read: Any, size: int) -> bytes:
        self.turn.give_up()
        try:
            data = read(size)
            if size and not data and self.left > 0:
                raise ConnectionAbortedError("The request ended before its Content-Length.")
        except OSError:
            self.turn.take()
            raise
        self.left -= len(data)
        if self.left <= 0:
            self.turn.take()
        return data

    def read(self, size: int = -1) -> bytes:
        return self._counted(self.stream.read, size)

    def readline(self, size: int = -1) -> bytes:
        return self._counted(self.stream.readline, size)


def _in_turns(blocks: Iterator[bytes], turn: _Turn) -> Iterator[bytes]:
    """Each block is made in a turn of its own, so a download must not keep a database cursor open between blocks."""
    while True:
        with turn.held():
            block = next(blocks, None)
        if block is None:
            return
        yield block


def application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
    turn = _Turn()
    if (length := str(environ.get("CONTENT_LENGTH", ""))).isdecimal():
        environ["wsgi.input"] = _WholeBody(environ["wsgi.input"], int(length[:30]), turn)
    with turn.held():
        response: Any = _django(environ, start_response)
    if getattr(response, "streaming", False):
        response.streaming_content = _in_turns(response.streaming_content, turn)
    return response
