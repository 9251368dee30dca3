from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from leaderboard.accounts.models import SYSTEM, User
from leaderboard.campaigns.services.teams import accept_invitation, create_team, remove_member
from leaderboard.catalog.models import Phase, Task
from leaderboard.catalog.services.judgments import add_judgments
from leaderboard.catalog.services.tasks import edit_task
from leaderboard.runs.jobs import scoring
from leaderboard.runs.models import Charge, Run, Scoring
from tests.support.campaign import HOUR, TASK, add_phase, client_of, close, scored_run, send_run, submit
from tests.support.samples import QRELS, RUNS
from tests.support.site import BOARD, file, make_dataset, page, words, work
from tests.support.writers import zipped

GOOD, BAD = RUNS["broad"], "q1 Q0 a 1 high s\n"
PHASE_FORM = {
    "name": "Test",
    "opens_at": "2030-03-01T09:00",
    "closes_at": "2030-07-01T23:59:59",
    "time_zone": "Europe/Madrid",
    "official_runs": 1,
}


@pytest.fixture
def team(dataset, bob):
    return client_of(bob)


def left(client):
    [phase] = client.get("/api/v1/tasks/skills/phases").json()["rows"]
    return phase["left_today"], phase["left_in_all"]


def test_times_are_written_in_a_time_zone_and_stored_exactly(task, admin):
    client = client_of(admin)
    client.post(f"{TASK}-/phases/new/", PHASE_FORM | {"blind": "on"})
    phase = Phase.objects.get()
    assert (phase.opens_at, phase.closes_at) == (
        datetime(2030, 3, 1, 8, tzinfo=UTC),
        datetime(2030, 7, 1, 21, 59, 59, tzinfo=UTC),
    )
    assert page(client, phase.url("edit_phase")).select_one("#id_closes_at")["value"] == "2030-07-01T23:59:59"
    assert page(client, TASK).select("#phases time")[1]["datetime"] == "2030-07-01T21:59:59+00:00"
    assert Task.objects.get().hidden_judgments


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"closes_at": "2030-02-01T00:00"}, "must close after it opens"),
        ({"opens_at": "2030-03-31T02:30"}, "may be ambiguous or it may not exist"),
        ({"opens_at": "0001-01-01T00:00"}, "between the years"),
        ({"time_zone": "../etc"}, "Select a valid choice"),
        ({"name": "Second"}, "open at the same time on the same dataset"),
    ],
)
def test_a_phase_that_cannot_be_is_refused(dataset, admin, change, error):
    client = client_of(admin)
    client.post(f"{TASK}-/phases/new/", PHASE_FORM)
    assert error in client.post(f"{TASK}-/phases/new/", PHASE_FORM | change).text
    assert Phase.objects.count() == 1


def test_only_an_open_phase_takes_runs(task, team, admin):
    phase = add_phase(task, opens=HOUR, closes=2 * HOUR)
    assert "Test opens at" in send_run(team, GOOD).json()["detail"]
    assert not page(team, f"{BOARD}upload/").select("input[type=file]")
    assert send_run(client_of(admin), GOOD).status_code == 202
    phase.opens_at -= 2 * HOUR
    phase.save()
    assert send_run(team, GOOD).status_code == 202
    close(phase)
    assert "Test closed at" in send_run(team, GOOD).json()["detail"]


def test_a_phase_is_open_from_its_first_instant_to_just_before_its_last(task):
    phase, tick = add_phase(task), timedelta(microseconds=1)
    moments = (phase.opens_at - tick, phase.opens_at, phase.closes_at - tick, phase.closes_at)
    assert [phase.is_open(moment, phase.closes_at) for moment in moments] == [False, True, True, False]


def test_the_time_of_upload_counts_not_the_time_of_scoring(task, team, alice, admin):
    make_dataset(alice, task, slug="de")
    phase = add_phase(task)
    team.post(f"{TASK}-/submit/", {"file": file("late.zip", zipped({"en.txt": GOOD, "de.txt": GOOD}))})
    close(phase)
    assert "not been scored yet" in client_of(admin).post(phase.url("publish")).text
    work()
    assert "late" in page(team, client_of(admin).post(phase.url("publish")).url).select_one("#overall").text


def test_a_phase_takes_only_its_own_datasets(task, team, alice):
    add_phase(task, datasets=[make_dataset(alice, task, slug="de")])
    assert send_run(team, GOOD).status_code == 409
    answer = submit(team, {"en.txt": GOOD, "de.txt": GOOD})
    assert (list(answer["runs"]), answer["notes"]) == (["de"], ['"en.txt" was not used: en is not part of this phase.'])


def test_an_extension_is_for_one_team(task, team, admin, alice):
    phase = add_phase(task, opens=-2 * HOUR, closes=-HOUR)
    until = f"{timezone.now() + HOUR:%Y-%m-%dT%H:%M}"
    client_of(admin).post(phase.url("extend"), {"entrant": "BOB", "closes_at": until})
    assert [send_run(client, GOOD).status_code for client in (team, client_of(alice))] == [202, 409]
    assert "by your extension" in words(page(team, f"{BOARD}upload/"))
    assert "through an extension" in client_of(admin).post(phase.url("publish")).text
    client_of(admin).post(phase.url("extend"), {"entrant": "bob"})
    assert send_run(team, GOOD).status_code == 409


