"""Boards across datasets and across tasks."""

from collections.abc import Mapping
from typing import Any

from django.http import HttpRequest
from ninja import Query, Router, Schema
from pydantic import Field

from leaderboard.api.boards import tables_out
from leaderboard.api.common import TASK, Paged, Paging
from leaderboard.api.schemas import TablesOut
from leaderboard.boards.benchmarks import BenchmarkBoard
from leaderboard.boards.filters import Filters
from leaderboard.boards.overall import Overall
from leaderboard.boards.ranking import Ranking
from leaderboard.boards.views.overall import UNSETTLED, task_thresholds_page
from leaderboard.catalog.receipts import ConflictError
from leaderboard.catalog.selectors import get_benchmark, get_task, visible_benchmarks
from metrics.analysis.statistics import known
from metrics.model.arrays import Floats

router = Router(tags=["overall boards"])

Scores = dict[str, float | None]


class OverallRow(Schema):
    rank: int | None = Field(description="Null for an incomplete system, like its mean and its Borda rank.")
    system: str
    system_id: int
    owner: str
    missing: list[str]
    mean: float | None
    borda_rank: int | None
    datasets: Scores
    scores: Scores = Field({}, description="On a task's board: the macro mean of each metric.")
    groups: Scores = {}
    tasks: Scores = {}


class OverallOut(Paged[OverallRow]):
    method: str = ""
    conventions: str = ""


class BenchmarkOut(Schema):
    slug: str
    name: str
    description: str
    tasks: list[str]


class Search(Paging):
    q: str = ""


class OverallView(Search):
    threshold: str | None = None
    sort: str | None = Field(None, description="A metric, best first. The default is the primary one.")
    group: str = ""


class OverallThresholdsView(Paging):
    metric: str | None = None
    group: str = ""


def _rows(request: HttpRequest, view: Paging, ranking: Ranking, **details: Mapping[str, Floats]) -> dict[str, Any]:
    def row(at: int) -> dict[str, Any]:
        entry = ranking.systems[at]
        return {
            "rank": ranking.ranks[at],
            **{name: getattr(entry, name) for name in ("system", "system_id", "owner")},
            "missing": ranking.lacking[at],
            "mean": known(ranking.means[at]),
            "borda_rank": ranking.borda_ranks[at],
            **{field: {name: known(values[at]) for name, values in each.items()} for field, each in details.items()},
        }

    filters = Filters.of(request.GET)
    return view.of([at for at in ranking.order if filters.passes(ranking.systems[at])], row)


@router.get(f"{TASK}/leaderboard", response=OverallOut)
def read_overall(request: HttpRequest, task: str, view: Query[OverallView]) -> dict[str, Any]:
    overall = Overall.of(request.user, get_task(request.user, task)).narrowed(view.group, view.threshold)
    if not overall.counted:
        return view.of([])
    if not overall.is_settled:
        raise ConflictError(UNSETTLED)
    metric = overall.scope.metric(view.sort, overall.metrics)
    return _rows(
        request,
        view,
        overall.ranking(metric),
        scores={each.name: overall.matrix(each).mean(axis=0) for each in overall.metrics},
        datasets={part.dataset.slug: part.scores(overall.systems, metric) for part in overall.parts},
        groups={name: overall.matrix(metric, parts).mean(axis=0) for name, parts in overall.groups.items()},
    ) | {"method": overall.method(metric), "conventions": overall.subject.conventions}


@router.get(f"{TASK}/thresholds", response=TablesOut)
def read_overall_thresholds(request: HttpRequest, task: str, view: Query[OverallThresholdsView]) -> dict[str, Any]:
    return tables_out(task_thresholds_page(request, task), view)


@router.get("/benchmarks", response=Paged[BenchmarkOut])
def list_benchmarks(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    benchmarks = visible_benchmarks(request.user).prefetch_related("tasks")
    return paging.of(benchmarks, lambda row: vars(row) | {"tasks": [task.slug for task in row.tasks.all()]})


@router.get("/benchmarks/{slug:benchmark}/leaderboard", response=OverallOut)
def read_benchmark(request: HttpRequest, benchmark: str, view: Query[Search]) -> dict[str, Any]:
    board = BenchmarkBoard.of(request.user, get_benchmark(request.user, benchmark))
    if not board.systems:
        return view.of([])
    if not board.is_settled:
        raise ConflictError(UNSETTLED)
    return _rows(
        request,
        view,
        board.ranking,
        tasks={task.task.slug: means for task, means in zip(board.tasks, board.ranking.scores, strict=True)},
        datasets={str(part.dataset): board.scores(part) for part in board.parts},
    ) | {"method": board.method, "conventions": board.subject.conventions}
