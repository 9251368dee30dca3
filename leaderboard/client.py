"""The Python client. It needs no Django.

from leaderboard.client import Client
Client().submit("task/dataset", run, system="bm25", params={"k1": 0.9}).wait().scores
"""

import os
import re
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import httpx

from leaderboard.payloads import Progress, as_upload, git_state, to_json

if TYPE_CHECKING:
    import polars as pl

__all__ = ["Client", "RankboardError", "Run"]

_PAGE = 10_000
_WORTH_RETRYING = (429, 502, 503, 504)
_LONGEST_PAUSE_SECONDS = 30


class RankboardError(Exception):
    """A refusal, a failed upload, or a server that does not answer. `status` is the HTTP status, if there was one."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Run:
    """A run as it was when last fetched."""

    id: int
    dataset: str
    system: str
    status: str
    scores: dict[str, float]
    params: dict[str, Any]
    notes: list[str]
    same_file_as: list[int]
    unpacked_runs: list[int]  # Where an archive was sent: the runs that its other files became.
    url: str
    _client: "Client" = field(repr=False, compare=False)
    sealed: bool = False  # In a blind phase: done means valid, and there are no scores yet.

    def wait(self, timeout: float = 3600) -> "Run":
        """The run once it is scored. Raises `RankboardError` if it fails, or is not done in time."""
        return self._client._run(self._client._wait(f"/runs/{self.id}", timeout))


class Client:
    """`url` and `token` default to `RANKBOARD_URL` and `RANKBOARD_TOKEN`. A dataset is named "task/dataset"."""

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

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *error: object) -> None:
        self._http.close()

    def create_task(self, slug: str, name: str | None = None, **settings: Any) -> dict[str, Any]:
        """`settings` are those of `POST /tasks`, such as `metrics` and `binary_relevance_threshold`."""
        return self.request("POST", "/tasks", json={"slug": slug, "name": name or slug, **settings})

    def upload_dataset(
        self,
        dataset: str,
        judgments: Any,
        *,
        queries: Any = None,
        documents: Any = None,
        columns: Mapping[str, str | int] | None = None,
        timeout: float = 3600,
    ) -> dict[str, Any]:
        """Waits until it has been read. `judgments` may be anything that a run may be, or a `RankingDataset`."""
        path = _dataset_path(dataset)
        parent, _, slug = path.rpartition("/")
        files = {"judgments": judgments, "queries": queries, "documents": documents}
        self._upload(parent, {"slug": slug, "columns": to_json(columns or {})}, files)
        return self._wait(path, timeout)

    def dataset(self, dataset: str) -> dict[str, Any]:
        return self.request("GET", _dataset_path(dataset))

    def submit(
        self,
        dataset: str,
        run: Any,
        *,
        system: str | None = None,
        params: Mapping[str, Any] | None = None,
        tags: Iterable[str] = (),
        description: str = "",
        links: Iterable[str] = (),
        columns: Mapping[str, str | int] | None = None,
        git: bool = True,
        progress: Progress | None = None,
    ) -> Run:
        """`run` is a path, a nested dict, a pandas, Polars or PyTerrier frame, or a matrix.

        With `git`, the working directory's commit is recorded. `progress` is called with the bytes sent and in all.
        """
        if not system and not isinstance(run, str | os.PathLike):
            raise RankboardError("A run that is not a file needs a system name.")
        fields = {"system": system or "", "params": to_json(params or {}), "columns": to_json(columns or {})}
        fields |= {"tags": _joined(tags), "links": _joined(links), "description": description} | (
            git_state() if git else {}
        )
        return self._run(self._upload(f"{_dataset_path(dataset)}/runs", fields, {"file": run}, progress))

    def submit_archive(
        self,
        task: str,
        archive: str | os.PathLike[str],
        *,
        system: str | None = None,
        phase: int | None = None,
        timeout: float = 3600,
    ) -> tuple[list[Run], list[str]]:
        """One archive with a file for each of a task's datasets. Returns its runs, and notes on what did not match."""
        if not re.fullmatch(r"[\w-]+", task, re.ASCII):
            raise RankboardError(f'Name a task by its short name, not "{task}".')
        fields = {"system": system or ""} | ({"phase": str(phase)} if phase else {})
        sent = self._upload(f"/tasks/{task}/submissions", fields, {"file": archive})
        found = self._wait(f"/submissions/{sent['id']}", timeout)
        return list(map(self.run, found["runs"].values())), found["notes"]

    def run(self, run_id: int, *, threshold: float | None = None) -> Run:
        return self._run(self.request("GET", f"/runs/{int(run_id)}", params={"threshold": threshold}))

    def board(
        self,
        dataset: str,
        *,
        threshold: float | None = None,
        sort: str | None = None,
        all_runs: bool = False,
        where: Iterable[str] = (),
        tags: Iterable[str] = (),
    ) -> "pl.DataFrame":
        """Every row, with a column for each metric and each parameter (`params.k1`)."""
        query = {"threshold": threshold, "sort": sort, "rows": "all" if all_runs else "systems"}
        rows = self._rows(
            f"{_dataset_path(dataset)}/leaderboard", query | {"where": _listed(where), "tag": _listed(tags)}
        )
        frame = _frame(
            {name: row[name] for name in ("rank", "system", "run")}
            | row["scores"]
            | {name: row[name] for name in ("owner", "time")}
            | {f"params.{name}": value for name, value in row["params"].items()}
            for row in rows
        )
        return frame if frame.height else _frame([{"rank": 0, "system": "", "run": 0}]).clear()

    def per_query(self, run_id: int, *, threshold: float | None = None, version: str | None = None) -> "pl.DataFrame":
        rows = self._rows(f"/runs/{int(run_id)}/queries", {"threshold": threshold, "version": version})
        return _frame({"query": row["query"], **row["scores"]} for row in rows)

    def request(self, method: str, path: str, *, params: Mapping[str, Any] | None = None, json: Any = None) -> Any:
        """Any call under /api/v1: its JSON, or a download's bytes. A change that may have arrived is not retried."""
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
            raise RankboardError(found["error"])
        return found

    def _run(self, found: Mapping[str, Any]) -> Run:
        names = ("id", "system", "status", "scores", "params", "notes", "same_file_as", "unpacked_runs")
        return Run(
            **{name: found[name] for name in names},
            dataset=f"{found['task']}/{found['dataset']}",
            url=f"{self.url}/runs/{found['id']}/",
            _client=self,
            sealed=found.get("sealed", False),
        )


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
        raise RankboardError(str(response.json().get("detail")), response.status_code)
    return response.json()


def _dataset_path(dataset: str) -> str:
    if not (match := re.fullmatch(r"([\w-]+)/([\w-]+)", dataset.strip("/"), re.ASCII)):
        raise RankboardError(f'Name a dataset as task/dataset, not "{dataset}".')
    return f"/tasks/{match[1]}/datasets/{match[2]}"


def _listed(items: Iterable[str]) -> list[str]:
    return [items] if isinstance(items, str) else list(map(str, items))


def _joined(items: Iterable[str]) -> str:
    return "\n".join(_listed(items))


def _frame(rows: Iterable[Mapping[str, Any]]) -> "pl.DataFrame":
    import polars as pl

    return pl.DataFrame(list(rows), infer_schema_length=None, strict=False)
