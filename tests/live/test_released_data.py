import shutil
from pathlib import Path

import pytest

from tests.support.faults import assert_files_match_rows
from tests.support.live import QUICK_TO_START, LiveSite
from tests.support.programs import wait_for
from tests.support.samples import RUNS
from tests.support.soak import IS_SOAK

pytestmark = [pytest.mark.slow, pytest.mark.soak]

SNAPSHOTS = sorted(path.parent for path in (Path(__file__).parents[1] / "released").glob("*/data"))
BEFORE_THE_FIRST_RELEASE = ("0.1.0", "0.2.0", "0.3.0")
RELEASES = [path for path in SNAPSHOTS if IS_SOAK or path.name not in BEFORE_THE_FIRST_RELEASE]
DATASET = "/tasks/skills/datasets/en"
DETAILS = {"params": {"bm25": {"k1": 0.9}}, "tags": ["sweep"], "commit": "abc123"}
RESCORE = """
from leaderboard.catalog.models import Task
from leaderboard.accounts.models import SYSTEM
from leaderboard.catalog.services.tasks import edit_task
for task in Task.objects.all():
    edit_task(SYSTEM, task, {"metrics": ["mrr"]})
"""


@pytest.mark.parametrize("stored", ["data folder", "backup"])
@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_what_a_release_stored_opens_whole(tmp_path, release, stored):
    site = LiveSite(tmp_path, **QUICK_TO_START)
    if stored == "backup":
        site.command("restore", str(release / "backup.tar.gz"))
    else:
        shutil.copytree(release / "data", tmp_path / "data")

    def scores(dataset, metric, **query):
        return {
            row["system"]: row["scores"].get(metric)
            for row in site.http.get(f"/api/v1{dataset}/leaderboard", params=query).json()["rows"]
        }

    try:
        site.start()
        assert scores(DATASET, "map", version=1) == {"broad": 1, "sharp": 0.5, "poor": 1 / 12}
        assert scores(DATASET, "map")["broad"] == 0.875
        for page in ("thresholds/", "compare/?runs=1,2", "changes/", "about/", "versions/", "v1/queries/"):
            assert site.http.get(f"/tasks/skills/en/{page}").status_code == 200
        opened = site.http.get("/tasks/skills/en/query/?id=q1").text
        assert [text for text in ("data engineer", "SQL", "3 (essential)") if text not in opened] == []
        assert scores(DATASET, "map", judge="official") == scores(DATASET, "map")
        assert site.http.get("/tasks/skills/en/v1/").status_code == 200
        if release.name >= "0.4.0":
            views = ({}, {"segment": "band=head"}, {"segment": "band=tail"}, {"judge": "lenient"})
            found = [scores("/tasks/wide/datasets/en", "mrr", **view)["one"] for view in views]
            assert found == pytest.approx([2 / 3, 1, 0.5, 1])
        if release.name >= "0.5.0":
            papers = site.http.get("/api/v1/benchmarks/papers/leaderboard").json()["rows"]
            assert [(row["system"], row["mean"], row["reported"]) for row in papers] == [
                ("large", 0.5, True),
                ("small", 0.25, True),
            ]
            assert scores("/tasks/search/datasets/en", "mrr") == {"collected": 0.5}
            assert "About boats" in site.http.get("/tasks/search/en/query/?id=q1").text
            assert site.query("SELECT count(*) FROM webhooks_delivery") == [(1,)]
        assert site.http.get("/runs/1/file/").text == RUNS["broad"]
        assert site.http.get("/api/v1/runs/1").json().items() >= DETAILS.items()
        assert site.http.get("/api/v1/runs/4").json()["status"] == "failed"
        site.python(RESCORE)
        wait_for(lambda: scores(DATASET, "mrr").get("broad") == 1)
        wait_for(lambda: scores("/tasks/matrices/datasets/en", "mrr") == {"matrix": 1 / 3})
        if release.name != "0.1.0":
            [row] = site.http.get("/api/v1/tasks/cup/results/1").json()["tables"]["board-en"]["rows"]
            has_team = release.name not in ("0.2.0", "0.3.0")
            assert (row["owner"], row["map"]) == ("Owls" if has_team else "bob", 0.5)
            if has_team:
                assert "Checked again." in site.http.get("/tasks/cup/-/results/1/").text
                assert site.http.get("/api/v1/benchmarks/all/leaderboard").json()["count"] == 4
            assert site.http.get("/tasks/cup/en/judgments/").status_code == 403
            [phase] = site.http.get("/api/v1/tasks/cup/phases").json()["rows"]
            assert (phase["datasets"], phase["daily_quota"]) == (["en"], 10 if release.name >= "0.5.0" else None)
            assert "Final board of Test" in site.http.get("/").text
        assert_files_match_rows(site)
    finally:
        site.kill()


GRADES_GIVEN = """
    INSERT INTO assessing_assessment (query, doc, digest, grade, given_at, assessor_id, dataset_id)
    SELECT query, doc, digest, 2 + item.id % 2, '2099-01-01', 1, dataset_id
    FROM assessing_item item JOIN assessing_pool pool ON pool.id = pool_id
    WHERE known_grade IS NULL ORDER BY item.id LIMIT 4
"""
COUNT_GRADES = """
from leaderboard.assessing.reads.state import JudgingState
from leaderboard.catalog.models import Dataset
state = JudgingState(Dataset.objects.get(task__slug="wide"))
print(state.is_outdated, state.waiting.count(), state.stale.count(), state.queued.count() - state.open_items.count())
"""


def test_grades_that_waited_in_0_4_0_still_wait_unless_they_are_off_the_scale(tmp_path):
    shutil.copytree(RELEASES[-1].with_name("0.4.0") / "data", tmp_path / "data")
    site = LiveSite(tmp_path, **QUICK_TO_START)
    with site.database() as database, database:
        database.execute(GRADES_GIVEN)
    try:
        site.start()
        wait_for(lambda: site.python(COUNT_GRADES).split() == ["False", "2", "2", "2"])
    finally:
        site.kill()
