"""Fusing ticked runs into a new run."""

import gzip
import json

import pytest

from leaderboard.accounts.models import SYSTEM
from leaderboard.catalog.models import Task
from leaderboard.catalog.services.judgments import add_judgments
from leaderboard.jobs.attempts import claim_next
from leaderboard.runs.models import Run
from leaderboard.runs.services.changes import act_on_runs, delete_run, edit_run
from leaderboard.runs.services.uploads import RunUpload, add_runs
from rankboard import evaluate, fuse
from tests.support.campaign import HOUR, add_phase, call, client_of, close, scored_run
from tests.support.samples import QRELS, RUNS, trec_run
from tests.support.site import (
    BOARD,
    file,
    form_data,
    make_dataset,
    page,
    soup_of,
    stored_files,
    upload_run,
    words,
    work,
)

FUSE = "/tasks/skills/datasets/en/runs/fuse"


def fused(client, runs, path=FUSE, **choices):
    run = call(client, "POST", path, 202, runs=runs, **choices)
    work()
    return call(client, "GET", f"/runs/{run['id']}")


@pytest.fixture
def pair(runs):
    return [runs["broad"].id, runs["sharp"].id]


def test_ticked_runs_are_fused_by_a_worker_and_shown_with_their_parents(pair, bob, task, write):
    client = client_of(bob)
    address = page(client, BOARD).select_one("button:-soup-contains('Fuse ticked')")["formaction"]
    data, action = form_data(page(client, address, runs=pair), "[name=method]")
    data |= {"method": "sum", f"weight_{pair[1]}": "2.5"}
    first, second = client.post(action, data), client.post(action, data)
    run = Run.objects.get(owner=bob)
    assert first.url == second.url == run.get_absolute_url()
    assert (run.system.name, run.file_name) == ("sum of broad, 2.5 x sharp", "parents.tar")
    assert task.audit_log.filter(text__startswith=f"Fused runs {pair[0]} and {pair[1]} into run {run.id}").count() == 1
    work()

    assert [words(item) for item in page(client, first.url).select("#parents li")] == [
        f"broad run {pair[0]} with weight 1",
        f"sharp run {pair[1]} with weight 2.5",
    ]
    expected = fuse([write(name, RUNS[name]) for name in ("broad", "sharp")], "sum", [1, 2.5])
    assert call(client, "GET", f"/runs/{run.id}")["scores"] == evaluate(write("qrels", QRELS), expected).means
    lines = gzip.decompress(client.get(f"{first.url}file/").getvalue()).decode().splitlines()
    assert [line.split()[2] for line in lines] == expected["doc"].to_list()


def test_deleting_the_parents_loses_nothing_even_before_the_worker_starts(runs, pair, alice, dataset):
    client = client_of(alice)
    expected = fused(client, pair, system="first")
    run = call(client, "POST", FUSE, runs=pair)
    edit_run(alice, runs["sharp"], {"system": "renamed"})
    delete_run(alice, runs["broad"])
    work()
    found = call(client, "GET", f"/runs/{run['id']}")
    assert (found["scores"], found["same_file_as"]) == (expected["scores"], [expected["id"]])
    assert found["fusion"] == {
        "method": "rrf",
        "parents": [
            {"run": pair[0], "system": "broad", "weight": 1, "deleted": True},
            {"run": pair[1], "system": "renamed", "weight": 1, "deleted": False},
        ],
    }
    assert "since deleted" in words(page(client, f"/runs/{run['id']}/").select_one("#parents"))
    add_judgments(alice, dataset, judgments=file("more", "q1 0 x 3\n"), mode="merge")
    work()
    assert call(client, "GET", f"/runs/{run['id']}")["scores"]["map"] != found["scores"]["map"]


def test_the_jobs_of_two_keys_fuse_it_once(pair, alice, dataset, settings, django_capture_on_commit_callbacks):
    add_judgments(alice, dataset, judgments=file("more", "q1 0 x 3\n"), mode="merge")
    work(2)
    run = Run.objects.get(id=call(client_of(alice), "POST", FUSE, runs=pair)["id"])
    attempts = [claim_next(), claim_next()]
    assert [attempt.job.run.fusion for attempt in attempts] == [run.fusion] * 2
    with django_capture_on_commit_callbacks(execute=True):
        for attempt in attempts:
            attempt.run()
        work()
    assert set(run.scorings.values_list("status", flat=True)) == {"done"}
    assert sum("uploads" in path.parts for path in stored_files(settings)) == 4 + 3  # And two of judgments, and texts.


def test_a_repeated_call_gives_the_first_run_though_a_parent_has_gone(runs, pair, alice):
    def send(**body):
        headers = {"Idempotency-Key": "once"}
        return client_of(alice).post(f"/api/v1{FUSE}", {"runs": pair, **body}, "application/json", headers=headers)

    first = send().json()
    delete_run(alice, runs["broad"])
    assert send().json()["id"] == first["id"]
    assert send(method="sum").json()["code"] == "idempotency_key_reused"


