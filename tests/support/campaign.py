import json
from datetime import timedelta

from django.test import Client
from django.utils import timezone

from leaderboard.accounts.services import issue_token
from tests.support.site import file, work
from tests.support.writers import zipped

HOUR = timedelta(hours=1)
TASK = "/tasks/skills/"


def client_of(user):
    """Signed in for pages and for the API."""
    client = Client(headers={"Authorization": f"Bearer {issue_token(user, user)}"})
    client.force_login(user)
    return client


def add_phase(task, name="Test", opens=-HOUR, closes=HOUR, datasets=(), **settings):
    now = timezone.now()
    times = {"opens_at": now + opens, "closes_at": closes and now + closes}
    phase = task.phases.create(name=name, **times, **settings)
    phase.datasets.set(datasets or task.datasets.all())
    phase.datasets.update(awaits_phase=False)
    return phase


def close(phase):
    phase.closes_at = timezone.now()
    phase.save(update_fields=["closes_at"])


def send_run(client, content, system="s", dataset="en", task="skills"):
    return client.post(
        f"/api/v1/tasks/{task}/datasets/{dataset}/runs", {"file": file("run.txt", content), "system": system}
    )


def scored_run(client, content, system="s", **where):
    response = send_run(client, content, system, **where)
    assert response.status_code == 202, response.text
    work()
    return client.get(f"/api/v1/runs/{response.json()['id']}").json()


def submit(client, files, system="s", **fields):
    response = client.post(
        "/api/v1/tasks/skills/submissions", {"file": file("all.zip", zipped(files)), "system": system, **fields}
    )
    assert response.status_code == 202, response.text
    work()
    return client.get(f"/api/v1/submissions/{response.json()['id']}").json()


def call(client, method, path, /, status=None, **body):
    """The JSON answer of an API call under /api/v1."""
    response = client.generic(method, f"/api/v1{path}", json.dumps(body), "application/json")
    assert response.status_code == status if status else response.status_code < 300, response.text
    return response.json() if response.content else None
