import json

import pytest

from tests.site.judging.steps import (
    JUDGING,
    RUNS,
    TEXTS,
)
from tests.support.campaign import call, client_of
from tests.support.model_server import model_server
from tests.support.site import file, make_dataset, upload_run, work


@pytest.fixture
def organiser(admin, task):
    dataset = make_dataset(admin, task, "q1 0 a 1\nq1 0 b 0\n", documents=file("docs.json", json.dumps(TEXTS)))
    for name, text in RUNS.items():
        upload_run(admin, dataset, name, text)
    work()
    call(client := client_of(admin), "PATCH", "/tasks/skills", assessors=["alice", "bob"], guidelines="Be <strict>.")
    call(client, "POST", f"{JUDGING}/queue")
    work()
    return client


@pytest.fixture(autouse=True)
def assessors(alice, bob):
    return client_of(alice), client_of(bob)


@pytest.fixture
def server(settings):
    with model_server() as running:
        settings.JUDGE_URL, settings.JUDGE_MODEL, settings.JUDGE_KEY = running.url, "org/small", "sk-secret"
        settings.JUDGE_CONCURRENCY = 1
        yield running
