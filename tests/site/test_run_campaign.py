import csv
import hashlib
import io
import zipfile

import pytest

from leaderboard.accounts.models import SYSTEM, User
from leaderboard.catalog.models import Task
from leaderboard.catalog.services.judgments import add_judgments
from leaderboard.catalog.services.tasks import delete_task
from leaderboard.runs.models import Run
from tests.support.campaign import TASK, add_phase, client_of, close, scored_run, send_run, submit
from tests.support.samples import RUNS
from tests.support.site import BOARD, TASK_FORM, column, file, make_dataset, page, rows, words, work

pytestmark = pytest.mark.slow

TEAM, CHANGE_TEAM, CAMPAIGN = f"{TASK}-/team/", f"{TASK}-/team/change/", f"{TASK}-/campaign/"


@pytest.fixture
def organiser(task):
    user = User.objects.create_user("olga")
    task.memberships.create(user=user, role="organiser")
    return client_of(user)


@pytest.fixture
def owls(dataset, bob):
    client = client_of(bob)
    client.post(TEAM, {"name": "Owls"})
    return client


def link(soup, kind):
    return soup.select_one(f"#{kind}-link").text.removeprefix("http://testserver")


def both(name):
    return {"en.txt": RUNS[name], "de.txt": RUNS[name]}


def test_team_mates_share_systems_and_runs(owls, alice, client):
    mate, first = client_of(alice), scored_run(owls, RUNS["poor"], "ours")
    assert mate.delete(f"/api/v1/runs/{first['id']}").status_code == 403
    mate.post(link(page(owls, TEAM), "team"))
    scored_run(mate, RUNS["sharp"], "ours")
    assert column(page(client, BOARD), "Owner") == ["Owls"]
    assert mate.delete(f"/api/v1/runs/{first['id']}").status_code == 204


def test_a_revoked_link_is_dead_and_a_removed_member_loses_the_runs(owls, alice, bob):
    mate, old = client_of(alice), link(page(owls, TEAM), "team")
    owls.post(CHANGE_TEAM, {"action": "revoke"})
    assert mate.post(old).status_code == 404
    owls.post(CHANGE_TEAM, {"action": "new_link"})
    mate.post(new := link(page(owls, TEAM), "team"))
    run = scored_run(mate, RUNS["poor"])["id"]
    assert mate.post(CHANGE_TEAM, {"action": "remove", "member": bob.id}).status_code == 403
    owls.post(CHANGE_TEAM, {"action": "remove", "member": alice.id})
    assert (mate.delete(f"/api/v1/runs/{run}").status_code, mate.post(new).status_code) == (403, 404)


def test_a_user_has_one_team_in_a_task(owls, alice):
    other = client_of(alice)
    assert "is taken" in other.post(TEAM, {"name": "owls"}).text
    other.post(TEAM, {"name": "Larks"})
    assert "already in the team Larks" in other.post(link(page(owls, TEAM), "team")).text


def test_an_invitation_only_task_takes_the_invited_alone(owls, organiser, alice, bob):
    team_link, outsider = link(page(owls, TEAM), "team"), client_of(alice)
    organiser.post(CAMPAIGN, {"invitation_only": "on"})
    outsider.post(team_link)
    assert send_run(outsider, RUNS["poor"]).status_code == 403
    for role in ("participant", "viewer"):
        organiser.post(f"{CAMPAIGN}invite/", {"role": role})
    links = {role: link(page(organiser, CAMPAIGN), role) for role in ("participant", "viewer")}
    outsider.post(links["participant"])
    owls.post(links["viewer"])
    owls.post(links["participant"])
    assert [send_run(client, RUNS["poor"]).status_code for client in (outsider, owls)] == [202, 403]
    organiser.post(f"{CAMPAIGN}invite/", {"role": "participant", "revoke": ""})
    page(owls, links["participant"], 404)
    assert organiser.post(f"{CAMPAIGN}invite/", {"role": "organiser"}).status_code == 400


