"""A run takes another's row only if someone has said that they are one system."""

import json
import re

import pytest

from tests.support.campaign import call, client_of, scored_run
from tests.support.samples import QRELS, RUNS
from tests.support.site import BOARD, file, form_data, make_dataset, page, press, soup_of, words, work
from tests.support.writers import zipped

DATASET = "/tasks/skills/datasets/en"
BROAD, SHARP, POOR = 1, 0.5, pytest.approx(1 / 12)


@pytest.fixture
def owner(dataset, alice):
    return client_of(alice)


def board(client, dataset=DATASET):
    work()
    return {row["system"]: row["scores"]["map"] for row in call(client, "GET", f"{dataset}/leaderboard")["rows"]}


def send(client, name, text, url=f"{DATASET}/runs", **fields):
    sent = client.post(f"/api/v1{url}", {"file": file(name, text), **fields}).json()
    work()
    return sent["id"]


def as_mteb(run):
    ranked = [line.split() for line in RUNS[run].splitlines()]
    scores = {query: {row[2]: float(row[4]) + 0.5 for row in ranked if row[0] == query} for query in ("q1", "q2")}
    return json.dumps({"mteb_model_meta": {"model_name": "bm25"}, "default": {"test": scores}})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("bm25.trec", RUNS["poor"]),
        ("all.zip", zipped({"bm25.trec": RUNS["poor"], "other.trec": RUNS["poor"]})),
        ("tags.trec", RUNS["poor"].replace("tag", "bm25") + RUNS["sharp"].replace("tag", "other")),
        ("predictions.json", as_mteb("poor")),
    ],
    ids=["file", "zip", "tags", "content"],
)
def test_a_name_from_a_file_gets_a_row_of_its_own_and_a_question(owner, name, content):
    send(owner, "first.trec", RUNS["broad"], system="bm25")
    run = send(owner, name, content)
    assert board(owner).items() >= {"bm25": BROAD, "bm25 (2)": POOR}.items()
    assert "has a row of its own" in str(call(owner, "GET", f"/runs/{run}")["notes"])
    owner.post(f"/api/v1{DATASET}/judgments", {"judgments": file("more", "q1 0 z 0\n"), "mode": "fill"})
    assert board(owner)["bm25 (2)"] == POOR
    answered = press(owner, page(owner, f"/runs/{run}/"), "Yes, it is")
    assert (board(owner)["bm25"], "bm25 (2)" in board(owner)) == (POOR, False)
    assert not soup_of(answered).select("#taken-name")


def test_a_name_is_free_after_a_failure_for_the_same_file_and_on_another_dataset(owner, alice, task):
    make_dataset(alice, task, slug="de")
    for text in ("nonsense", RUNS["broad"], RUNS["broad"]):
        send(owner, "run.trec", text)
    send(owner, "run.trec", RUNS["poor"], "/tasks/skills/datasets/de/runs")
    assert (board(owner), board(owner, "/tasks/skills/datasets/de")) == ({"run": BROAD}, {"run": POOR})


def test_with_several_datasets_the_upload_asks_first(owner, alice, task):
    make_dataset(alice, task, slug="de")
    send(owner, "run.txt", RUNS["broad"])
    send(owner, "all.zip", zipped({"en.txt": RUNS["broad"]}), "/tasks/skills/submissions")
    for url, name, content in (
        (f"{DATASET}/runs", "run.txt", RUNS["poor"]),
        ("/tasks/skills/submissions", "all.zip", zipped({"en.txt": RUNS["poor"]})),
    ):
        assert owner.post(f"/api/v1{url}", {"file": file(name, content)}).json()["code"] == "name_taken"
    asked = owner.post(f"{BOARD}upload/", {"file": file("run.txt", RUNS["poor"]), "system": "run"})
    assert soup_of(asked).select("#question [name=confirmed]")
    assert board(owner) == {"run": BROAD, "all": BROAD}
    owner.post(f"{BOARD}upload/", {"file": file("run.txt", RUNS["poor"]), "system": "run", "confirmed": "on"})
    assert board(owner) == {"run": POOR, "all": BROAD}


def test_a_replaced_file_of_a_submission_stays_in_its_system(owner):
    sent = send(owner, "all.zip", zipped({"en.txt": "nonsense"}), "/tasks/skills/submissions")
    send(owner, "en.txt", RUNS["broad"], f"/runs/{call(owner, 'GET', f'/submissions/{sent}')['runs']['en']}/file")
    assert board(owner) == {"all": BROAD}


def test_two_runs_of_chunks_are_scored_as_two_rows(owner):
    for run in ("broad", "poor"):
        send(owner, "run.txt", re.sub(r"Q0 (\w)", r"Q0 \1#0", RUNS[run]))
    owner.post(f"/api/v1{DATASET}/reading", {"chunk_separator": "#"})
    assert board(owner) == {"run": BROAD, "run (2)": POOR}


def test_a_replaced_file_takes_along_a_name_that_nobody_typed(owner):
    send(owner, "dense.trec", RUNS["broad"])
    wrong = [send(owner, "qrels.txt", QRELS), send(owner, "empty.txt", ""), send(owner, "x.txt", "", system="typed")]
    for run, name in zip(wrong, ("bm25.trec", "dense.trec", "other.trec"), strict=True):
        send(owner, name, RUNS["sharp"], f"/runs/{run}/file")
    assert board(owner) == {"dense": BROAD, "bm25": SHARP, "dense (2)": SHARP, "typed": SHARP}


def test_a_rename_asks_before_it_joins_another_row(owner):
    _, second, third = (scored_run(owner, RUNS[name], name)["id"] for name in ("broad", "sharp", "poor"))
    assert call(owner, "PATCH", f"/runs/{second}", 409, system="broad")["code"] == "name_taken"
    form = form_data(page(owner, f"/runs/{third}/edit/"), "[name=system]")[0] | {"system": "broad"}
    assert "broad is already the name of run" in words(soup_of(owner.post(f"/runs/{third}/edit/", form)))
    assert len(board(owner)) == 3
    call(owner, "PATCH", f"/runs/{second}", system="broad", use_anyway=True)
    owner.post(f"/runs/{third}/edit/", form | {"confirmed": "on"})
    assert board(owner) == {"broad": POOR}


def test_a_second_fusion_of_the_same_systems_has_its_own_row(owner):
    first, *others = (scored_run(owner, text, name)["id"] for name, text in zip("abb", RUNS.values(), strict=True))
    for other in others:
        call(owner, "POST", f"{DATASET}/runs/fuse", runs=[first, other])
    assert set(board(owner)) == {"a", "b", "rrf of a, b", "rrf of a, b (2)"}
    assert "rrf of a, b (2)" in words(page(owner, BOARD))