def test_only_runs_whose_files_one_may_download_can_be_fused(pair, dataset, bob):
    Task.objects.update(hidden_judgments=True)
    client = client_of(bob)
    own = [scored_run(client, RUNS[name], name)["id"] for name in ("poor", "sharp")]
    call(client, "POST", FUSE, 403, runs=[own[0], pair[0]])
    shown = page(client, f"{BOARD}fuse/", runs=[*own, pair[0]])
    data, action = form_data(shown, "[name=method]")
    assert (data["runs"], "Left out: 1 ticked run." in words(shown)) == (list(map(str, own)), True)
    assert client.post(action, data | {"runs": [*own, pair[0]], f"weight_{pair[0]}": 1}).status_code == 403
    assert fused(client, own)["status"] == "done"


def test_it_counts_as_an_upload_in_a_phase(dataset, task, bob):
    phase, client = add_phase(task, total_quota=3), client_of(bob)
    own = [scored_run(client, RUNS[name], name)["id"] for name in ("poor", "sharp")]
    assert fused(client, own)["phase"] == phase.id
    assert call(client, "POST", FUSE, 409, runs=own)["code"] == "quota_used"
    assert not page(client, f"{BOARD}fuse/", runs=own).select("[name=method]")
    close(phase)
    assert call(client, "POST", FUSE, 409, runs=own)["code"] == "no_open_phase"


def test_a_blind_phase_keeps_a_parent_from_others(dataset, task, admin, alice, bob):
    add_phase(task, "Earlier", -3 * HOUR, -2 * HOUR)
    add_phase(task, blind=True)
    sealed = [scored_run(client_of(bob), RUNS[name], f"secret {name}")["id"] for name in ("poor", "sharp")]
    call(client_of(alice), "POST", FUSE, 404, runs=sealed)
    run = fused(client_of(admin), sealed, system="pool")
    act_on_runs(admin, dataset, [run["id"]], "mark_baseline")  # Which everyone can see.
    delete_run(SYSTEM, Run.objects.get(id=sealed[0]))
    seen = call(client_of(alice), "GET", f"/runs/{run['id']}")["fusion"]["parents"]
    assert seen == [{"run": None, "system": None, "weight": 1, "deleted": False}] * 2
    assert "secret" not in words(page(client_of(alice), f"/runs/{run['id']}/"))
    assert "secret poor" in words(page(client_of(admin), f"/runs/{run['id']}/"))


def test_a_bad_request_names_its_fault_and_stores_nothing(pair, dataset, task, alice, settings, monkeypatch):
    failed, held = (upload_run(alice, dataset, "s", text).id for text in ("nonsense", trec_run(q1="zy")))
    elsewhere = upload_run(alice, make_dataset(alice, task, slug="de"), "s", RUNS["poor"]).id
    work()
    client, before = client_of(alice), stored_files(settings)
    for body in ({"runs": pair[:1]}, {"runs": pair[:1] * 2}, {"weights": [1]}, {"weights": [0, 0]}, {"method": "max"}):
        assert call(client, "POST", FUSE, 422, **{"runs": pair} | body)["field"] == next(iter(body))
    assert call(client, "POST", FUSE, 422, runs=pair, system="x" * 201)["field"] == "system"
    for other, status in ((failed, 409), (held, 409), (elsewhere, 404)):
        call(client, "POST", FUSE, status, runs=[pair[0], other])
    sent = {"runs": pair, "method": "rrf", **{f"weight_{run}": 0 for run in pair}}
    assert "not all 0" in words(soup_of(client.post(f"{BOARD}fuse/", sent)))
    assert "Tick at least two" in words(page(client, f"{BOARD}fuse/", runs=pair[0]))
    monkeypatch.setenv("RANKBOARD_MAX_UPLOAD_BYTES", "200")
    assert "limit of 200 bytes" in call(client, "POST", FUSE, 422, runs=pair)["detail"]
    assert stored_files(settings) == before


def test_each_parent_is_read_as_it_was_when_it_was_scored(task, alice):
    dataset = make_dataset(alice, task, json.dumps({"a query": {"čaj, 1": 1, "b": 0}}), queries=None)
    table = 'u;v;w\na query;b;2\na query;"čaj, 1";1\n'.encode("cp1250")
    details = {"columns": "query=u,doc=v,rank=w", "encoding": "cp1250"}
    uploads = [RunUpload(file("t", table), "table", details), RunUpload(file("j", '{"a query": ["c", "b"]}'), "list")]
    parents = [run.id for run in add_runs(alice, dataset, uploads)]
    work()
    assert fused(client_of(alice), parents)["scores"]["mrr"] == pytest.approx(1 / 2)  # b, and then the tie by id.


def test_prediction_matrices_are_fused_by_their_datasets_positions(task, alice):
    ranking_dataset = {"query_texts": ["q"], "target_space": ["a", "b", "c"], "target_indices": [[1]]}
    make_dataset(alice, task, json.dumps(ranking_dataset), queries=None)
    client = client_of(alice)
    parents = [scored_run(client, json.dumps([row]), str(row)) for row in ([0.9, 0.8, 0.1], [0.1, 0.8, 0.9])]
    result = fused(client, [parent["id"] for parent in parents], method="sum")
    assert [run["scores"]["mrr"] for run in (*parents, result)] == [0.5, 0.5, 1]


def test_a_damaged_parent_fails_the_run_and_is_named(runs, pair, alice, settings):
    path = settings.MEDIA_ROOT / str(runs["sharp"].file)
    path.write_bytes(path.read_bytes().replace(b"q1", b"q2"))
    assert f"file of run {pair[1]} is damaged" in fused(client_of(alice), pair)["error"]
