"""What a campaign publishes, after the moves that organisers really make."""

from datetime import timedelta

import pytest
from django.utils import timezone

from leaderboard.campaigns.services.teams import accept_invitation, create_team
from tests.support.campaign import HOUR, TASK, add_phase, call, client_of, close, scored_run, send_run
from tests.support.samples import RUNS
from tests.support.site import file, make_dataset, page, permanent_link, rows, words, work

API = "/tasks/skills"


@pytest.fixture
def organiser(admin, task):
    call(client := client_of(admin), "PATCH", API, hidden_judgments=True, metrics=["map"])
    make_dataset(admin, task)
    return client


def soon(hours=1):
    return (timezone.now() + timedelta(hours=hours)).isoformat()


def published(organiser, phase):
    close(phase)
    number = call(organiser, "POST", f"{API}/phases/{phase.id}/publish")["number"]
    return call(organiser, "GET", f"{API}/results/{number}")["tables"]


@pytest.mark.parametrize("how", ["does not count", "left the phase"])
def test_a_dataset_outside_the_mean_does_not_choose_a_teams_system(organiser, task, admin, bob, how):
    make_dataset(admin, task, slug="extra")
    phase, team = add_phase(task), client_of(bob)
    for system, run, dataset in (("old", "poor", "en"), ("new", "broad", "en"), ("old", "poor", "extra")):
        scored_run(team, RUNS[run], system, dataset=dataset)
    if how == "does not count":
        call(organiser, "PATCH", f"{API}/datasets/extra", counts=False)
    else:
        call(organiser, "PATCH", f"{API}/phases/{phase.id}", datasets=["en"])
    assert [(row["system"], row["map"]) for row in published(organiser, phase)["board-en"]["rows"]] == [("new", 1)]


def test_a_final_board_has_the_pinned_baseline_and_names_teams_first_and_in_latex(organiser, task, bob):
    phase = add_phase(task)
    first, _ = (
        organiser.post(f"/api/v1{API}/datasets/en/runs", {"file": file("b", text), "system": "bm25", "baseline": True})
        for text in (RUNS["sharp"], RUNS["poor"])
    )
    call(organiser, "POST", f"{API}/datasets/en/runs/actions", action="pin", runs=[first.json()["id"]])
    create_team(bob, task, "Night Owls")
    scored_run(client_of(bob), RUNS["broad"])
    assert [row["map"] for row in published(organiser, phase)["board-en"]["rows"]] == [1, 0.5]
    for export in ("tex", "md"):
        assert "Night Owls" in organiser.get(f"{TASK}-/results/1/", {"format": export}).text
    for url, table in ((f"{TASK}-/results/1/", "board-en"), (TASK, "final")):
        assert rows(page(organiser, url), table)[0][:3] == ["1", "s", "Night Owls"]


@pytest.mark.parametrize("blind", [False, True])
@pytest.mark.parametrize("hidden_again", [False, True])
def test_once_revealed_a_phase_takes_no_more_runs(organiser, task, bob, blind, hidden_again):
    phase = add_phase(task, blind=blind)
    path = f"{API}/phases/{phase.id}"
    close(phase)
    call(organiser, "PATCH", API, hidden_judgments=False)
    call(organiser, "PATCH", API, hidden_judgments=hidden_again)
    refusals = [
        call(organiser, "PATCH", path, 409, closes_at=soon()),
        call(organiser, "PATCH", path, 409, closes_at=None),
        call(organiser, "PATCH", path, 409, opens_at=soon(), closes_at=soon(2)),
        call(organiser, "POST", f"{path}/extensions", 409, entrant="bob", closes_at=soon()),
        call(organiser, "POST", f"{API}/phases", 409, name="Again", opens_at=soon(0), blind=True),
    ]
    assert {refusal["code"] for refusal in refusals} == {"judgments_revealed"}
    assert send_run(client_of(bob), RUNS["broad"]).status_code == 409
    call(organiser, "PATCH", path, name="Renamed")
    call(organiser, "POST", f"{API}/phases", name="After", opens_at=soon(0))
    assert send_run(client_of(bob), RUNS["broad"]).status_code == 202


def test_a_development_phase_on_revealed_judgments_can_be_extended(organiser):
    call(organiser, "PATCH", API, revealed=["en"])
    phase = call(organiser, "POST", f"{API}/phases", name="Dev", opens_at=soon(-1), closes_at=soon())
    assert call(organiser, "PATCH", f"{API}/phases/{phase['id']}", closes_at=soon(2))["daily_quota"] is None


