"""How the client talks to a site: retries, uploads, paging and waiting."""

import os
import re
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from typing import Any, Self

import httpx

from leaderboard.client.payloads import Progress, as_upload

_PAGE = 10_000
_WORTH_RETRYING = (429, 502, 503, 504)
_LONGEST_PAUSE_SECONDS = 30


class RankboardError(Exception):
    """A refused request, a failed upload, or a server that does not answer.

    `status` is the HTTP status, `code` is the site's stable name for the error, such as `slug_taken`, and `field` is
    the parameter at fault. Each is None if the site gave none. Test `code`, since the message's wording may change.
    """

    def __init__(
        self, message: str, status: int | None = None, *, code: str | None = None, field: str | None = None
    ) -> None:
        super().__init__(message)
        self.status, self.code, self.field = status, code, field


class Connection:
    def __init__(
        self, url: str | None = None, token: str | None = None, *, retries: int = 5, timeout: float = 120
    ) -> None:
        self.url = (url or os.environ.get("RANKBOARD_URL") or "http://127.0.0.1:8000").rstrip("/")
        token = (token or os.environ.get("RANKBOARD_TOKEN") or "").strip()
        if not re.match(r"https?://[^\s/]", self.url) or not (token.isascii() and token.isprintable()):
            raise RankboardError(
                "The URL must start with http:// or https://, and the token must be as it was printed."
            )
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._http, self._retries = (
            httpx.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=timeout),
            retries,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._http.close()

    def request(self, method: str, path: str, *, params: Mapping[str, Any] | None = None, json: Any = None) -> Any:
        """Call any path under /api/v1, and return its JSON or a download's bytes.

        A request other than GET is not retried if the site may have received it.
        """
        query = {name: value for name, value in (params or {}).items() if value is not None}
        return self._send(
            lambda: self._http.request(method, httpx.URL(path).copy_merge_params(query), json=json),
            safe=method == "GET",
        )

    def _upload(
        self, path: str, fields: Mapping[str, str], files: Mapping[str, Any], progress: Progress | None = None
    ) -> Any:
        headers = {"Idempotency-Key": uuid.uuid4().hex}  # The same on every try, so the server stores it once.
        with ExitStack() as stack:
            try:
                opened = {
                    name: stack.enter_context(as_upload(v, progress, ordered=name == "file"))
                    for name, v in files.items()
                    if v is not None
                }
            except (OSError, TypeError) as error:
                raise RankboardError(f"Cannot send this: {error}") from None
            return self._send(lambda: self._http.post(path, data=fields, files=opened, headers=headers), safe=True)

    def _send(self, send: Callable[[], httpx.Response], *, safe: bool) -> Any:
        for tries_left in range(self._retries, -1, -1):
            pause = 0.5 * 2 ** (self._retries - tries_left)
            try:
                response = send()
            except httpx.TransportError as error:
                if not tries_left or not (safe or isinstance(error, httpx.ConnectError)):
                    raise RankboardError(f"No answer from {self.url}: {error or type(error).__name__}") from None
            else:
                pause = max(pause, int(wait) if (wait := response.headers.get("Retry-After", "")).isdecimal() else 0)
                is_final = not (safe and tries_left and response.status_code in _WORTH_RETRYING)
                if is_final or (response.status_code == 429 and pause > _LONGEST_PAUSE_SECONDS):
                    return _answer(response)
            time.sleep(min(pause, _LONGEST_PAUSE_SECONDS))
        raise RankboardError("The number of retries cannot be negative.")

    def _rows(self, path: str, query: Mapping[str, Any]) -> Iterator[Any]:
        offset = 0
        while rows := self.request("GET", path, params={**query, "limit": _PAGE, "offset": offset})["rows"]:
            yield from rows
            offset += len(rows)
            if len(rows) < _PAGE:
                return

    def _wait(self, path: str, timeout: float) -> Any:
        deadline, pause = time.monotonic() + timeout, 0.05
        while (found := self.request("GET", path))["status"] not in ("done", "failed"):
            if time.monotonic() > deadline:
                raise RankboardError(f"{path[1:]} is still {found['status']} after {timeout:g} seconds.")
            time.sleep(pause := min(pause * 1.4, 2))
        if found["status"] == "failed":
            raise RankboardError(found["error"], code=found.get("error_code"))
        return found


def _answer(response: httpx.Response) -> Any:
    if response.status_code == 204:
        return None
    if response.is_success and "attachment" in response.headers.get("Content-Disposition", ""):
        return response.content
    if "json" not in response.headers.get("Content-Type", ""):
        raise RankboardError(
            f"{response.url} answered {response.status_code}, and not in JSON. Check the URL.", response.status_code
        )
    if not response.is_success:
        raise _error(response)
    return response.json()


def _error(response: httpx.Response) -> RankboardError:
    try:
        body = dict(response.json())
    except (TypeError, ValueError):  # A proxy's answer, not the site's.
        body = {}
    message = str(body.get("detail", f"{response.url} answered {response.status_code}."))
    if response.status_code == 401:
        message = "This needs a valid token. Make one on your profile page, and set RANKBOARD_TOKEN."
    return RankboardError(message, response.status_code, code=body.get("code"), field=body.get("field"))
