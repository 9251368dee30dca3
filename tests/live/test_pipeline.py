import os
import signal

import httpx
import psutil
import pytest

from tests.support.live import QUICK_TO_START, LiveSite
from tests.support.programs import has_ended, wait_for
from tests.support.samples import QRELS, RUNS

CHANGE_TASK = """
from leaderboard.catalog.models import Task
from leaderboard.accounts.models import SYSTEM
from leaderboard.catalog.services.tasks import edit_task
edit_task(SYSTEM, Task.objects.get(), {"metrics": ["p@1"], "binary_relevance_threshold": 2})
"""


def test_uploads_are_scored_and_rescored_by_a_real_worker(tmp_path, backends):
    # With so long a lease the sweep never comes round, so it is the broker that wakes the worker.
    with LiveSite(tmp_path, RANKBOARD_JOB_LEASE_SECONDS="6000", **QUICK_TO_START, **backends) as site:
        wait_for(lambda: "The worker is ready" in site.log)
        dataset = site.add_dataset("skills", QRELS, metrics=["map"])
        runs = [site.add_run(dataset, name, text) for name, text in (RUNS | {"bad": "q1 Q0 a 1 nan s\n"}).items()]
        assert [site.ended(run)["scores"].get("map") for run in runs] == [1, 0.5, 1 / 12, None]
        assert "bad.txt, line 1" in site.ended(runs[-1])["error"]

        site.python(CHANGE_TASK)
        board = wait_for(lambda: (found := site.api.get(f"{dataset}/leaderboard").json())["sort"] == "p@1" and found)
        assert [(row["rank"], row["system"]) for row in board["rows"]] == [(1, "sharp"), (2, "broad"), (2, "poor")]
        assert "Traceback" not in site.log
        assert (tmp_path / "data" / "rankboard.sqlite3").exists() == ("DATABASE_URL" not in site.environment)


@pytest.mark.slow
def test_serve_scores_the_demo_restarts_a_dead_worker_and_stops_on_ctrl_c(tmp_path):
    with LiveSite(tmp_path, "--demo") as site:
        assert f"{site.url}/accounts/setup/" in site.log
        assert site.command("adduser", "root", "--admin").startswith("Added the admin root")
        board = "/tasks/job-to-skill-demo/datasets/english/leaderboard"
        wait_for(lambda: site.api.get(board).json()["count"] == 7)
        assert httpx.get(f"{site.url}/static/rankboard/site.css", trust_env=False).status_code == 200

        site.worker().kill()
        assert site.ended(site.add_run(site.add_dataset("skills", QRELS), "broad", RUNS["broad"]))["status"] == "done"

        children = psutil.Process(site.server.pid).children(recursive=True)
        os.killpg(site.server.pid, signal.SIGINT)
        assert site.server.wait(30) == 0
        wait_for(lambda: all(map(has_ended, children)), 30)
        assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "log.txt"]
