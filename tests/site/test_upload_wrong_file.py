"""A wrong file must not change a board."""

import json
import re

import pytest

from tests.support.campaign import add_phase, call, client_of, close, scored_run
from tests.support.samples import QRELS, QUERIES, RUNS, trec_run
from tests.support.site import BOARD, file, follow, form_data, make_dataset, page, press, rows, words, work
from tests.support.writers import zipped

RUN_URL = "/api/v1/tasks/skills/datasets/en/runs"
DATASET = "/tasks/skills/datasets/en"
PAIRS = [(query, doc, int(grade)) for query, _, doc, grade in map(str.split, QRELS.splitlines())]
AS_BEIR = "query-id\tcorpus-id\tscore\n" + "".join(f"{q}\t{d}\t{g}\n" for q, d, g in PAIRS)
AS_JSON = json.dumps({query: {d: g for q, d, g in PAIRS if q == query} for query in ("q1", "q2")})
OTHER_GRADES = json.dumps({q: {f"{d}{n or ''}": n % 3 for n in range(12)} for q, d in (("q1", "a"), ("q2", "e"))})
NOTHING_JUDGED = trec_run(q1="xyz", q2="xyz")
WRONG_RUNS = {"beir": AS_BEIR, "json": AS_JSON, "other judgments": OTHER_GRADES, "nothing judged": NOTHING_JUDGED}
SCORES = {"q1": {"a": 0.91, "x": 0.52, "b": 0.13}, "q2": {"e": 0.84, "y": 0.35, "f": 0.26}}
RUNS_AS_JUDGMENTS = {
    "json": json.dumps(SCORES),
    "csv": "qid,docid,score\n" + "".join(f"{q},{d},{s}\n" for q, docs in SCORES.items() for d, s in docs.items()),
    "whole scores": json.dumps({q: {f"d{n}": 100 - n for n in range(20)} for q in SCORES}),
    "lists": json.dumps({q: [f"d{n}" for n in range(10)] for q in ("q1", "q2", "q3")}),
}


def board(client):
    return {row["system"]: row["scores"]["map"] for row in call(client, "GET", f"{DATASET}/leaderboard")["rows"]}


@pytest.mark.parametrize("text", WRONG_RUNS.values(), ids=WRONG_RUNS)
def test_a_doubtful_run_is_scored_and_kept_off_the_board_until_it_is_used_anyway(runs, alice, client, text):
    owner, before = client_of(alice), board(client)
    run = scored_run(owner, text, "poor")
    assert (run["status"], run["held"], "map" in run["scores"]) == ("done", True, True)
    assert len(run["warnings"]) >= 2
    assert board(client) == before
    assert len(rows(page(client, BOARD, rows="all"))) == 3
    assert "kept off the board" in words(page(owner, BOARD).select_one("#held"))
    assert not page(client, BOARD).select("#held")
    assert client.get(f"/runs/{run['id']}/file/").status_code == 302  # It may be someone's private judgments.

    press(owner, page(owner, f"/runs/{run['id']}/"), "Use it anyway")
    assert board(client)["poor"] == run["scores"]["map"] != before["poor"]
    assert "poor: " in words(page(client, BOARD)).partition("! Check the run.")[2]


def test_ungraded_judgments_as_a_run_are_held_and_a_perfect_run_is_not(task, alice):
    lists, owner = json.dumps({"q1": ["a", "b"], "q2": ["e"]}), client_of(alice)
    make_dataset(alice, task, lists)
    assert scored_run(owner, lists)["held"]
    perfect = scored_run(owner, trec_run(q1="ab", q2="e"))
    assert (perfect["held"], perfect["scores"]["map"], perfect["warnings"]) == (False, 1, [])


def test_a_rescoring_keeps_a_hold_or_its_lifting_and_corrected_judgments_end_it(runs, alice, admin):
    owner, organiser = client_of(alice), client_of(admin)
    used, held = (scored_run(owner, NOTHING_JUDGED, name) for name in ("used", "held"))
    call(owner, "POST", f"/runs/{used['id']}/use-anyway")
    call(organiser, "PATCH", "/tasks/skills", metrics=["map", "p@1"])
    work()
    assert set(board(owner)) == {*RUNS, "used"}
    owner.post(f"/api/v1{DATASET}/judgments", {"judgments": file("more", "q1 0 x 1\n"), "mode": "merge"})
    work()
    assert "held" in board(owner)
    assert not call(owner, "GET", f"/runs/{held['id']}")["held"]


