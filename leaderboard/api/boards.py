"""The boards. Apart from the leaderboard, each answer is the tables of the page of the same name."""

import inspect
from collections.abc import Callable
from typing import Any, Literal

from django.http import HttpRequest, HttpResponseBase
from ninja import Query, Router, Schema
from pydantic import Field

from leaderboard.api.common import DATASET, RUN, Paged, Paging
from leaderboard.api.schemas import BoardOut, QueryRow, TablesOut
from leaderboard.boards.entries import scored_entries
from leaderboard.boards.exports import plain_rows
from leaderboard.boards.filters import Filters
from leaderboard.boards.per_query import query_scores
from leaderboard.boards.queries import query_ids
from leaderboard.boards.scope import Scope
from leaderboard.boards.standings import Standings
from leaderboard.boards.views import board, compare, history, queries, thresholds, versions
from leaderboard.boards.views.pages import Page, named_entries
from leaderboard.catalog.models import Dataset
from leaderboard.catalog.receipts import ConflictError
from leaderboard.catalog.selectors import get_dataset, get_key
from leaderboard.runs.selectors import get_run
from metrics.analysis.statistics import known

router = Router(tags=["boards"])


class View(Schema):
    threshold: str | None = Field(None, description="A number above 0. The default is the task's.")
    version: str | None = Field(None, description="An earlier version, such as 1 or 1.2.")

    def scope(self, request: HttpRequest, dataset: Dataset) -> Scope:
        if dataset.shown_key is None:
            raise ConflictError("This dataset has not been read yet, so it has no scores.")
        return Scope.of(dataset, self.threshold, get_key(dataset, self.version) if self.version else None, request.user)


class PagedView(View, Paging):
    pass


class BoardView(PagedView):
    sort: str | None = Field(None, description="A metric, best first. The default is the primary one.")
    rows: Literal["systems", "all", "archived"] = "systems"
    where: list[str] = Field([], description="Conditions on parameters, such as latency_ms<50.")
    tag: list[str] = []
    owner: str = ""
    since: str = ""
    until: str = ""
    q: str = ""


class MetricView(PagedView):
    metric: str | None = None


class ThresholdsView(MetricView):
    depth: str | None = None
    a: str | None = None
    b: str | None = None


class CompareView(MetricView):
    runs: list[str] = Field(description="Run ids. The first two are A and B.")


class QueryView(MetricView):
    id: str
    runs: list[str] = []
    top: str | None = None


class HistoryView(MetricView):
    system: str | None = None


class GroupsView(BoardView):
    group: str | None = Field(None, description="A parameter, or (system).")
    x: str | None = Field(None, description="A numeric parameter, for the Pareto front.")
    better: Literal["lower", "higher"] = "lower"
    baseline: str | None = None
    col: list[str] = []
    metrics: list[str] = Field([], description="Only these, beside the one that it is ranked by.")


@router.get(f"{DATASET}/leaderboard", response=BoardOut)
def read_board(request: HttpRequest, task: str, dataset: str, view: Query[BoardView]) -> dict[str, Any]:
    """Filters hide rows, and change no rank."""
    current = get_dataset(request.user, task, dataset)
    if current.shown_key is None:
        rules = current.task.rules
        return {"count": 0, "rows": [], "sort": rules.primary.name, "threshold": rules.threshold, "conventions": ""}
    scope, filters = view.scope(request, current), Filters.of(request.GET)
    entries = scored_entries(scope, all_runs=view.rows != "systems", archived=view.rows == "archived")
    standings = Standings(scope, entries, scope.metric(view.sort))

    def row(ranked: Any) -> dict[str, Any]:
        rank, entry = ranked
        about = {
            name: getattr(entry, name) for name in ("system", "system_id", "run", "owner", "params", "tags", "time")
        }
        return about | {"rank": rank, "scores": scope.scores(entry.means)}

    about = {"sort": standings.metric.name, "threshold": scope.threshold, "conventions": scope.conventions}
    return (
        view.of([pair for pair in standings.ranked if filters.passes(pair[1])], row)
        | about
        | {"version": scope.key.name}
    )


def _tables(
    request: HttpRequest, task: str, dataset: str, view: PagedView, page_view: Callable[..., Any]
) -> dict[str, Any]:
    scope = view.scope(request, get_dataset(request.user, task, dataset))
    return tables_out(inspect.unwrap(page_view)(request, scope), view)


def tables_out(page: Page, view: Paging) -> dict[str, Any]:
    tables = {name: view.of(plain_rows(table)) | {"notes": table.notes} for name, table in page.tables.items()}
    findings = page.context.get("findings") or list(filter(None, [page.context.get("obstacle")]))
    return {"findings": findings, "tables": tables, "conventions": page.subject.conventions if page.subject else ""}


@router.get(f"{DATASET}/standings", response=TablesOut)
def read_standings(request: HttpRequest, task: str, dataset: str, view: Query[GroupsView]) -> dict[str, Any]:
    """The board as its page has it: intervals, significance, a baseline, groups and the Pareto front."""
    return _tables(request, task, dataset, view, board.board)


@router.get(f"{DATASET}/thresholds", response=TablesOut)
def read_thresholds(request: HttpRequest, task: str, dataset: str, view: Query[ThresholdsView]) -> dict[str, Any]:
    return _tables(request, task, dataset, view, thresholds.thresholds)


@router.get(f"{DATASET}/compare", response=TablesOut)
def read_comparison(request: HttpRequest, task: str, dataset: str, view: Query[CompareView]) -> dict[str, Any]:
    return _tables(request, task, dataset, view, compare.compare)


@router.get(f"{DATASET}/queries", response=TablesOut)
def read_queries(request: HttpRequest, task: str, dataset: str, view: Query[MetricView]) -> dict[str, Any]:
    return _tables(request, task, dataset, view, queries.queries)


@router.get(f"{DATASET}/query", response=TablesOut)
def read_query(request: HttpRequest, task: str, dataset: str, view: Query[QueryView]) -> dict[str, Any]:
    return _tables(request, task, dataset, view, queries.query)


@router.get(f"{DATASET}/history", response=TablesOut)
def read_history(request: HttpRequest, task: str, dataset: str, view: Query[HistoryView]) -> dict[str, Any]:
    return _tables(request, task, dataset, view, history.history)


@router.get(f"{DATASET}/changes", response=TablesOut)
def read_changes(request: HttpRequest, task: str, dataset: str, view: Query[MetricView]) -> dict[str, Any]:
    return _tables(request, task, dataset, view, versions.changes)


@router.get(f"{DATASET}/judge-next")
def download_unjudged(
    request: HttpRequest, task: str, dataset: str, view: Query[View], k: int = 10
) -> HttpResponseBase:
    """As CSV."""
    return inspect.unwrap(versions.judge_next)(request, view.scope(request, get_dataset(request.user, task, dataset)))


@router.get(f"{RUN}/queries", response=Paged[QueryRow])
def read_run_queries(request: HttpRequest, run_id: int, view: Query[PagedView]) -> dict[str, Any]:
    """A score is null where the conventions leave the query out of the mean."""
    scope = view.scope(request, get_run(request.user, run_id).dataset)
    scope.require_judgments()
    entries = named_entries(scope, [run_id], 1)
    values = {metric.name: query_scores(scope, entries, metric)[0] for metric in scope.rules.metrics}

    def row(numbered: Any) -> dict[str, Any]:
        return {"query": numbered[1], "scores": {name: known(scores[numbered[0]]) for name, scores in values.items()}}

    return view.of(list(enumerate(query_ids(scope))), row)
