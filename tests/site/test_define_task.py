import pytest

from leaderboard.catalog import keys
from leaderboard.catalog.models import Dataset, ScoreKey, Task
from leaderboard.jobs.sweep import sweep
from leaderboard.runs import scoring
from tests.support.samples import RUNS
from tests.support.site import BOARD, TASK_FORM, column, page, upload_run, words, work

NEW, EDIT = "/tasks/-/new/", "/tasks/skills/-/edit/"


def test_an_admin_defines_a_task(admin, bob, sign_in):
    client = sign_in(admin)
    assert page(client, NEW).select_one("#id_metrics")["value"] == TASK_FORM["metrics"]
    settings = {"grade_labels": "2 = secondary\n3: essential", "binary_relevance_threshold": "2", "organisers": "bob"}
    response = client.post(NEW, TASK_FORM | settings | {"metrics": "ndcg_cut_10 AP", "primary_metric": "map"})
    assert response.url == "/tasks/skills/"
    task = Task.objects.get()
    assert (task.metrics, task.grade_labels) == (["map", "ndcg@10"], {"2": "secondary", "3": "essential"})
    assert "relevant from grade 2 (secondary)" in words(page(client, response.url))
    assert page(sign_in(bob), EDIT).select_one("#id_grade_labels").text.strip() == "3 = essential\n2 = secondary"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"binary_relevance_threshold": "0"}, "above 0"),
        ({"metrics": "map, f1"}, "Unknown metric"),
        ({"grade_labels": "essential"}, "a grade and its name"),
        ({"organisers": "nobody"}, "no user named nobody"),
        ({"slug": "-"}, "Start with a letter"),
        ({"slug": "skills"}, "already exists"),
    ],
)
def test_a_bad_form_says_why(admin, task, sign_in, change, message):
    assert message in sign_in(admin).post(NEW, TASK_FORM | {"name": "Other"} | change).text
    assert Task.objects.count() == 1


@pytest.mark.parametrize("url", [EDIT, "/admin/catalog/task/{}/change/"])
def test_a_change_rescores_from_stored_ranks_and_switches_all_at_once(admin, task, runs, sign_in, monkeypatch, url):
    monkeypatch.delattr(scoring, "read_run")
    client = sign_in(admin)
    change = {"metrics": "map, p@1", "binary_relevance_threshold": "3", "preset": "workrb"}
    assert client.post(url.format(task.id), TASK_FORM | change).status_code == 302
    work(limit=3)
    midway = page(client, BOARD, sort="map")
    assert column(midway, "MAP") == ["1.0000", "0.5000", "0.0833"]
    assert "2 of 3" in words(midway)
    work()
    after = page(client, BOARD)
    assert (column(after, "MAP"), column(after, "P@1")) == (
        ["1.0000", "0.3333", "0.2500"],
        ["1.0000", "0.0000", "0.0000"],
    )


def test_an_upload_during_rescoring_goes_first_and_is_on_both_boards(admin, alice, dataset, runs, sign_in):
    client = sign_in(admin)
    client.post(EDIT, TASK_FORM | {"metrics": "p@1"})
    work(limit=1)
    upload_run(alice, dataset, "late", RUNS["sharp"])
    work(limit=1)
    assert len(column(page(client, BOARD), "MAP")) == 4
    work()
    assert len(column(page(client, BOARD), "P@1")) == 4


def test_changes_that_do_not_touch_scores_rescore_nothing(admin, runs, sign_in):
    client = sign_in(admin)
    for change in ({"name": "Renamed"}, {"preset": "trec_eval"}, {"preset": "default"}):
        assert client.post(EDIT, TASK_FORM | change).status_code == 302
    assert Dataset.objects.get().target_key == ScoreKey.objects.get()


def test_a_new_engine_version_rescores_by_itself(runs, monkeypatch):
    monkeypatch.setattr(keys, "ENGINE_VERSION", 2)
    sweep()
    work()
    key = Dataset.objects.get().shown_key
    assert (key.engine_version, key.scorings.filter(status="done").count()) == (2, 3)
