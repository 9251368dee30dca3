from leaderboard.catalog.models import Task
from leaderboard.demo.load import load_demo
from leaderboard.runs.models import Run
from tests.support.site import column, page, stored_files, words, work

BOARD = "/tasks/job-to-skill-demo/english/"


def test_the_demo_is_scored_like_any_upload_and_loads_only_once(client, settings):
    load_demo()
    work()
    files = stored_files(settings)
    load_demo()
    assert (Run.objects.count(), stored_files(settings)) == (7, files)
    winners = [column(page(client, BOARD, sort="map", threshold=grade), "System")[0] for grade in (1, 3)]
    assert winners == ["n-grams + similar jobs", "character n-grams"]
    assert "model-labelled" in words(page(client, BOARD))


def test_a_deleted_demo_stays_deleted():
    load_demo()
    Task.objects.all().delete()
    load_demo()
    assert not Task.objects.exists()
