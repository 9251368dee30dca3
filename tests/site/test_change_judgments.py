import csv
import io
import json

from leaderboard.accounts.models import SYSTEM
from leaderboard.accounts.services import issue_token
from leaderboard.catalog.models import Judgments
from leaderboard.runs.services.changes import act_on_runs
from tests.support.samples import QRELS, RUNS, trec_run
from tests.support.site import (
    BOARD,
    TASK_FORM,
    column,
    file,
    follow,
    make_dataset,
    page,
    permanent_link,
    rows,
    upload_run,
    words,
    work,
)

CORRECTED = QRELS.replace("q1 0 b 1\n", "").replace("q1 0 c 1", "q1 0 c 0") + "q1 0 x 2\nq2 0 y 1\n"


def upload(client, content, mode="replace"):
    return client.post(f"{BOARD}versions/new/", {"judgments": file("new.txt", content), "mode": mode})


def maps(client, url=BOARD):
    soup = page(client, url, sort="map")
    return dict(zip(column(soup, "System"), column(soup, "MAP"), strict=True))


def test_the_board_switches_all_at_once_and_the_old_version_stays(runs, alice, sign_in):
    client = sign_in(alice)
    before = maps(client)
    permanent = permanent_link(page(client, BOARD))
    upload(client, CORRECTED)
    for _ in range(5):  # The judgments, the key and three runs.
        assert maps(client) == before
        assert "new judgments (version 2)" in words(page(client, f"{BOARD}thresholds/").select_one("#rescoring"))
        work(limit=1)
    assert maps(client) == {"sharp": "0.7188", "broad": "0.4583", "poor": "0.3542"}
    assert "Judgments version 2" in words(page(client, BOARD))

    assert maps(client, permanent) == maps(client, f"{BOARD}v1/") == before
    old = page(client, permanent)
    assert "Judgments version 1" in words(follow(client, old, "Thresholds"))
    assert column(follow(client, old, "broad"), "MAP", "means")[0] == "1.0000"
    assert client.get(f"{BOARD}v1.1/judgments/").getvalue().decode() == QRELS
    assert client.get(f"{BOARD}v3/").status_code == 404


def test_a_page_shows_what_changed(runs, alice, sign_in):
    client = sign_in(alice)
    upload(client, CORRECTED)
    work()
    soup = follow(client, follow(client, page(client, f"{BOARD}versions/"), "What changed"), "MAP")
    assert words(soup.select_one(".figures")).startswith("2 added 1 removed 1 regraded 0.33 tau-b")
    assert rows(soup, "moves")[0] == ["sharp", "0.5000", "2", "0.7188", "1", "+0.2188", "+1"]
    assert rows(soup, "changes")[:2] == [["q1", "b", "removed", "1", ""], ["q1", "c", "regraded", "1", "0"]]


def test_a_permanent_link_also_keeps_its_settings(runs, admin, sign_in):
    client = sign_in(admin)
    client.post("/tasks/skills/-/edit/", TASK_FORM | {"binary_relevance_threshold": "2"})
    work()
    assert [maps(client, f"{BOARD}v{name}/")["broad"] for name in ("1.1", "1.2", "1")] == ["1.0000", "0.3333", "0.3333"]


def test_judge_these_next_comes_back_as_additions(dataset, runs, alice, sign_in):
    client = sign_in(alice)
    upload_run(alice, dataset, "odd", trec_run(q1=["=z", "x", "a"]))
    work()
    listed = list(
        csv.DictReader(io.StringIO(client.get(f"{BOARD}judge-next.csv", {"k": 2}).getvalue().decode("utf-8-sig")))
    )
    assert [(row["query_id"], row["doc_id"], row["grade"], row["runs"]) for row in listed] == [
        ("q1", "x", "", "2"),
        ("q1", "'=z", "", "1"),
        ("q2", "x", "", "1"),
    ]
    listed[0]["grade"], listed[1]["grade"] = "0", "essential"
    filled = io.StringIO()
    csv.writer(filled).writerows([listed[0].keys(), *(row.values() for row in listed)])
    upload(client, filled.getvalue(), "merge")
    work()
    assert rows(page(client, f"{BOARD}changes/"), "changes") == [
        ["q1", "=z", "added", "", "3"],
        ["q1", "x", "added", "", "0"],
    ]
    assert len(client.get(f"{BOARD}judgments/").getvalue().splitlines()) == 10
    assert column(page(client, f"{BOARD}queries/", sort="query"), "Text", "queries") == ["data engineer", "pastry chef"]


def test_additions_to_a_ranking_dataset_keep_its_matrices_working(task, alice, sign_in):
    labels = {"query_texts": ["q"], "target_space": list("abc"), "target_indices": [[0]]}
    upload_run(alice, make_dataset(alice, task, json.dumps(labels), queries=None), "matrix", "[[1, 3, 2]]")
    client = sign_in(alice)
    upload(client, "0 0 3 1\n", "merge")
    work()
    assert 'no query or target at the positions "3"' in words(page(client, f"{BOARD}versions/"))
    upload(client, "0 0 1 1\n", "merge")
    work()
    assert maps(client) == {"matrix": "0.8333"}


