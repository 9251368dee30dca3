import json
import re

import pytest

from leaderboard.catalog.models import Task
from leaderboard.catalog.services.datasets import add_dataset
from tests.support.campaign import HOUR, TASK, add_phase, client_of, close, scored_run, send_run, submit
from tests.support.samples import QRELS, QUERIES, RUNS, trec_run
from tests.support.site import BOARD, file, headings, make_dataset, page, rows, same_in_every_row, words, work
from tests.support.writers import zipped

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


@pytest.mark.parametrize("queries", [None, "q8\tof another dataset\n"], ids=["none", "unfitting"])
def test_without_a_queries_file_participants_cannot_submit(task, admin, bob, queries):
    make_dataset(admin, task, queries=queries)
    participant = client_of(bob)
    answers = [send_run(participant, trec_run(**{query: "a"})) for query in ("q1", "q9")]
    answers.append(participant.post("/api/v1/tasks/skills/submissions", {"file": file("en.txt", trec_run(q1="a"))}))
    assert {(answer.status_code, answer.json()["code"]) for answer in answers} == {(409, "no_queries_file")}
    assert "until the organisers add a queries file" in words(form := page(participant, f"{BOARD}upload/"))
    assert not form.select("[type=file]")
    assert scored_run(client_of(admin), trec_run(q1="ab"))["status"] == "done"
    assert "no file of queries that fits the judgments of en" in words(page(client_of(admin), f"{TASK}-/campaign/"))
    client_of(admin).post("/api/v1/tasks/skills/datasets/en/texts", {"queries": file("queries.tsv", QUERIES)})
    work()
    assert scored_run(participant, trec_run(q1="a"))["status"] == "done"


def test_a_zip_file_cannot_reach_a_dataset_that_has_no_queries_file(task, admin, bob):
    make_dataset(admin, task)
    make_dataset(admin, task, slug="de", queries=None)
    both = submit(client_of(bob), dict.fromkeys(["en.txt", "de.txt"], RUNS["poor"]))
    assert (both["runs"], "No runs are taken on de" in both["error"]) == ({}, True)
    assert list(submit(client_of(bob), {"en.txt": RUNS["poor"]})["runs"]) == ["en"]


def test_a_board_has_means_alone_until_the_judgments_are_revealed(task, admin, bob):
    dataset, client = make_dataset(admin, task), client_of(bob)
    for name, content in (RUNS | {"part": trec_run(q1="a")}).items():
        scored_run(client, content, name)
    soup = page(client, BOARD)
    assert [row[:3] for row in rows(soup)][:2] == [["1", "broad", "1.0000"], ["2", "sharp", "0.5000"]]
    assert [*headings(soup), *same_in_every_row(soup)] == ["Rank", "System", "MAP", "Owner", "Uploaded"]
    assert not soup.select("#board sup")
    assert "Depth" not in words(page(client, f"{BOARD}thresholds/"))
    client_of(admin).post(f"{TASK}-/campaign/", {"hidden_judgments": "on", "revealed": dataset.id, "confirmed": "on"})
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


SHEET = "query_id,query,doc_id,grade\nq1,chef,a,3\nq1,chef,b,0\n"
BEIR = {
    "qrels/test.tsv": "query-id\tcorpus-id\tscore\nq1\ta\t3\n",
    "queries.jsonl": '{"_id": "q1", "text": "chef", "metadata": {"a": "SUPPORT"}}\n',
    "corpus.jsonl": '{"_id": "a", "text": "cooking"}\n',
}
POSITIONS = '{"query_texts": ["chef"], "target_space": ["cooking"], "target_indices": [[0]]}'


@pytest.mark.parametrize(
    ("files", "query", "document"),
    [
        ({"judgments": QRELS, "queries": SHEET, "documents": SHEET}, "q1", None),
        ({"judgments": SHEET}, "q1", None),
        ({"judgments": zipped(BEIR)}, "q1", "a"),
        ({"judgments": POSITIONS}, "0", "0"),
    ],
    ids=["a sheet as texts", "a sheet alone", "BEIR", "a ranking dataset"],
)
def test_texts_that_come_with_labels_are_given_out_without_them(task, admin, bob, files, query, document):
    add_dataset(admin, task, slug="en", **{name: file(name, content) for name, content in files.items()})
    work()
    queries, documents = (client_of(bob).get(f"{BOARD}texts/{kind}/") for kind in ("queries", "documents"))
    assert json.loads(queries.getvalue()) == {"id": query, "text": "chef"}
    assert (
        json.loads(documents.getvalue()) == {"id": document, "text": "cooking"}
        if document
        else documents.status_code == 403
    )
    assert scored_run(client_of(bob), trec_run(**{query: document or "a"}))["scores"]["map"] > 0


@pytest.mark.parametrize(("judgments", "valid"), [(QRELS, {"q1"}), (SHEET, {"q1", "chef"}), ("chef 0 a 1\n", {"chef"})])
def test_a_run_that_could_only_score_nothing_is_not_called_valid(task, admin, bob, judgments, valid):
    make_dataset(admin, task, judgments, queries="q1\tchef\nq2\tbaker\n")
    runs = {key: scored_run(client_of(bob), trec_run(**{key: "a"})) for key in ("q1", "chef")}
    assert {key for key, run in runs.items() if run["status"] == "done"} == valid
    assert all(runs[key]["scores"]["map"] > 0 for key in valid)


def test_judgments_stay_hidden_while_a_blind_phase_is_open(task, admin):
    dataset, client = make_dataset(admin, task), client_of(admin)
    phase = add_phase(task, blind=True)
    for settings in ({}, {"hidden_judgments": "on", "revealed": dataset.id}):
        assert "must stay hidden until it closes" in client.post(f"{TASK}-/campaign/", settings).text
    close(phase)
    assert client.post(f"{TASK}-/campaign/", {"confirmed": "on"}).status_code == 302


def test_the_api_creates_a_task_hidden_and_reveals_it(admin):
    client = client_of(admin)
    made = client.post(
        "/api/v1/tasks", {"slug": "t", "name": "T", "hidden_judgments": True}, content_type="application/json"
    )
    assert made.json()["hidden_judgments"] is Task.objects.get(slug="t").hidden_judgments is True
    client.patch("/api/v1/tasks/t", {"hidden_judgments": False}, content_type="application/json")
    assert not Task.objects.get(slug="t").hidden_judgments


def test_a_run_that_came_before_the_queries_file_proved_unfit_is_not_refused_for_its_queries(task, admin, bob):
    files = {"judgments": file("q", QRELS), "queries": file("queries.tsv", "q8\tof another dataset\n")}
    client_of(admin).post("/api/v1/tasks/skills/datasets", {"slug": "en", **files})
    assert scored_run(client_of(bob), trec_run(q9="a"))["status"] == "done"
