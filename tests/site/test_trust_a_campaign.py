"""Rules, revealing, and what is on a final board."""

import csv
import io
import zipfile

import pytest
from django.utils import timezone

from leaderboard.campaigns.services.teams import accept_invitation, create_team
from leaderboard.catalog.models import Task
from tests.support.campaign import HOUR, add_phase, call, client_of, close, scored_run, send_run
from tests.support.samples import RUNS
from tests.support.site import BOARD, column, follow, form_data, make_dataset, page, soup_of, words

pytestmark = pytest.mark.slow

CAMPAIGN = "/tasks/skills/-/campaign/"


@pytest.fixture
def organiser(admin, task):
    make_dataset(admin, task)
    return client_of(admin)


def save(client, url, holding, **changes):
    data = form_data(page(client, url), holding)[0] | changes
    return client.post(url, {name: value for name, value in data.items() if value is not None})


def final(client, phase):
    tables = call(client, "GET", f"/tasks/skills/phases/{phase.id}/preview")["tables"]
    return [(row["owner"], row["run"]) for row in tables["board-en"]["rows"]] if tables else []


def extend(client, phase, entrant, status=204):
    until = (timezone.now() + HOUR).isoformat()
    return call(client, "POST", f"/tasks/skills/phases/{phase.id}/extensions", status, entrant=entrant, closes_at=until)


def test_rules_are_accepted_before_the_first_upload_and_the_organiser_sees_which_text(organiser, alice, bob):
    first, second = client_of(alice), client_of(bob)
    save(organiser, CAMPAIGN, "[name=rules_page]", rules_page="No test data.")
    assert send_run(first, RUNS["poor"]).json()["code"] == "rules_not_accepted"
    assert call(first, "POST", "/tasks/skills/check-upload", 409, dataset="en")["code"] == "rules_not_accepted"
    assert not page(first, f"{BOARD}upload/").select("[name=file]")
    data, action = form_data(follow(first, page(first, f"{BOARD}upload/"), "read and accept the rules"), "[name=next]")
    assert first.post(action, data).url == f"{BOARD}upload/"
    seen = call(second, "GET", "/tasks/skills/rules")["revision"]
    call(organiser, "PATCH", "/tasks/skills", rules_page="No test data, and no people.")
    assert call(second, "POST", "/tasks/skills/rules/accept", 409, revision=seen)["code"] == "stale"
    call(second, "POST", "/tasks/skills/rules/accept")
    assert [send_run(client, RUNS["poor"]).status_code for client in (first, second, organiser)] == [202] * 3
    listed = call(organiser, "GET", "/tasks/skills/rules/acceptances")["rows"]
    assert [(row["user"], row["number"], row["is_current"]) for row in listed] == [
        ("alice", 1, False),
        ("bob", 2, True),
    ]
    assert words(follow(organiser, page(organiser, CAMPAIGN), "Text 1").select_one(".prose")) == "No test data."


def test_a_campaign_that_has_rules_takes_uploads_until_its_organiser_asks_for_acceptance(organiser, alice):
    Task.objects.update(rules_page="As before.")
    save(organiser, CAMPAIGN, "[name=rules_page]", rules_page="As before, with a correction.")
    assert send_run(client_of(alice), RUNS["poor"]).status_code == 202
    save(organiser, CAMPAIGN, "[name=rules_page]", require_acceptance="on")
    assert send_run(client_of(alice), RUNS["poor"]).status_code == 409


@pytest.mark.parametrize("blind", [True, False])
@pytest.mark.parametrize("change", [{"hidden_judgments": False}, {"revealed": ["en"]}], ids=["all", "one"])
def test_judgments_stay_hidden_while_an_extension_runs(organiser, task, alice, blind, change):
    call(organiser, "PATCH", "/tasks/skills", hidden_judgments=True)
    phase = add_phase(task, blind=blind)
    call(organiser, "PATCH", "/tasks/skills", 409, **change)
    close(phase)
    extend(organiser, phase, "alice")
    call(organiser, "PATCH", "/tasks/skills", 409, **change)
    assert client_of(alice).get(f"{BOARD}judgments/").status_code == 403
    phase.extensions.all().delete()
    call(organiser, "PATCH", "/tasks/skills", **change)
    extend(organiser, phase, "alice", 409)


def test_revealing_and_unticking_blind_are_confirmed_on_the_page(organiser, task, alice, client):
    call(organiser, "PATCH", "/tasks/skills", hidden_judgments=True)
    phase = add_phase(task, blind=True)
    run = scored_run(client_of(alice), RUNS["broad"])["id"]
    close(phase)
    extend(organiser, phase, "alice")
    assert (
        "has to stay blind" in save(organiser, phase.url("edit_phase"), "[name=blind]", blind=None, confirmed="on").text
    )
    phase.extensions.all().delete()
    for url, box, opened in (
        (phase.url("edit_phase"), "blind", f"/runs/{run}/"),
        (CAMPAIGN, "hidden_judgments", f"{BOARD}judgments/"),
    ):
        asked = soup_of(save(organiser, url, f"[name={box}]", **{box: None}))
        assert "Nothing is saved yet" in words(asked.select_one("#question"))
        assert client.get(opened).status_code in (403, 404)
        organiser.post(url, form_data(asked, "#question")[0] | {"confirmed": "on"})
        assert client.get(opened).status_code == 200


def test_a_blind_phase_leaves_the_judgments_of_an_open_development_phase_open(organiser, task, admin, client):
    add_phase(task, "Development", datasets=[make_dataset(admin, task, slug="dev")])
    call(
        organiser,
        "POST",
        "/tasks/skills/phases",
        name="Test",
        opens_at="2100-01-01T00:00Z",
        datasets=["en"],
        blind=True,
    )
    assert [client.get(f"/tasks/skills/{slug}/judgments/").status_code for slug in ("dev", "en")] == [200, 403]


