import pytest

from leaderboard.runs.models import Run
from tests.support.site import BOARD, column, page

API = "/api/v1/tasks/skills/datasets/en/leaderboard"


@pytest.mark.parametrize("lacking", [{}, {"ms": "n/a"}])
@pytest.mark.parametrize(("direction", "order"), [("", ["poor", "broad"]), ("desc", ["broad", "poor"])])
def test_the_ranks_stay_and_a_run_without_the_number_is_last(client, runs, lacking, direction, order):
    for name, params in {"sharp": lacking, "broad": {"ms": 10.5}, "poor": {"ms": 9.5}}.items():
        Run.objects.filter(id=runs[name].id).update(params=params)
    expected = [({"sharp": 1, "broad": 2, "poor": 3}[name], name) for name in [*order, "sharp"]]
    soup = page(client, BOARD, sort="params.ms", dir=direction)
    assert list(zip(map(int, column(soup, "Rank")), column(soup, "System"), strict=True)) == expected
    for name in ("ms", "params.ms"):
        answer = client.get(API, {"sort": name, "dir": direction}).json()
        assert ([(row["rank"], row["system"]) for row in answer["rows"]], answer["sort"]) == (expected, "params.ms")


@pytest.mark.parametrize(
    ("sort", "message"), [("model", "has a number for"), ("params.nope", "has a number for"), ("mapp", "metric")]
)
def test_what_is_neither_a_metric_nor_a_number_is_refused(client, runs, sort, message):
    Run.objects.update(params={"model": "e5"})
    answer = client.get(API, {"sort": sort}).json()
    assert (answer["field"], message in answer["detail"]) == ("sort", True)