def test_editing_a_task_keeps_its_campaign(task, organiser, bob):
    task.memberships.create(user=bob, role="viewer")
    organiser.post(CAMPAIGN, {"hidden_judgments": "on", "rules_page": "Be fair."})
    organiser.post(f"{TASK}-/edit/", TASK_FORM | {"name": "Renamed", "organisers": "olga", "viewers": "bob"})
    organiser.patch("/api/v1/tasks/skills", {"description": "New"}, content_type="application/json")
    task.refresh_from_db()
    assert (task.name, task.description, task.hidden_judgments, task.rules_page) == ("Renamed", "New", True, "Be fair.")
    assert task.memberships.get(user=bob).role == "viewer"


def test_the_rules_are_markdown_and_nothing_in_them_runs(task, organiser, client):
    rules = "# Rules\n**No** [x](javascript:alert(1)) <script>alert(1)</script> ![i](/a.png) [ok](https://example.org)"
    organiser.post(CAMPAIGN, {"rules_page": rules})
    prose = page(client, f"{TASK}-/rules/").select_one(".prose")
    assert {tag.name for tag in prose.find_all()} == {"h2", "p", "strong", "a"}
    assert [a["href"] for a in prose.select("a")] == ["/a.png", "https://example.org"]


@pytest.fixture
def phase(task, dataset, alice):
    make_dataset(alice, task, slug="de")
    Task.objects.update(hidden_judgments=True)
    return add_phase(task, blind=True)


def test_a_team_picks_its_official_runs_until_the_deadline(phase, owls, organiser, alice):
    picked, latest = (list(submit(owls, both(name), name)["runs"].values()) for name in ("sharp", "poor"))
    rival = list(submit(client_of(alice), both("broad"), "broad")["runs"].values())
    for wrong, why in ((picked + latest, "can have 1"), (rival, "not one of your valid runs")):
        assert why in owls.post(phase.url("official"), {"runs": wrong}, follow=True).text
    owls.post(phase.url("official"), {"runs": [picked[0], latest[1]]})
    assert "would be incomplete" in words(page(owls, TEAM))
    owls.post(phase.url("official"), {"runs": picked})
    close(phase)
    assert "is not open" in owls.post(phase.url("official"), {"runs": latest}, follow=True).text
    run = f"/api/v1/runs/{picked[0]}"
    assert (
        owls.delete(run).status_code
        == owls.patch(run, {"system": "x"}, content_type="application/json").status_code
        == 403
    )
    assert owls.post(f"{BOARD}organise/", {"runs": picked[0], "action": "archive"}).status_code in (403, 404)
    final = page(owls, organiser.post(phase.url("publish")).url)
    assert [(row[1], row[2]) for row in rows(final, "overall")] == [("sharp", "Owls"), ("broad", "alice")]


def test_picks_survive_forming_a_team_and_leaving_it(phase, bob):
    client = client_of(bob)
    picked = submit(client, both("sharp"))["runs"]["en"]
    client.post(phase.url("official"), {"runs": picked})
    client.post(TEAM, {"name": "Owls"})
    run = client.get(f"/api/v1/runs/{picked}").json()
    assert (run["team"], run["official"]) == ("Owls", True)
    client.post(CHANGE_TEAM, {"action": "remove", "member": bob.id})
    run = client.get(f"/api/v1/runs/{picked}").json()
    assert (run["team"], run["official"]) == (None, True)


def test_a_cancelled_run_cannot_be_brought_back_after_the_deadline(phase, owls):
    run = send_run(owls, RUNS["sharp"]).json()["id"]
    owls.post(f"/runs/{run}/cancel/")
    close(phase)
    assert owls.post(f"/runs/{run}/retry/").status_code == 403


