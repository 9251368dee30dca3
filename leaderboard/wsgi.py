import os
from collections.abc import Iterable
from typing import IO, Any

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "leaderboard.settings")
_django = get_wsgi_application()


class _WholeBody:
    """Django takes an early end of the body for its end, and would accept the files that had arrived by then."""

    def __init__(self, stream: IO[bytes], length: int) -> None:
        self.stream, self.left = stream, length

    def _counted(self, data: bytes, size: int) -> bytes:
        self.left -= len(data)
        if size and not data and self.left > 0:
            raise ConnectionAbortedError("The request ended before its Content-Length.")
        return data

    def read(self, size: int = -1) -> bytes:
        return self._counted(self.stream.read(size), size)

    def readline(self, size: int = -1) -> bytes:
        return self._counted(self.stream.readline(size), size)


def application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
    if (length := str(environ.get("CONTENT_LENGTH", ""))).isdecimal():
        environ["wsgi.input"] = _WholeBody(environ["wsgi.input"], int(length[:30]))
    return _django(environ, start_response)