def test_a_dataset_cannot_leave_a_phase_to_be_revealed_and_come_back(organiser, task, admin, bob):
    make_dataset(admin, task, slug="de")
    path = f"{API}/phases/{add_phase(task).id}"
    scored_run(client_of(bob), RUNS["poor"])
    call(organiser, "PATCH", path, datasets=["de"])
    call(organiser, "PATCH", API, revealed=["en"])
    assert call(organiser, "PATCH", path, 409, datasets=["de", "en"])["code"] == "judgments_revealed"


def test_a_dataset_that_is_added_later_is_in_no_phase(organiser, task, admin, bob):
    phase = call(organiser, "POST", f"{API}/phases", name="Dev", opens_at=soon(-1))
    make_dataset(admin, task, slug="test")
    path, participant = f"{API}/phases/{phase['id']}", client_of(bob)
    assert call(participant, "GET", path)["datasets"] == ["en"]
    assert participant.get(f"{TASK}test/texts/queries/").status_code == 403
    assert send_run(participant, RUNS["broad"], dataset="test").json()["code"] == "no_open_phase"
    assert "No phase lists test." in words(page(organiser, f"{TASK}-/campaign/"))
    assert "only dataset of Dev" in call(organiser, "DELETE", f"{API}/datasets/en", 409)["detail"]
    assert call(organiser, "PATCH", path, datasets=[])["datasets"] == ["en"]
    call(organiser, "PATCH", path, closes_at=soon(0))
    call(organiser, "DELETE", f"{API}/datasets/en")
    assert call(organiser, "PATCH", path, closes_at=soon())["state"] == "closed"


def test_without_phases_a_team_takes_over_its_members_runs(organiser, task, alice, bob):
    for user, run in ((alice, "broad"), (bob, "poor")):
        client_of(user).post(f"/api/v1{API}/datasets/en/runs", {"file": file("run.txt", RUNS[run])})
    work()
    accept_invitation(bob, create_team(alice, task, "Owls").invitations.get().token)
    rows = call(organiser, "GET", f"{API}/datasets/en/leaderboard")["rows"]
    assert [(row["system"], row["owner"]) for row in rows] == [("run", "Owls"), ("run (2)", "Owls")]


@pytest.mark.parametrize("datasets", [["en"], ["en", "de"]])
def test_the_home_page_names_the_winner_of_the_final_board(organiser, task, admin, alice, bob, client, datasets):
    if "de" in datasets:
        make_dataset(admin, task, slug="de")
    phase = add_phase(task, opens=-HOUR)
    for user, system in ((alice, "broad"), (alice, "poor"), (bob, "sharp")):
        for dataset in datasets:
            scored_run(client_of(user), RUNS[system], system, dataset=dataset)
    assert words(page(client, "/").select_one(".standings tr")) == "1 broad 1.0000"
    published(organiser, phase)
    final = page(client, "/").select_one(".standings")
    assert words(final.caption).startswith("Final board of Test: MAP")
    assert words(final.tr) == "1 sharp 0.5000"


def test_a_benchmarks_permanent_link_outlives_a_tasks_place_in_it(runs, admin, client):
    owner = client_of(admin)
    call(owner, "POST", "/tasks", slug="other", name="Other", visibility="public")
    make_dataset(admin, admin.memberships.get().task)
    scored_run(owner, RUNS["poor"], task="other")
    call(owner, "POST", "/benchmarks", name="All", tasks=["skills", "other"])
    link = permanent_link(page(client, "/benchmarks/all/"))
    before = client.get(f"{link}&format=csv").text
    call(owner, "PATCH", "/benchmarks/all", tasks=["skills"])
    assert client.get(f"{link}&format=csv").text == before != client.get("/benchmarks/all/?format=csv").text
    call(owner, "PATCH", "/tasks/other", visibility="private")
    assert client.get(link).status_code == 404


def test_a_blind_phase_cannot_follow_on_judgments_that_participants_had(dataset, task, admin, bob, client):
    organiser, dev = client_of(admin), add_phase(task, "Dev")
    scored_run(client_of(bob), RUNS["poor"])
    make_dataset(admin, task, slug="test")
    assert [client.get(f"{TASK}{slug}/judgments/").status_code for slug in ("en", "test")] == [200, 403]
    close(dev)
    blind = {"name": "Test", "opens_at": soon(0), "blind": True}
    assert call(organiser, "POST", f"{API}/phases", 409, **blind, datasets=["en"])["code"] == "judgments_revealed"
    call(organiser, "POST", f"{API}/phases", **blind, datasets=["test"])


def test_a_copy_of_judgments_that_were_hidden_again_is_held(organiser, bob):
    for is_hidden in (False, True):
        call(organiser, "PATCH", API, hidden_judgments=is_hidden)
    assert scored_run(client_of(bob), '{"q1": {"a": 3, "b": 1, "c": 1}, "q2": {"e": 2, "f": 1, "g": 1}}')["held"]