def test_the_daily_quota_starts_again_and_the_total_does_not(task, team):
    add_phase(task, daily_quota=2, total_quota=3)
    assert [send_run(team, GOOD).status_code for _ in range(3)] == [202, 202, 409]
    text = words(page(team, f"{BOARD}upload/"))
    assert "0 of 2 today" in text
    assert "1 of 3 in all" in text
    Charge.objects.update(created_at=timezone.now().replace(hour=0, minute=0, second=0) - timedelta(seconds=1))
    assert send_run(team, GOOD).status_code == 202
    assert "3 in all" in send_run(team, GOOD).json()["detail"]


@pytest.mark.parametrize("scored", [True, False])
def test_deleting_a_run_gives_nothing_back(task, team, scored):
    add_phase(task, total_quota=1)
    run = (scored_run(team, GOOD) if scored else send_run(team, GOOD).json())["id"]
    assert team.delete(f"/api/v1/runs/{run}").status_code == 204
    assert send_run(team, GOOD).status_code == 409


def test_a_refused_file_or_a_fault_uses_nothing(task, team, monkeypatch):
    add_phase(task, total_quota=1)
    assert scored_run(team, BAD)["status"] == submit(team, {"x.txt": GOOD, "y.txt": GOOD})["status"] == "failed"
    with monkeypatch.context() as patch:
        patch.setattr(scoring, "reduce", lambda *arguments: 1 / 0)
        faulty = send_run(team, GOOD).json()["id"]
        for _ in range(3):
            assert left(team) == (None, 0)
            Scoring.objects.update(due_at=timezone.now())
            work()
    assert left(team) == (None, 1)
    assert scored_run(team, GOOD)["status"] == "done"
    retried = team.post(f"/api/v1/runs/{faulty}/retry", {}, content_type="application/json")
    assert (retried.status_code, "none left" in retried.text) == (409, True)


def test_scoring_again_uses_nothing(task, team, dataset, admin):
    add_phase(task, total_quota=2)
    scored_run(team, GOOD)
    refused = scored_run(team, "q3 Q0 a 1 1 s\n")["id"]
    edit_task(SYSTEM, task, {"binary_relevance_threshold": 2})
    add_judgments(admin, dataset, judgments=file("q", QRELS + "q3 0 a 1\n"), mode="replace")
    work(limit=3)
    assert left(team) == (None, 1)
    work()
    assert (left(team), team.get(f"/api/v1/runs/{refused}").json()["status"]) == ((None, 1), "done")


def test_an_archive_for_all_datasets_is_one_and_an_archive_of_systems_is_one_each(task, team, alice):
    make_dataset(alice, task, slug="de")
    add_phase(task, total_quota=3)
    submit(team, {"en.txt": GOOD, "de.txt": GOOD})
    assert "more than is left" in scored_run(team, zipped(dict.fromkeys("abc", GOOD)))["error"]
    assert (left(team), Run.objects.count()) == ((None, 2), 3)
    scored_run(team, zipped(dict.fromkeys("ab", GOOD)))
    assert (left(team), Run.objects.filter(phase=None).count()) == ((None, 0), 0)


def test_each_system_in_a_file_uses_a_place(task, team):
    def holding(tags):
        return "".join(f"q1 Q0 a 1 2.5 {tag}\nq1 Q0 b 2 1.5 {tag}\n" for tag in tags)

    add_phase(task, total_quota=2)
    assert "more than is left" in scored_run(team, holding("xyz"))["error"]
    assert left(team) == (None, 2)
    assert len(scored_run(team, holding("xy"))["unpacked_runs"]) == 1
    assert (left(team), Run.objects.filter(phase=None).count()) == ((None, 0), 0)


def test_a_quota_is_the_teams_and_changing_teams_frees_nothing(task, team, bob):
    add_phase(task, total_quota=2)
    scored_run(team, GOOD)
    carol = User.objects.create_user("carol")
    owls = create_team(carol, task, "Owls")
    accept_invitation(bob, owls.invitations.get().token)
    assert scored_run(client_of(carol), GOOD)["team"] == "Owls"
    assert left(team) == (None, 0)
    remove_member(bob, owls, bob)
    create_team(bob, task, "Larks")
    assert send_run(team, GOOD).status_code == 409


def test_an_upload_can_be_checked_without_using_the_quota(task, dataset, bob):
    client, phase = client_of(bob), add_phase(task, total_quota=2)

    def check(**plan):
        return client.post("/api/v1/tasks/skills/check-upload", plan, "application/json")

    assert [check(dataset="en", count=count).status_code for count in (2, 2, 3)] == [200, 200, 409]
    assert "tags: Keep each within 50" in check(tags=["x" * 51]).text
    [note] = check(archives={"all.zip": ["run_en.trec", "run_spansh.trec"]}).json()["notes"]
    assert note.startswith('"run_spansh.trec" was not used')
    close(phase)
    assert "No phase is open" in check().text