def test_in_a_campaign_only_organisers_can_use_a_doubtful_run(dataset, bob, admin):
    phase, entrant = add_phase(dataset.task), client_of(bob)
    good, copy = scored_run(entrant, RUNS["poor"]), scored_run(entrant, AS_BEIR)
    assert "Use it anyway" not in words(page(entrant, f"/runs/{copy['id']}/"))
    call(entrant, "POST", f"/runs/{copy['id']}/use-anyway", 403)
    call(entrant, "PUT", f"/tasks/skills/phases/{phase.id}/picks", 409, runs=[copy["id"]])
    assert call(entrant, "GET", f"/tasks/skills/phases/{phase.id}/picks")["final"] == [good["id"]]
    assert not call(client_of(admin), "POST", f"/runs/{copy['id']}/use-anyway")["held"]


@pytest.mark.parametrize("text", [AS_BEIR, NOTHING_JUDGED], ids=["copy", "nothing judged"])
def test_with_hidden_judgments_only_the_organisers_are_told(dataset, bob, admin, text):
    organiser, entrant, phase = client_of(admin), client_of(bob), add_phase(dataset.task)
    call(organiser, "PATCH", "/tasks/skills", hidden_judgments=True)
    run = scored_run(entrant, text)
    assert (run["held"], run["warnings"], list(board(entrant))) == (False, [], ["s"])
    for url in (BOARD, f"/runs/{run['id']}/", "/tasks/skills/", "/tasks/skills/-/team/", f"{BOARD}?format=csv"):
        assert not re.search("wrong one|Check|kept off|is judged", entrant.get(url).text)
    assert "s: " in words(page(organiser, BOARD).select_one("#doubtful"))
    for url in ("/tasks/skills/-/campaign/", phase.url("publish")):
        assert f"Check run {run['id']}" in words(page(organiser, url))


@pytest.mark.parametrize("first", ["nonsense", AS_BEIR], ids=["failed", "held"])
def test_replacing_a_file_keeps_the_run_and_clears_its_error(dataset, alice, settings, first):
    owner = client_of(alice)
    run_id = owner.post(RUN_URL, {"file": file("a", first), "system": "mine", "params": '{"k1": 1}'}).json()["id"]
    work()
    form = follow(owner, page(owner, BOARD), "Replace the file")
    assert "mine" in words(form.h1)
    data = form_data(form, "[name=file]")[0]
    for _ in range(2):  # A double click.
        sent = owner.post(f"/runs/{run_id}/replace/", data | {"file": file("right.txt", RUNS["broad"])})
        assert sent.status_code == 302
        work()
    run = call(owner, "GET", f"/runs/{run_id}")
    assert (run["system"], run["params"], run["error"], run["warnings"]) == ("mine", {"k1": 1}, None, [])
    assert board(owner) == {"mine": 1}
    assert not page(owner, BOARD).select("#failed, #held")
    assert owner.get(f"/runs/{run_id}/file/").getvalue().decode() == RUNS["broad"]
    refused = owner.post(f"/api/v1/runs/{run_id}/file", {"file": file("again", RUNS["poor"])})
    assert (refused.status_code, refused.json()["code"]) == (409, "not_replaceable")


def test_a_replacement_needs_an_open_phase_and_a_place_in_the_quota(dataset, bob):
    phase, entrant = add_phase(dataset.task, total_quota=1), client_of(bob)
    first, second = (scored_run(entrant, "nonsense")["id"] for _ in range(2))

    def replace(run_id):
        response = entrant.post(f"/api/v1/runs/{run_id}/file", {"file": file("right", RUNS["broad"])})
        work()
        return response.status_code, response.json().get("code")

    assert [replace(first), replace(second)] == [(202, None), (409, "quota_used")]
    assert call(entrant, "GET", f"/runs/{second}")["status"] == "failed"
    close(phase)
    assert replace(second) == (403, "not_allowed")


@pytest.mark.slow
@pytest.mark.parametrize("url", [f"{BOARD}versions/new/", f"/api/v1{DATASET}/judgments"], ids=["page", "api"])
@pytest.mark.parametrize("text", RUNS_AS_JUDGMENTS.values(), ids=RUNS_AS_JUDGMENTS)
def test_a_run_as_judgments_is_not_applied_until_it_is_used_anyway(runs, alice, client, url, text):
    owner, before = client_of(alice), board(client)
    owner.post(url, {"judgments": file("run", text), "mode": "replace"})
    work()
    assert board(client) == before
    assert call(owner, "GET", f"{DATASET}/judgments/2")["error_code"] == "doubtful_judgments"
    versions = page(owner, f"{BOARD}versions/")
    assert "looks like a run" in words(versions)
    press(owner, versions, "Use it anyway")
    work()
    assert board(client) != before


