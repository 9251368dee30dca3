"""What keeps a large board fast. The times themselves are in benchmarks/."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from leaderboard.catalog.services import save_task
from leaderboard.jobs.attempts import claim_next
from leaderboard.runs.models import Run, Scoring, StoredRanks
from tests.support.samples import RUNS
from tests.support.site import BOARD, column, page, rows, upload_run, work


def add_systems(dataset, owner, count):
    for number in range(count):
        upload_run(owner, dataset, f"system {number}", list(RUNS.values())[number % 3])
    work()


@pytest.mark.parametrize("path", ["", "?rows=all&col=k1&sort=map", "thresholds/", "history/", "queries/"])
def test_the_number_of_queries_does_not_grow_with_the_board(client, dataset, runs, alice, path):
    def count():
        with CaptureQueriesContext(connection) as queries:
            page(client, BOARD + path)
        return len(queries)

    small = count()
    add_systems(dataset, alice, 60)
    assert count() <= small


def test_a_board_that_was_just_shown_is_never_stale(client, runs):
    assert column(page(client, BOARD), "System") == ["sharp", "broad", "poor"]
    Run.objects.filter(id=runs["sharp"].id).update(archived=True)
    Run.objects.filter(id=runs["poor"].id).update(tags=["new"])
    soup = page(client, BOARD)
    assert (column(soup, "Tags"), "1 of the other 1" in soup.text) == (["", "new"], True)


@pytest.fixture
def rescoring(task, dataset, runs, alice):
    add_systems(dataset, alice, 10)
    task.binary_relevance_threshold = 2.0
    save_task(task, {})
    claim_next().run()


def test_runs_are_scored_again_together_and_as_they_would_be_alone(client, request, runs):
    expected = {row[1]: row[2:9] for row in rows(page(client, BOARD, threshold=2))}
    request.getfixturevalue("rescoring")
    claim_next().run()
    assert Scoring.objects.filter(status="queued").count() == 13 - 4
    work()
    found = {row[1]: row[2:9] for row in rows(page(client, BOARD))}
    assert (len(found), found["system 0"][1:], found["sharp"][1:]) == (13, expected["broad"][1:], expected["sharp"][1:])


def test_one_broken_run_does_not_fail_those_that_it_was_taken_with(client, rescoring, runs):
    StoredRanks.objects.filter(run=runs["poor"]).update(arrays="ranks/gone")
    for _ in range(3):
        Scoring.objects.update(due_at=timezone.now())
        work()
    assert [scoring.run for scoring in Scoring.objects.exclude(status="done")] == [runs["poor"]]
    assert len(rows(page(client, BOARD))) == 12
