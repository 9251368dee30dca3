"""A second click, or a reload, sends the very same request again."""

import pytest

from leaderboard.accounts.models import SYSTEM, Team, Token
from leaderboard.catalog.models import Benchmark, Dataset, Invitation, Judgments, NewTexts, Phase, Task
from leaderboard.catalog.services.tasks import edit_task
from leaderboard.common.audit import AuditEntry
from leaderboard.runs.models import Run, Submission
from tests.support.campaign import TASK, add_phase, client_of, close, scored_run
from tests.support.samples import QRELS, QUERIES, RUNS
from tests.support.site import BOARD, file, form_data, page, soup_of, work

PHASE = {"name": "New", "opens_at": "2030-01-01T00:00"}
FORMS = {
    "task": ("/tasks/-/new/", "[name=name]", lambda: {"name": "New"}, Task),
    "benchmark": (
        "/benchmarks/-/new/",
        "[name=name]",
        lambda: {"name": "New", "tasks": Task.objects.get().id},
        Benchmark,
    ),
    "dataset": (f"{TASK}-/upload/", "[name=name]", lambda: {"judgments": file("de", QRELS)}, Dataset),
    "judgments": (
        f"{BOARD}versions/new/",
        "[name=mode]",
        lambda: {"judgments": file("q", QRELS), "mode": "merge"},
        Judgments,
    ),
    "texts": (f"{BOARD}edit/", "[name=name]", lambda: {"queries": file("q", QUERIES)}, NewTexts),
    "run": (f"{BOARD}upload/", "[name=file]", lambda: {"file": file("r", RUNS["poor"])}, Run),
    "submission": (f"{TASK}-/submit/", "[name=file]", lambda: {"file": file("en", RUNS["poor"])}, Submission),
    "phase": (f"{TASK}-/phases/new/", "[name=name]", lambda: PHASE, Phase),
    "team": (f"{TASK}-/team/", "[name=name]", lambda: {"name": "Owls"}, Team),
    "invitation": (f"{TASK}-/campaign/", "[name=role]", dict, Invitation),
}


@pytest.mark.parametrize(("url", "holding", "typed", "model"), FORMS.values(), ids=FORMS)
def test_a_form_that_is_sent_twice_makes_one_thing(dataset, admin, url, holding, typed, model):
    client, before = client_of(admin), model.objects.count()
    data, action = form_data(page(client, url), holding)
    first = client.post(action or url, data | typed())
    made, logged = list(model.objects.values_list("id")), AuditEntry.objects.count()
    second = client.post(action or url, data | typed())
    assert (first.status_code, second.url, len(made)) == (302, first.url, before + 1)
    assert (list(model.objects.values_list("id")), AuditEntry.objects.count()) == (made, logged)


def test_going_back_to_a_form_and_choosing_another_file_uploads_it(dataset, admin):
    client = client_of(admin)
    data, _ = form_data(page(client, f"{BOARD}upload/"), "[name=file]")
    for text in RUNS.values():
        client.post(f"{BOARD}upload/", data | {"file": file("run.txt", text)})
    assert Run.objects.count() == 3


def test_reloading_a_new_token_shows_the_same_one_and_never_revives_it(alice, sign_in):
    client, url = sign_in(alice), "/accounts/profile/"
    data, _ = form_data(page(client, url), "[name=name]")
    first, second = (soup_of(client.post(url, data)) for _ in range(2))
    assert (second.select_one("#token").text, Token.objects.count()) == (first.select_one("#token").text, 1)
    client.post(f"/accounts/tokens/{Token.objects.get().id}/revoke/")
    assert ("has been revoked" in client.post(url, data).text, Token.objects.count()) == (True, 0)
    another = soup_of(client.post(url, form_data(second, "[name=name]")[0]))
    assert another.select_one("#token").text != first.select_one("#token").text


def test_publishing_twice_makes_one_board_and_a_correction_needs_a_change(dataset, task, admin, bob):
    client, phase = client_of(admin), add_phase(task, blind=True)
    scored_run(client_of(bob), RUNS["poor"])
    close(phase)
    data, _ = form_data(page(client, phase.url("publish")), "[name=comment]")
    boards = [client.post(phase.url("publish"), sent).url for sent in (data, data, {})]
    assert boards == [f"{TASK}-/results/1/"] * 3
    edit_task(SYSTEM, task, {"duplicates": "raise"})  # Scores again, to the same figures.
    work()
    assert client.post(phase.url("publish")).url == f"{TASK}-/results/2/"