def test_with_no_picks_the_latest_complete_system_counts(phase, owls, organiser):
    for name in ("poor", "sharp"):
        submit(owls, both(name), name)
    scored_run(owls, RUNS["broad"], "an afterthought")
    close(phase)
    assert column(page(owls, organiser.post(phase.url("publish")).url), "System", "overall") == ["sharp"]


def test_a_disqualified_run_leaves_the_boards_and_nothing_takes_its_place(phase, owls, organiser, alice, client):
    submit(owls, both("poor"))
    run = submit(owls, both("sharp"))["runs"]["en"]
    assert "required" in organiser.post(f"/runs/{run}/disqualify/", {"reason": " "}).text
    organiser.post(f"/runs/{run}/disqualify/", {"reason": "Trained on the test set"})
    assert "Trained on the test set" in words(page(owls, f"/runs/{run}/"))
    assert owls.delete(f"/api/v1/runs/{run}").status_code == 403
    close(phase)
    assert "incomplete: lacks en" in words(page(client, organiser.post(phase.url("publish")).url))
    listed = "/api/v1/tasks/skills/datasets/en/leaderboard?rows=all"
    assert (client.get(listed).json()["count"], "Trained" in words(page(client, f"/runs/{run}/"))) == (1, False)
    organiser.post(f"/runs/{run}/disqualify/", {"reinstate": ""})
    assert client.get(listed).json()["count"] == 2


def test_baselines_are_the_organisers_and_reach_the_final_board(phase, owls, organiser):
    for slug in ("en", "de"):
        organiser.post(f"{TASK}{slug}/upload/", {"file": file("bm25.txt", RUNS["poor"]), "baseline": "on"})
    organiser.post(f"{BOARD}upload/", {"file": file("a trial.txt", RUNS["poor"])})
    own = submit(owls, both("sharp"))["runs"]["en"]
    assert owls.post(f"{BOARD}organise/", {"runs": own, "action": "mark_baseline"}).status_code == 403
    close(phase)
    assert column(page(owls, organiser.post(phase.url("publish")).url), "System", "overall") == ["s", "bm25 baseline"]


@pytest.mark.parametrize("hidden", [True, False])
def test_a_final_board_never_changes_and_a_correction_is_another(
    phase, owls, organiser, dataset, admin, alice, client, hidden
):
    submit(owls, both("sharp"), "=sharp")
    submit(client_of(alice), both("broad"), "broad")
    Task.objects.update(hidden_judgments=hidden)
    assert organiser.post(phase.url("publish")).status_code == 409
    close(phase)
    exports = [{"format": name, "table": table} for name in ("csv", "json", "tex") for table in ("overall", "board-en")]
    previewed = [organiser.get(phase.url("publish"), query).text for query in exports]
    first = organiser.post(phase.url("publish")).url
    assert ("interval" in words(page(client, first).select_one("#board-en"))) != hidden
    assert organiser.post(phase.url("delete_phase")).status_code == 409

    add_judgments(admin, dataset, judgments=file("q", "q1 0 b 3\nq2 0 f 3\n"), mode="replace")
    assert "scored again" in organiser.post(phase.url("publish")).text
    work()
    assert [client.get(first, query).text for query in exports] == previewed
    tables = client.get("/api/v1/tasks/skills/results/1").json()["tables"]
    second = organiser.post(phase.url("publish"), {"comment": "Regraded."}).url
    Run.objects.all().delete()
    after = client.get("/api/v1/tasks/skills/results/1").json()["tables"]
    assert all(after[name]["rows"] == table["rows"] for name, table in tables.items())
    assert all("since published a correction" in client.get(first, query).text for query in exports)
    assert [column(page(client, url), "System", "overall")[0] for url in (first, second)] == ["=sharp", "broad"]
    assert "a correction. Regraded." in words(page(client, first))
    assert client.get("/api/v1/tasks/skills/results/1").json()["tables"]["overall"]["rows"][0]["rank"] == 1
    delete_task(SYSTEM, phase.task)
    page(client, first, 404)


