"""The site in this process. Jobs run when a test calls `work()`; tests/live has the real worker."""

import pytest
from django.test import Client

from leaderboard.accounts.models import User
from leaderboard.catalog.models import Task
from tests.support.samples import RUNS
from tests.support.site import make_dataset, upload_run, work


@pytest.fixture(autouse=True)
def _site(db, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "files"


@pytest.fixture
def sign_in():
    def signed_in(user):
        client = Client()
        client.force_login(user)
        return client

    return signed_in


@pytest.fixture
def admin():
    return User.objects.create_superuser("admin")


@pytest.fixture
def alice():
    return User.objects.create_user("alice")


@pytest.fixture
def bob():
    return User.objects.create_user("bob")


@pytest.fixture
def task():
    labels = {"1": "nice to have", "2": "secondary", "3": "essential"}
    return Task.objects.create(slug="skills", name="Skills", grade_labels=labels, visibility="public")


@pytest.fixture
def dataset(task, alice):
    return make_dataset(alice, task)


@pytest.fixture
def runs(dataset, alice):
    uploaded = {name: upload_run(alice, dataset, name, text) for name, text in RUNS.items()}
    work()
    return uploaded
