import pytest
from django.test import Client

from leaderboard.accounts.models import User
from leaderboard.accounts.services import issue_token
from leaderboard.catalog.models import Dataset, Task
from leaderboard.runs.models import Run
from tests.support.samples import QRELS, RUNS
from tests.support.site import BOARD, TASK_FORM, file, page, upload_run, words, work


@pytest.fixture
def clients(task, admin, bob, sign_in):
    users = {role: User.objects.create_user(role) for role in ("organiser", "participant")}
    for role, user in users.items():
        task.memberships.create(user=user, role=role)
    found = {role: sign_in(user) for role, user in (users | {"admin": admin, "user": bob}).items()}
    for role, user in (users | {"admin": admin, "user": bob}).items():
        found[role].defaults["HTTP_AUTHORIZATION"] = f"Bearer {issue_token(user, user)}"
    return found | {"visitor": Client()}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("visibility", "shut_out"), [("public", set()), ("signed-in", {"visitor"}), ("private", {"visitor", "user"})]
)
def test_who_can_read(clients, runs, visibility, shut_out):
    Task.objects.update(visibility=visibility)
    run, api = runs["broad"].id, "/api/v1/tasks/skills/datasets/en"
    urls = ["/tasks/skills/", *(BOARD + part for part in ("", "thresholds/", "about/", "judgments/"))]
    urls += [f"/runs/{run}/", f"/runs/{run}/file/", api, f"{api}/leaderboard", f"/api/v1/runs/{run}"]
    for role, client in clients.items():
        assert {client.get(url).status_code for url in urls} == {404 if role in shut_out else 200}, role
        assert ("Skills" in words(page(client, "/"))) == (role not in shut_out)


def test_others_cannot_change_what_is_not_theirs(clients, runs):
    run = runs["broad"].id
    urls = ["/tasks/-/new/", "/tasks/skills/-/edit/", f"{BOARD}delete/", f"/runs/{run}/edit/", f"/runs/{run}/delete/"]
    for url in urls:
        data = TASK_FORM | {"name": "Taken over", "system": "taken over"}
        assert [clients[role].post(url, data).status_code for role in ("user", "participant")] == [403, 403]
        assert clients["visitor"].post(url, data).url.startswith("/accounts/login/")
    assert (Task.objects.get().name, Run.objects.get(id=run).system.name) == ("Skills", "broad")
    clients["organiser"].post(f"/runs/{run}/delete/")
    assert not Run.objects.filter(id=run).exists()


def test_a_task_can_keep_datasets_to_its_organisers(clients):
    Task.objects.update(dataset_uploaders="organisers")
    for role, client in clients.items():
        client.post("/tasks/skills/-/upload/", {"slug": role, "judgments": file("q", QRELS)})
        client.post("/api/v1/tasks/skills/datasets", {"slug": f"{role}-api", "judgments": file("q", QRELS)})
    assert {dataset.slug for dataset in Dataset.objects.all()} == {"admin", "admin-api", "organiser", "organiser-api"}


def test_an_owner_cannot_delete_a_dataset_with_others_runs(dataset, alice, bob, sign_in):
    upload_run(bob, dataset, "theirs", RUNS["poor"])
    assert sign_in(alice).post(f"{BOARD}delete/").status_code == 403


def test_a_file_that_was_not_scored_is_only_its_owners(dataset, alice, bob, sign_in):
    url = f"/runs/{upload_run(alice, dataset, 'oops', 'my diary').id}/file/"
    assert [sign_in(user).get(url).status_code for user in (alice, bob)] == [200, 403]


def test_only_those_who_can_mend_a_file_see_it_quoted(dataset, alice, bob, sign_in, client):
    url = upload_run(alice, dataset, "oops", "my-secret").get_absolute_url()
    work()
    assert ["my-secret" in sign_in(user).get(url).text for user in (alice, bob)] == [True, False]
    assert "could not be used" in client.get(f"/api/v1{url[:-1]}").json()["error"]