def test_the_archive_holds_every_run_and_score(phase, owls, organiser):
    runs = submit(owls, both("broad"), "=cmd")["runs"]
    failed = scored_run(owls, "nonsense")["id"]
    archive = zipfile.ZipFile(io.BytesIO(organiser.get(f"{CAMPAIGN}runs.zip").getvalue()))

    def table(name):
        return list(csv.DictReader(io.StringIO(archive.read(name).decode("utf-8-sig"))))

    listed = {int(row["run"]): row for row in table("runs.csv")}
    assert [listed[run]["entered"] for run in (*runs.values(), failed)] == ["True", "True", "False"]
    assert all(hashlib.sha256(archive.read(row["file"])).hexdigest() == row["sha256"] for row in listed.values())
    maps = [row for row in table("scores.csv") if (row["metric"], row["dataset"]) == ("map", "en")]
    assert [float(row["value"]) for row in maps] == pytest.approx([1, 1 / 3, 1 / 6])
    assert (maps[0]["system"], len(table("per-query/de.csv"))) == ("'=cmd", 2)


def test_what_could_change_the_winner_is_logged(phase, owls, organiser):
    run = submit(owls, both("sharp"))["runs"]["en"]
    organiser.post(f"{BOARD}upload/", {"file": file("bm25.txt", RUNS["poor"]), "baseline": "on"})
    work()
    organiser.post(f"/runs/{run}/disqualify/", {"reason": "<late>"})
    organiser.post(phase.url("extend"), {"entrant": "Owls", "closes_at": "2100-01-01T00:00"})
    organiser.post(phase.url("extend"), {"entrant": "Owls"})
    organiser.get(f"{CAMPAIGN}runs.zip")
    close(phase)
    organiser.post(phase.url("publish"))
    organiser.post(CAMPAIGN, {"confirmed": "on", "daily_quota": 10})
    organiser.patch("/api/v1/tasks/skills", {"preset": "workrb"}, content_type="application/json")
    texts = list(phase.task.audit_log.filter(actor="olga").order_by("id").values_list("text", flat=True))
    verbs = ["Added", "Disqualified", "Extended", "Withdrew", "Downloaded", "Published", "Revealed", "Changed"]
    assert [text.split()[0] for text in texts] == verbs
    assert texts[-1] == 'Changed the preset from "default" to "workrb".'
    assert f"Disqualified run {run} (s, by Owls, on en): <late>" in words(page(organiser, f"{CAMPAIGN}log/"))


def test_a_team_mends_its_name_and_the_organisers_see_who_takes_part(phase, owls, organiser, task):
    solo = User.objects.create_user("solo")
    scored_run(client_of(solo), RUNS["poor"])
    scored_run(owls, RUNS["broad"])
    assert "is taken" in owls.post(f"{TASK}-/team/change/", {"action": "rename", "name": "SOLO"}, follow=True).text
    owls.post(f"{TASK}-/team/change/", {"action": "rename", "name": "Night owls"})
    soup = page(organiser, f"{TASK}-/campaign/")
    assert [row[:2] for row in rows(soup, "entrants")] == [["Night owls", "1"], ["solo", "1"]]
    assert "to Night owls" in words(soup.select_one("#log"))


def test_organisers_are_told_when_a_final_board_is_out_of_date(phase, owls, organiser, client):
    def warned():
        return "have changed since" in words(page(organiser, f"{TASK}-/campaign/"))

    scored_run(owls, RUNS["broad"])
    close(phase)
    organiser.post(phase.url("publish"))
    assert not warned()
    organiser.post(f"{TASK}en/versions/new/", {"judgments": file("more", "q1 0 x 1\n"), "mode": "merge"})
    work()
    assert warned()
    board = organiser.post(phase.url("publish")).url
    assert (warned(), "It corrects an earlier one" in words(page(client, board))) == (False, True)