def test_bad_judgments_leave_the_board_alone_and_a_run_that_no_longer_fits_is_unranked(
    dataset, runs, alice, bob, sign_in
):
    client = sign_in(alice)
    upload_run(alice, dataset, "q2 only", trec_run(q2="e"))
    work()
    before = maps(client)
    assert upload(sign_in(bob), CORRECTED).status_code == 403
    upload(client, RUNS["poor"])
    assert "have not been read yet" in upload(client, CORRECTED).text
    work()
    assert (maps(client), "looks like a run" in words(page(client, f"{BOARD}versions/"))) == (before, True)
    upload(client, "q1 0 a 1\n")
    work()
    assert set(maps(client)) == set(RUNS)
    assert [row.version for row in Judgments.objects.order_by("version")] == [1, 2]


def test_a_run_uploaded_in_the_meantime_is_scored_on_both_versions(dataset, runs, alice, client):
    api, client.defaults["HTTP_AUTHORIZATION"] = (
        "/api/v1/tasks/skills/datasets/en",
        f"Bearer {issue_token(alice, alice)}",
    )
    assert (
        client.post(f"{api}/judgments", {"judgments": file("n", CORRECTED), "mode": "replace"}).json()["version"] == 2
    )
    work(limit=3)
    upload_run(alice, dataset, "late", RUNS["sharp"])
    work(limit=1)
    assert (maps(client)["late"], client.get(f"{api}/judgments/2").json()["shown"]) == ("0.5000", False)
    work()
    assert (maps(client)["late"], client.get(f"{api}/judgments/2").json()["shown"]) == ("0.7188", True)
    assert client.get(f"{api}/leaderboard", {"version": 1, "sort": "map"}).json()["rows"][0]["scores"]["map"] == 1


def test_an_earlier_version_keeps_the_pins_and_archived_runs_that_it_ended_with(dataset, runs, alice, sign_in):
    client, newer = sign_in(alice), upload_run(alice, dataset, "broad", RUNS["poor"])
    work()
    act_on_runs(SYSTEM, dataset, [runs["broad"].id], "pin")
    act_on_runs(SYSTEM, dataset, [runs["poor"].id], "archive")
    upload(client, CORRECTED)
    work()
    act_on_runs(SYSTEM, dataset, [newer.id, runs["poor"].id], "pin")
    act_on_runs(SYSTEM, dataset, [runs["sharp"].id], "archive")
    assert maps(client, f"{BOARD}v1/") == {"broad": "1.0000", "sharp": "0.5000"}
    assert column(page(client, f"{BOARD}changes/"), "System", "moves") == ["sharp", "broad"]


def test_another_datasets_judgments_are_held_back_until_the_user_insists(task, runs, alice, sign_in):
    client, spanish = sign_in(alice), "q1 0 uno 1\n"
    before = maps(client)
    make_dataset(alice, task, spanish, "es")
    for content, evidence in (
        (spanish, "the very file that es has"),
        ("q7 0 a 1\n", "no query in common with any earlier version"),
    ):
        upload(client, content)
        work()
        soup = page(client, f"{BOARD}versions/")
        assert (evidence in words(soup), "Use it anyway" in words(soup), maps(client)) == (True, True, before)
    client.post(f"{BOARD}retry/", {"use_anyway": ""})
    work()
    assert client.get(f"{BOARD}judgments/").getvalue() == b"q7 0 a 1\n"
    upload(client, QRELS)
    work()
    assert maps(client) == before


def test_a_version_that_was_a_mistake_can_be_deleted(runs, alice, sign_in):
    client = sign_in(alice)
    for content in ("q1 0 SECRET 1\n", CORRECTED):
        upload(client, content)
        work()
    assert client.post(f"{BOARD}versions/3/delete/").status_code == 409
    assert follow(client, page(client, f"{BOARD}versions/"), "Delete").h1.text == "Delete version 2 of en?"
    client.post(f"{BOARD}versions/2/delete/")
    assert client.get(f"{BOARD}v2/judgments/").status_code == 404
    assert "From version 1 to version 3" in words(page(client, f"{BOARD}changes/"))
    assert (maps(client, f"{BOARD}v1/")["broad"], maps(client)["broad"]) == ("1.0000", "0.4583")


def test_texts_that_came_with_a_deleted_version_stay(task, alice, sign_in, django_capture_on_commit_callbacks):
    dataset = make_dataset(alice, task, "query_id,query,doc_id,grade\nq1,data engineer,a,1\n", queries=None)
    upload_run(alice, dataset, "broad", RUNS["broad"])
    client = sign_in(alice)
    upload(client, CORRECTED)
    work()
    with django_capture_on_commit_callbacks(execute=True):
        client.post(f"{BOARD}versions/1/delete/")
    assert Judgments.objects.count() == 1
    assert "data engineer" in column(page(client, f"{BOARD}queries/"), "Text", "queries")


def test_a_permanent_link_and_the_tabs_keep_the_view(runs, client):
    soup = page(client, BOARD, sort="map", threshold=2)
    assert permanent_link(soup).startswith(f"{BOARD}v1.1/?sort=map&threshold=2&at=")
    assert soup.find("a", string="History")["href"] == f"{BOARD}history/?threshold=2&metric=map"
    url = runs["poor"].get_absolute_url()
    assert permanent_link(page(client, url)).startswith(f"{url}?version=1.1")
