import io
import zipfile

import pytest

from tests.support.campaign import call, client_of, scored_run, send_run
from tests.support.samples import QUERIES, RUNS
from tests.support.site import file, make_dataset, page, words, work

TASK, DATASET = "/tasks/skills", "/tasks/skills/datasets/en"
OPEN = {"name": "Test", "opens_at": "2020-01-01T00:00:00Z"}


@pytest.fixture
def api(admin):
    return client_of(admin)


def test_a_whole_campaign_needs_no_page(api, dataset, alice, bob, client):
    lead, mate = client_of(bob), client_of(alice)
    call(api, "PATCH", TASK, invitation_only=True)
    phase = call(api, "POST", f"{TASK}/phases", 201, **OPEN, closes_at="2100-01-01T00:00Z", blind=True, total_quota=3)
    path = f"{TASK}/phases/{phase['id']}"
    assert (phase["state"], call(client, "GET", TASK)["hidden_judgments"]) == ("open", True)

    link = call(api, "POST", f"{TASK}/invitations/participant", 201)
    assert call(api, "GET", f"{TASK}/invitations")["rows"] == [link]
    for user in (lead, mate):
        assert call(user, "POST", f"/invitations/{link['token']}/accept")["role"] == "participant"
    call(api, "DELETE", f"{TASK}/invitations/participant", 204)
    call(lead, "GET", f"/invitations/{link['token']}", 404)
    team = call(lead, "POST", f"{TASK}/team", 201, name="Owl")
    call(mate, "POST", f"/invitations/{team['invitation']['token']}/accept")
    assert call(mate, "PATCH", f"{TASK}/team", name="Owls")["members"] == ["bob", "alice"]

    picked, latest = (scored_run(lead, RUNS[name], name)["id"] for name in ("sharp", "poor"))
    assert call(mate, "GET", f"{path}/picks")["final"] == [latest]
    assert call(mate, "PUT", f"{path}/picks", runs=[picked])["final"] == [picked]
    assert call(api, "GET", f"{TASK}/entrants")["rows"] == [{"name": "Owls", "members": ["alice", "bob"], "runs": 2}]

    call(api, "PATCH", path, closes_at="2021-01-01T00:00Z")
    assert send_run(lead, RUNS["poor"]).json()["code"] == "no_open_phase"
    call(api, "POST", f"{path}/extensions", 204, entrant="owls", closes_at="2100-01-01T00:00Z")
    assert call(api, "GET", f"{path}/extensions")["rows"] == [{"entrant": "Owls", "closes_at": "2100-01-01T00:00:00Z"}]
    scored_run(lead, RUNS["broad"], "late")
    assert send_run(lead, RUNS["poor"]).json()["code"] == "quota_used"
    assert call(api, "POST", f"{path}/publish", 409)["code"] == "not_ready"
    call(api, "POST", f"{path}/extensions", 204, entrant="Owls", closes_at=None)

    assert call(api, "POST", f"/runs/{picked}/disqualify", reason="Late")["disqualified"]
    assert call(lead, "GET", f"/runs/{picked}")["disqualified_reason"] == "Late"
    call(api, "POST", f"/runs/{picked}/reinstate")
    preview = call(api, "GET", f"{path}/preview")
    assert call(api, "POST", f"{path}/publish", 201, revision=preview["revision"])["number"] == 1
    final = call(client, "GET", f"{TASK}/results/1")["tables"]
    assert (final, final["board-en"]["rows"][0]["system"]) == (preview["tables"], "sharp")
    assert call(api, "GET", f"{TASK}/audit-log")["rows"][0]["text"].startswith("Published the results of Test")
    assert "runs.csv" in zipfile.ZipFile(io.BytesIO(api.get(f"/api/v1{TASK}/archive").getvalue())).namelist()
    assert call(api, "DELETE", path, 409)["code"] == "phase_published"
    call(lead, "DELETE", f"{TASK}/team/members/alice", 204)
    assert call(mate, "GET", f"{TASK}/team")["name"] is None


def test_a_team_enters_another_task_and_renews_its_link(api, task, bob):
    client = client_of(bob)
    call(api, "POST", "/tasks", 201, slug="other", name="Other", visibility="public")
    first = call(client, "POST", f"{TASK}/team", 201, name="Owls")["invitation"]
    assert call(client, "GET", "/tasks/other/team")["other_teams"] == ["Owls"]
    assert call(client, "POST", "/tasks/other/team/enter", name="Owls")["name"] == "Owls"
    assert call(client, "POST", f"{TASK}/team/invitation", 201)["invitation"] != first
    call(client, "DELETE", f"{TASK}/team/invitation", 204)
    assert call(client, "GET", "/tasks/other/team")["invitation"] is None


