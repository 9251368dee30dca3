import re

import pytest

from leaderboard.catalog.models import Task
from leaderboard.catalog.services import add_dataset
from tests.support.campaign import HOUR, TASK, add_phase, client_of, scored_run
from tests.support.samples import QRELS, QUERIES, RUNS, trec_run
from tests.support.site import BOARD, file, make_dataset, page, rows, words, work

LISTED = QUERIES + "q3\tunjudged\nq4\tunjudged too\n"


@pytest.fixture
def task(task):
    task.hidden_judgments, task.metrics = True, ["map", "judged@10"]
    task.save()
    return task


def told(run):
    return re.sub(r"q\d", "q", repr([run["status"], run["error"], run["notes"]]))


@pytest.mark.parametrize("duplicates", ["resolve", "raise"])
@pytest.mark.parametrize("docs", ["ab", "xy", "aa"])
def test_a_probe_learns_nothing_about_what_is_judged(task, admin, bob, duplicates, docs):
    task.duplicates = duplicates
    task.save()
    make_dataset(admin, task, queries=LISTED)
    client = client_of(bob)
    judged, unjudged = (scored_run(client, trec_run(**{query: docs}).replace("99", "98")) for query in ("q1", "q3"))
    assert told(judged) == told(unjudged)
    assert judged["status"] == ("failed" if (docs, duplicates) == ("aa", "raise") else "done")
    assert not unjudged["scores"].get("map")


def test_a_run_is_checked_against_the_queries_file(task, admin, bob):
    make_dataset(admin, task, queries=LISTED)
    run = scored_run(client_of(bob), RUNS["broad"] + trec_run(q9="a"))
    assert run["scores"] == {"map": 1}
    assert [note.split(",")[0] for note in run["notes"]] == [
        "The run lacks 2 of the 4 queries in the queries file",
        "The run has 1 query that the queries file lacks",
    ]
    assert client_of(admin).get(f"/api/v1/runs/{run['id']}").json()["notes"] == [
        'Ignored 1 query that has no judgments. For example "q9".'
    ]
    assert "another dataset" in scored_run(client_of(bob), trec_run(q9="a"))["error"]


def test_without_a_queries_file_notes_cover_the_whole_run(task, admin, bob):
    make_dataset(admin, task, queries=None)
    assert "Dropped 1 repeat" in scored_run(client_of(bob), trec_run(q1="a", q9="bb"))["notes"][0]
    assert "q1" not in scored_run(client_of(bob), trec_run(q9="a"))["error"]
    assert "no file of queries for en" in words(page(client_of(admin), f"{TASK}-/campaign/"))


def test_a_board_has_means_alone_until_the_judgments_are_revealed(task, admin, bob):
    dataset, client = make_dataset(admin, task), client_of(bob)
    for name, content in (RUNS | {"part": trec_run(q1="a")}).items():
        scored_run(client, content, name)
    soup = page(client, BOARD)
    assert [row[:3] for row in rows(soup)][:2] == [["1", "broad", "1.0000"], ["2", "sharp", "0.5000"]]
    assert [words(cell) for cell in soup.select("#board thead tr:last-child th")] == [
        "Rank",
        "System",
        "MAP",
        "Owner",
        "Uploaded",
    ]
    assert not soup.select("#board sup")
    assert "Depth" not in words(page(client, f"{BOARD}thresholds/"))
    client_of(admin).post(f"{TASK}-/campaign/", {"hidden_judgments": "on", "revealed": dataset.id})
    assert client.get(f"{BOARD}judgments/").getvalue().decode() == QRELS
    assert page(client, BOARD).select("#board sup")


def test_texts_are_for_participants_once_the_dataset_is_open(task, admin, bob):
    dataset, client = make_dataset(admin, task, documents=file("corpus.tsv", "a\tSQL\n")), client_of(bob)
    phase = add_phase(task, opens=HOUR, closes=None)
    assert client.get(f"{BOARD}texts/queries/").status_code == 403
    phase.opens_at = dataset.created_at
    phase.save()
    links = [a["href"] for a in page(client, TASK).select("a[href*=texts]")]
    assert [client.get(url).getvalue().decode() for url in links] == [QUERIES, "a\tSQL\n"]


def test_a_sheet_that_is_both_judgments_and_queries_stays_hidden(task, admin, bob):
    sheet = "query_id,query,doc_id,grade\nq1,chef,a,3\n"
    dataset = add_dataset(admin, task, slug="en", judgments=file("s.csv", sheet), queries=file("s.csv", sheet))
    work()
    dataset.refresh_from_db()
    assert (bool(dataset.shown_key), client_of(bob).get(f"{BOARD}texts/queries/").status_code) == (True, 403)


def test_the_api_creates_a_task_hidden_and_reveals_it(admin):
    client = client_of(admin)
    made = client.post(
        "/api/v1/tasks", {"slug": "t", "name": "T", "hidden_judgments": True}, content_type="application/json"
    )
    assert made.json()["hidden_judgments"] is Task.objects.get(slug="t").hidden_judgments is True
    client.patch("/api/v1/tasks/t", {"hidden_judgments": False}, content_type="application/json")
    assert not Task.objects.get(slug="t").hidden_judgments
