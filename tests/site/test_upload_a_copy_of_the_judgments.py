"""The judgments, uploaded as a run, never lead a board."""

import json

import pytest

from tests.support.campaign import call, client_of, scored_run, submit
from tests.support.samples import RUNS
from tests.support.site import file, make_dataset, page, words, work

DATASET = "/tasks/skills/datasets/en"


def golden(queries, **more):
    lists = {f"q{n}": [f"d{n}-{at}" for at in range(1 + n % 3)] for n in range(queries)}
    return {query: docs + more.get(query, []) for query, docs in lists.items()}


def graded(queries, **more):
    return {query: {doc: 3 - at % 3 for at, doc in enumerate(docs)} for query, docs in golden(queries, **more).items()}


def correct(client, judgments):
    sent = {"judgments": file("new.json", json.dumps(judgments)), "mode": "replace"}
    client.post(f"/api/v1{DATASET}/judgments", sent)
    work()


def on_board(client):
    return [row["system"] for row in call(client, "GET", f"{DATASET}/leaderboard")["rows"]]


@pytest.mark.parametrize("queries", [3, 30])
@pytest.mark.parametrize("judgments", [golden, graded])
def test_a_copy_stays_held_after_a_correction_and_is_held_if_it_comes_later(task, admin, judgments, queries):
    owner, text = client_of(admin), json.dumps(judgments(queries))
    make_dataset(admin, task, text, queries=None)
    assert scored_run(owner, text, "before")["held"]
    correct(owner, judgments(queries, q0=["added"]))
    assert scored_run(owner, text, "after")["held"]
    call(owner, "DELETE", f"{DATASET}/judgments/1")
    correct(owner, judgments(queries, q0=["added"], q1=[f"more{n}" for n in range(40)]))
    assert on_board(owner) == []


def test_a_near_copy_and_another_judges_file_are_held_and_a_good_run_is_not(task, admin):
    owner, wide = client_of(admin), golden(30, **{f"q{n}": [f"wide{n}"] for n in range(30)})
    make_dataset(admin, task, json.dumps(golden(30)), queries=None)
    owner.post(f"/api/v1{DATASET}/judges", {"name": "b", "kind": "people", "judgments": file("b", json.dumps(wide))})
    work()
    near = golden(30, q1=["x"]) | {"q2": ["d2-0"]}
    perfect = {query: [*docs, "u", "v", "w", "x", "y"][:5] for query, docs in golden(30).items()}
    for name, run in {"near": near, "other judge": wide, "perfect": perfect}.items():
        scored_run(owner, json.dumps(run, indent=1), name)
    assert on_board(owner) == ["perfect"]


def test_a_matrix_of_the_labels_is_held(task, admin):
    labels = {"query_texts": [f"q{n}" for n in range(25)], "target_space": list("abcde")}
    make_dataset(admin, task, json.dumps(labels | {"target_indices": [[n % 5] for n in range(25)]}), queries=None)
    one_hot = [[int(at == n % 5) for at in range(5)] for n in range(25)]
    assert scored_run(client_of(admin), json.dumps(one_hot))["held"]


def test_an_organisers_copy_of_hidden_judgments_is_held(task, admin, bob, client):
    task.hidden_judgments = True
    task.save()
    text = json.dumps({"q1": {"a": 3, "b": 1}, "q2": {"e": 2}})
    make_dataset(admin, task, text)
    assert scored_run(client_of(admin), text, "copy")["held"]
    scored_run(client_of(bob), RUNS["poor"], "poor")
    assert on_board(client) == ["poor"]


def test_a_short_list_saved_again_and_fine_grades_are_held_and_a_good_classifier_is_not(task, admin):
    owner, answers = client_of(admin), {f"q{n}": [f"d{n}"] for n in range(100)}
    make_dataset(admin, task, json.dumps(golden(6)), queries=None)
    assert scored_run(owner, json.dumps(golden(6), indent=2))["held"]
    correct(owner, answers)
    assert not scored_run(owner, json.dumps(answers | {f"q{n}": ["wrong"] for n in range(8)}))["held"]
    fine = {query: {docs[0]: 1 + n / 100} for n, (query, docs) in enumerate(answers.items())}
    correct(owner, fine)
    assert scored_run(owner, json.dumps(fine | {"q0": {"d0": 7.5}}))["held"]


def test_a_run_that_becomes_the_judgments_leaves_the_board_until_it_is_used_anyway(task, admin):
    owner, full = client_of(admin), golden(30, **{f"q{n}": [f"more{n}"] for n in range(30)})
    make_dataset(admin, task, json.dumps(golden(30)), queries=None)
    run = scored_run(owner, json.dumps(full, indent=1))
    assert on_board(owner) == ["s"]
    correct(owner, full)
    assert on_board(owner) == []
    call(owner, "POST", f"/runs/{run['id']}/use-anyway")
    correct(owner, full | {"q0": ["d0-0"]})
    assert on_board(owner) == ["s"]


def test_no_list_of_runs_shows_a_copy_as_a_result(task, admin):
    owner, text = client_of(admin), json.dumps(golden(30))
    make_dataset(admin, task, text, queries=None)
    sent = submit(owner, {"en.json": text}, "copy")
    scored_run(owner, "", "copy of nothing")
    assert "1.0000" not in words(page(owner, "/"))
    lists = {f"/submissions/{sent['id']}/": "#matched", "/search/?q=copy": "#runs"}
    for url, part in lists.items():
        shown = page(owner, url).select_one(part)
        assert ("off the board" in words(shown), "1.0000" in words(shown), shown.select(".done")) == (True, False, [])
    assert [hit["warning"] for hit in call(owner, "GET", "/search?q=copy")["runs"]] == ["not scored", "off the board"]