def test_a_program_can_say_at_once_that_its_judgments_are_right(runs, alice):
    owner, sent = client_of(alice), {"judgments": file("x", json.dumps(SCORES)), "mode": "replace", "use_anyway": True}
    owner.post(f"/api/v1{DATASET}/judgments", sent)
    work()
    assert call(owner, "GET", f"{DATASET}/judgments/2")["shown"]


def test_a_refused_version_is_not_shown_to_visitors_and_can_be_dismissed(runs, alice, client):
    owner, before = client_of(alice), client.get(f"{BOARD}versions/").text
    owner.post(f"{BOARD}versions/new/", {"judgments": file("private.txt", "nonsense"), "mode": "replace"})
    work()
    assert client.get(f"{BOARD}versions/").text == before
    assert call(client, "GET", f"{DATASET}/judgments")["count"] == 1
    call(client, "GET", f"{DATASET}/judgments/2", 404)
    after = press(owner, page(owner, f"{BOARD}versions/"), "Dismiss this version")
    assert "not applied" not in after.text
    assert call(owner, "GET", f"{DATASET}/judgments")["count"] == 1


@pytest.mark.parametrize("kind", ["queries", "documents"])
@pytest.mark.parametrize("text", [b"\x00\x01\x02\x03" * 9, QRELS], ids=["binary", "judgments"])
def test_a_bad_file_of_texts_does_not_fail_good_judgments(task, alice, kind, text):
    owner = client_of(alice)
    owner.post("/api/v1/tasks/skills/datasets", {"slug": "en", "judgments": file("q", QRELS), kind: file("bad", text)})
    work()
    found = call(owner, "GET", DATASET)
    assert (found["status"], f"file of {kind} was not used" in found["warnings"][0]) == ("done", True)
    assert "Upload another file" in words(page(owner, f"{BOARD}about/"))
    assert owner.get(f"{BOARD}texts/{kind}/").status_code == 404
    owner.post(f"/api/v1{DATASET}/texts", {kind: file("good.tsv", QUERIES + "a\ta first document\n")})
    work()
    assert call(owner, "GET", DATASET)["warnings"] == []


def test_files_of_one_name_are_different_systems_unless_a_name_is_typed(dataset, alice):
    owner = client_of(alice)
    for names in (["run", "run"], ["seeds", "seeds"]):  # The page fills in the first pair itself.
        files = [file("run.trec", RUNS["broad"]), file("run.trec", RUNS["poor"])]
        owner.post(f"{BOARD}upload/", {"file": files, "system": names})
    work()
    assert set(board(owner)) == {"run", "run (2)", "seeds"}


def test_mteb_predictions_are_named_after_their_model_unless_a_name_is_given(dataset, alice):
    owner = client_of(alice)
    for model, system in (("org/small", ""), ("org/large", ""), ("org/other", "typed")):
        text = json.dumps({"mteb_model_meta": {"model_name": model}, "default": {"test": SCORES}})
        owner.post(RUN_URL, {"file": file("SciFact_predictions.json", text), "system": system})
    work()
    assert set(board(owner)) == {"org/small", "org/large", "typed"}


def test_the_name_typed_for_an_archive_goes_before_each_of_its_files(dataset, alice):
    owner, archive = client_of(alice), zipped({"a.trec": RUNS["broad"], "b.trec": RUNS["poor"]})
    owner.post(f"{BOARD}upload/", {"file": file("sweep.zip", archive), "system": "bm25"})
    owner.post(f"{BOARD}upload/", {"file": file("sweep.zip", archive), "system": "sweep"})
    work()
    assert set(board(owner)) == {"bm25/a", "bm25/b", "a", "b"}


def test_real_files_in_the_wrong_place(task, alice, real_data):
    folder, owner = real_data / "scifact", client_of(alice)
    make_dataset(alice, task, (folder / "qrels.tsv").read_bytes(), queries=None)
    wrong = [folder / "qrels.tsv", real_data / "talentclef" / "baseline.trec"]
    held = [scored_run(owner, path.read_bytes())["held"] for path in (folder / "dense.json", *wrong)]
    assert held == [False, True, True]
    owner.post(f"/api/v1{DATASET}/judgments", {"judgments": (folder / "sparse.json.gz").open("rb"), "mode": "replace"})
    work()
    assert board(owner) == {"s": pytest.approx(0.60307, abs=1e-5)}
