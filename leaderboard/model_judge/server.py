"""One request for one grade, with its retries."""

import contextlib
import json
import re
import threading
import time
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

import httpx

from rankboard._escaping import terminal_text

TIMEOUT_SECONDS = 120
FIRST_PAUSE_SECONDS = 0.5
_TRIES, _TRIES_WHEN_LIMITED = 4, 12
_LONGEST_PAUSE_SECONDS, _LONGEST_RETRY_AFTER_SECONDS = 60, 3600
_MOST_BYTES = 1 << 20
_ABOUT_THE_PAIR = (400, 413, 422)  # Such as a text that is too long for the model.
_PASSING = (408, 409, 429)
# Reasoning models refuse both of these, and are then asked without.
_OPTIONS = {"temperature": 0, "max_tokens": 16}


class ServerError(Exception):
    """No other pair would fare better."""


class StoppedError(Exception):
    pass


@dataclass(frozen=True)
class Server:
    url: str  # The base, such as http://127.0.0.1:8080/v1.
    model: str
    key: str = field(default="", repr=False)

    @property
    def name(self) -> str:
        """Its host, without any password in the address."""
        return re.sub(r"^.*@", "", re.split(r"[/?#]", self.url.partition("://")[2])[0])


class Reply(NamedTuple):
    text: str
    fault: str = ""  # Why there is no text.


class Session:
    """Several threads can share it. When one is told to wait, they all do."""

    def __init__(self, server: Server) -> None:
        if not re.match(r"https?://[^\s/]", server.url) or not (server.key.isascii() and server.key.isprintable()):
            raise ServerError(
                "The model's address must start with http:// or https://, and its key must be plain text."
            )
        self.server, self.stopped, self._resume_at, self._options = server, threading.Event(), 0.0, dict(_OPTIONS)
        headers = {"Authorization": f"Bearer {server.key}"} if server.key else {}
        try:
            self._http = httpx.Client(base_url=server.url, headers=headers, timeout=TIMEOUT_SECONDS)
        except (httpx.InvalidURL, ValueError, ImportError, OSError) as error:
            raise ServerError(
                f"The model's address or the proxy settings cannot be used ({type(error).__name__})."
            ) from None

    def close(self) -> None:
        self.stopped.set()
        self._http.close()

    def ask(self, messages: list[dict[str, str]]) -> Reply:
        tries = 0
        while True:
            self._wait_until(0)
            options, tries = dict(self._options), tries + 1
            pause = min(FIRST_PAUSE_SECONDS * 2 ** (tries - 1), _LONGEST_PAUSE_SECONDS)
            try:
                response, body = self._post({"model": self.server.model, "messages": messages, **options})
            except httpx.RequestError as error:
                fault = f"No answer from {self.server.name} ({type(error).__name__})."
                if tries < _TRIES:
                    self._wait_until(time.monotonic() + pause)
                    continue
                if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
                    raise ServerError(fault) from None
                return Reply("", fault)
            if (status := response.status_code) == 200:
                return self._reply(body)
            refusal = _error_in(body)
            fault = self._described(status, str(refusal.get("message") or ""))
            if status in _ABOUT_THE_PAIR:
                if not (refused := [name for name in options if name == refusal.get("param")]):
                    return Reply("", fault)
                self._options.pop(refused[0], None)
            elif (status not in _PASSING and status < 500) or refusal.get("code") == "insufficient_quota":
                raise ServerError(fault)
            elif status != 429 and tries >= _TRIES:
                return Reply("", fault)
            elif tries >= _TRIES_WHEN_LIMITED or (asked := _retry_after(response)) > _LONGEST_RETRY_AFTER_SECONDS:
                raise ServerError(fault)
            elif status == 429 or asked:
                self._resume_at = max(self._resume_at, time.monotonic() + (asked or pause))
            else:
                self._wait_until(time.monotonic() + pause)

    def _wait_until(self, moment: float) -> None:
        while not self.stopped.is_set():
            if (left := max(moment, self._resume_at) - time.monotonic()) <= 0:
                return
            self.stopped.wait(left)
        raise StoppedError

    def _post(self, request: dict[str, Any]) -> tuple[httpx.Response, Any]:
        """The body is None unless it is JSON of a reasonable size."""
        content = b""
        with self._http.stream("POST", "chat/completions", json=request) as response:
            for block in response.iter_bytes():
                if len(content := content + block) > _MOST_BYTES:
                    return response, None
        try:
            return response, json.loads(content)
        except (ValueError, RecursionError):
            return response, None

    def _reply(self, body: Any) -> Reply:
        try:
            text = body["choices"][0]["message"]["content"]
        except (TypeError, LookupError):
            return Reply("", f"The answer of {self.server.name} is no chat completion. Check the address.")
        return Reply(text if isinstance(text, str) else "")

    def _described(self, status: int, message: str) -> str:
        message = message.replace(self.server.key, "[key]") if self.server.key else message
        hints = {401: " Check the key.", 403: " Check the key.", 404: " Check the address and the model's name."}
        said = f": {terminal_text(message[:300]).rstrip('.')}" if message else ""
        return f"{self.server.name} answered {status}{said}.{hints.get(status, '')}"


def _error_in(body: Any) -> dict[str, Any]:
    error = body.get("error", body) if isinstance(body, dict) else None
    return error if isinstance(error, dict) else {"message": error}


def _retry_after(response: httpx.Response) -> float:
    """In seconds, or 0. The header has seconds or a date."""
    text = response.headers.get("Retry-After", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text):
        return float(text)
    with contextlib.suppress(ValueError):
        return max(parsedate_to_datetime(text).timestamp() - time.time(), 0)
    return 0
