"""Nobody changes what is not theirs."""

import pytest

from leaderboard.campaigns.services.teams import accept_invitation, create_team
from leaderboard.catalog.models import Task
from tests.support.campaign import add_phase, call, client_of, scored_run
from tests.support.samples import QRELS, RUNS
from tests.support.site import BOARD, file, follow, make_dataset, page, upload_run, words


def test_a_dataset_counts_overall_only_by_an_organisers_word(task, admin, alice, bob):
    organiser = client_of(admin)
    for slug in ("en", "de"):
        upload_run(alice, make_dataset(admin, task, slug=slug, counts=False), "s", RUNS["broad"])
    make_dataset(bob, task, slug="mine", counts=False)

    def ranks():
        return [row["rank"] for row in call(organiser, "GET", "/tasks/skills/leaderboard")["rows"]]

    assert ranks() == [1]
    assert "does not count" in words(page(client_of(bob), "/tasks/skills/mine/about/"))
    call(client_of(bob), "PATCH", "/tasks/skills/datasets/mine", 403, counts=True)
    call(organiser, "PATCH", "/tasks/skills/datasets/mine", counts=True)
    assert ranks() == [None]


def test_a_datasets_owner_who_is_now_a_viewer_cannot_upload_judgments(dataset, alice):
    dataset.task.memberships.create(user=alice, role="viewer")
    for url in (f"{BOARD}versions/new/", "/api/v1/tasks/skills/datasets/en/judgments"):
        assert client_of(alice).post(url, {"judgments": file("q", QRELS), "mode": "replace"}).status_code == 403


def test_another_accounts_address_is_refused(alice, bob):
    assert client_of(bob).post("/accounts/email/", {"email": "bob@example.org"}).status_code == 302
    assert (
        "Another account has this address"
        in client_of(alice).post("/accounts/email/", {"email": "Bob@Example.org"}).text
    )
    alice.refresh_from_db()
    assert alice.email == ""


@pytest.fixture
def owls(dataset, alice, bob):
    """Bob has a blind run of his own in a task that his team has not entered."""
    team = create_team(alice, Task.objects.create(slug="first", name="First", visibility="public"), "Owls")
    accept_invitation(bob, team.invitations.get().token)
    add_phase(dataset.task, blind=True)
    return scored_run(client_of(bob), RUNS["broad"])["id"]


def test_entering_a_team_takes_no_runs_of_a_team_mate(owls, alice, bob):
    assert call(client_of(alice), "POST", "/tasks/skills/team/enter", 409, name="Owls")["code"] == "member_has_runs"
    call(client_of(alice), "GET", f"/runs/{owls}", 404)
    call(client_of(bob), "POST", "/tasks/skills/team/enter", name="Owls")
    assert call(client_of(alice), "GET", f"/runs/{owls}")["team"] == "Owls"


def test_remove_and_leave_ask_first_and_an_author_keeps_sight_of_their_run(owls, alice, bob):
    first, second = client_of(alice), client_of(bob)
    call(second, "POST", "/tasks/skills/team/enter", name="Owls")
    team_page = page(first, "/tasks/skills/-/team/")
    assert [words(follow(first, team_page, link).h1) for link in ("Leave", "Remove")] == [
        "Leave Owls?",
        "Remove bob from Owls?",
    ]
    assert call(first, "GET", "/tasks/skills/team")["members"] == ["alice", "bob"]
    first.post(f"/tasks/skills/-/team/remove/{bob.id}/")
    assert call(first, "GET", "/tasks/skills/team")["members"] == ["alice"]
    assert second.get(f"/runs/{owls}/file/").getvalue().decode() == RUNS["broad"]
    call(second, "DELETE", f"/runs/{owls}", 403)