def test_editing_a_phase_changes_only_what_is_sent(api, dataset):
    phase = call(api, "POST", f"{TASK}/phases", 201, **OPEN, blind=True, datasets=["en"], daily_quota=2)
    path = f"{TASK}/phases/{phase['id']}"
    assert call(api, "PATCH", path, 422, blind=None)["field"] == "blind"
    changed = call(api, "PATCH", path, daily_quota=None)
    assert {name for name in phase if changed[name] != phase[name]} == {"daily_quota", "revision"}
    call(api, "DELETE", path, 204)
    assert call(api, "GET", f"{TASK}/phases")["count"] == 0


def test_datasets_texts_versions_and_benchmarks(api, task, admin, alice):
    make_dataset(alice, task, queries=None)
    owner = client_of(alice)
    assert call(owner, "PATCH", DATASET, name="English")["name"] == "English"
    for change in ({"counts": False}, {"owner": "admin"}):
        assert call(owner, "PATCH", DATASET, 403, **change)["code"] == "not_allowed"
    assert call(api, "PATCH", DATASET, groups=["Germanic"])["groups"] == ["Germanic"]
    for text, states in ((QUERIES, ["done"]), ("7\tother\n", ["done", "failed"])):
        assert owner.post(f"/api/v1{DATASET}/texts", {"queries": file("q.tsv", text)}).status_code == 202
        work()
        assert [row["status"] for row in call(owner, "GET", f"{DATASET}/texts")["rows"]] == states
    owner.post(f"/api/v1{DATASET}/judgments", {"judgments": file("more", "q1 0 x 1\n"), "mode": "merge"})
    work()
    call(owner, "DELETE", f"{DATASET}/judgments/1", 204)
    assert [row["version"] for row in call(owner, "GET", f"{DATASET}/judgments")["rows"]] == [2]
    assert call(api, "POST", "/benchmarks", 201, name="All of it", tasks=["skills"])["slug"] == "all-of-it"
    call(api, "DELETE", "/benchmarks/all-of-it", 204)
    assert call(api, "GET", "/audit-log")["rows"][0]["text"] == "Deleted the benchmark All of it."


def test_changes_gives_the_tau_of_its_page(api, runs, client):
    api.post(f"/api/v1{DATASET}/judgments", {"judgments": file("more", "q1 0 x 3\nq2 0 x 3\n"), "mode": "merge"})
    work()
    answer = call(client, "GET", f"{DATASET}/changes?metric=map&threshold=3")
    assert (answer["tau"], answer["counts"]) == (pytest.approx(-1 / 3), {"added": 2, "removed": 0, "regraded": 0})
    assert answer["findings"][1] == "Kendall's tau-b between the two orders by MAP is -0.33."
    assert "-0.33 tau-b" in words(page(client, "/tasks/skills/en/changes/", metric="map", threshold=3))


def test_a_caveat_on_a_page_is_among_the_findings(runs, client):
    for analysis in ("leaderboard", "standings", "queries", "history"):
        findings = call(client, "GET", f"{DATASET}/{analysis}?threshold=9")["findings"]
        assert any(one.startswith("No document is relevant from grade 9: the top grade is 3.") for one in findings)


@pytest.mark.parametrize(
    ("method", "path", "body", "expected"),
    [
        ("POST", "/tasks", {"slug": "skills", "name": "Again"}, (409, "slug_taken", "slug")),
        ("POST", "/tasks", {"slug": "new"}, (422, "invalid", "name")),
        ("PATCH", TASK, {"metrics": ["f9"]}, (422, "invalid", "metrics")),
        ("PATCH", TASK, {"metrics": [1]}, (422, "invalid", "metrics")),
        ("POST", f"{TASK}/phases", OPEN | {"datasets": ["xx"]}, (422, "invalid", "datasets")),
        ("GET", f"{DATASET}/leaderboard?threshold=0", {}, (422, "bad_threshold", "threshold")),
        ("GET", f"{DATASET}/leaderboard?sort=f9", {}, (422, "unknown_metric", "sort")),
        ("GET", f"{DATASET}/leaderboard?where=k", {}, (422, "invalid", "where")),
        ("GET", f"{DATASET}/leaderboard?limit=-1", {}, (422, "invalid", "limit")),
        ("GET", "/tasks/none", {}, (404, "not_found", None)),
    ],
)
def test_an_error_has_a_code_and_names_its_field(api, dataset, method, path, body, expected):
    answer = call(api, method, path, expected[0], **body)
    assert (answer["code"], answer["field"], bool(answer["detail"])) == (*expected[1:], True)


def test_a_failed_job_has_a_code_that_tells_others_nothing(dataset, bob, client):
    run = scored_run(client_of(bob), "zz Q0 a 1 1 s\n")
    assert (run["error_code"], call(client, "GET", f"/runs/{run['id']}")["error_code"]) == (
        "no_shared_query",
        "refused",
    )
    assert call(client, "DELETE", f"/runs/{run['id']}", 401)["code"] == "sign_in_required"