@pytest.mark.parametrize("system", ["s", "another name"])
def test_a_team_whose_pick_is_disqualified_can_resubmit_and_gets_no_earlier_run_for_free(
    organiser, task, alice, system
):
    phase, entrant = add_phase(task), client_of(alice)
    picked, _ = (scored_run(entrant, RUNS["poor"])["id"] for _ in range(2))
    call(entrant, "PUT", f"/tasks/skills/phases/{phase.id}/picks", runs=[picked])
    call(organiser, "POST", f"/runs/{picked}/disqualify", reason="Used the test data")
    assert final(organiser, phase) == []
    again = scored_run(entrant, RUNS["sharp"], system)["id"]
    assert final(organiser, phase) == [("alice", again)]


def test_a_solo_entrant_who_forms_a_team_after_the_deadline_is_listed_once(organiser, task, alice):
    phase, entrant = add_phase(task), client_of(alice)
    first = scored_run(entrant, RUNS["poor"])["id"]
    close(phase)
    call(entrant, "POST", "/tasks/skills/team", name="Owls")
    assert [(row["name"], row["runs"]) for row in call(organiser, "GET", "/tasks/skills/entrants")["rows"]] == [
        ("Owls", 1)
    ]
    assert final(organiser, phase) == [("Owls", first)]
    extend(organiser, phase, "Owls")
    second = scored_run(entrant, RUNS["sharp"], "other")["id"]
    assert final(organiser, phase) == [("Owls", second)]


def test_lowering_official_runs_leaves_no_extra_entry_and_tells_the_team(organiser, task, alice):
    phase, entrant = add_phase(task, official_runs=2), client_of(alice)
    ids = [scored_run(entrant, RUNS[name], name)["id"] for name in ("broad", "poor")]
    call(entrant, "PUT", f"/tasks/skills/phases/{phase.id}/picks", runs=ids)
    call(organiser, "PATCH", f"/tasks/skills/phases/{phase.id}", official_runs=1)
    assert final(organiser, phase) == [("alice", ids[1])]
    assert f"Left out: run {ids[0]}." in words(page(entrant, "/tasks/skills/-/team/"))


@pytest.mark.parametrize("leaver", ["alice", "bob"])
def test_leaving_a_team_gives_nobody_a_fresh_quota(organiser, task, alice, bob, leaver):
    add_phase(task, total_quota=1)
    clients = {"alice": client_of(alice), "bob": client_of(bob)}
    scored_run(clients["alice"], RUNS["poor"])
    accept_invitation(bob, create_team(alice, task, "Owls").invitations.get().token)
    call(clients[leaver], "DELETE", f"/tasks/skills/team/members/{leaver}")
    assert [send_run(client, RUNS["poor"]).json()["code"] for client in clients.values()] == ["quota_used"] * 2


def test_the_last_member_can_leave_with_the_runs_and_join_another_team(organiser, task, alice, bob):
    phase, entrant = add_phase(task), client_of(alice)
    create_team(alice, task, "Owls")
    run = scored_run(entrant, RUNS["poor"])["id"]
    call(entrant, "DELETE", "/tasks/skills/team/members/alice")
    assert final(organiser, phase) == [("alice", run)]
    accept_invitation(alice, create_team(bob, task, "Owls").invitations.get().token)
    assert final(organiser, phase) == [("Owls", run)]


def on_final_board(organiser):
    archive = zipfile.ZipFile(io.BytesIO(organiser.get(f"{CAMPAIGN}runs.zip").getvalue()))
    listed = csv.DictReader(io.StringIO(archive.read("runs.csv").decode("utf-8-sig")))
    return {row["system"] for row in listed if row["on_final_board"] == "True"}


def test_after_publication_the_final_board_leads_and_a_disqualification_asks_for_a_correction(
    organiser, task, alice, client
):
    phase = add_phase(task)
    run, baseline = scored_run(client_of(alice), RUNS["broad"])["id"], scored_run(organiser, RUNS["poor"], "bm25")["id"]
    call(organiser, "POST", "/tasks/skills/datasets/en/runs/actions", action="mark_baseline", runs=[baseline])
    assert on_final_board(organiser) == set()
    close(phase)
    call(organiser, "POST", f"/tasks/skills/phases/{phase.id}/publish")
    assert on_final_board(organiser) == {"s", "bm25"}
    overview = page(client, "/tasks/skills/")
    assert words(overview.h2) == "Final board of Test"
    assert column(overview, "System", "final") == ["s", "bm25"]
    for view in ("", "?format=csv", "?format=tex", "thresholds/"):
        assert "unofficial" in client.get(BOARD + view).text

    answer = call(organiser, "POST", f"/runs/{run}/disqualify", reason="Late")
    assert "still on the published final board" in answer["warnings"][-1]
    assert on_final_board(organiser) == {"s", "bm25"}
    for url in ("/tasks/skills/", "/tasks/skills/-/results/1/", "/tasks/skills/-/results/1/?format=md"):
        assert "Disqualified since this board was published" in client.get(url).text
    assert "still has a run that is now disqualified" in words(page(organiser, CAMPAIGN))
    preview = follow(organiser, page(organiser, f"/runs/{run}/"), "preview a correction")
    organiser.post(phase.url("publish"), form_data(preview, "[name=comment]")[0])
    assert on_final_board(organiser) == {"bm25"}
    assert "still on" not in words(page(organiser, f"/runs/{run}/"))
