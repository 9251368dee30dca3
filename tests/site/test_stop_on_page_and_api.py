"""The API stops where the page stops."""

import json

import pytest

from tests.support.campaign import TASK, call, client_of, scored_run, send_run
from tests.support.samples import QRELS, QUERIES, RUNS
from tests.support.site import BOARD, file, form_data, make_dataset, page, press, words, work

DATASET = "/tasks/skills/datasets/en"
SPANISH = "q1 0 uno 1\n"
FIRST_VERSIONS = {
    "a run": (json.dumps({q: {f"d{n}": 100 - n for n in range(20)} for q in ("q1", "q2")}), "doubtful_judgments"),
    "queries": (QUERIES, "texts_as_judgments"),
    "header": ("query_id,text\nq1,data engineer\nq2,pastry chef\n", "texts_as_judgments"),
    "counts": ("q1\thow to pay\t12\nq2\twho ships it\t3\nq3\thow to pay\t7\n", "texts_as_judgments"),
    "no spaces": ("q1\t如何申请退款\nq2\t什么时候发货\n", "texts_as_judgments"),
    "bare ids": ("id,query\n1,ps5\n2,xbox\n", "texts_as_judgments"),
    "questions": (json.dumps({"1": "How do refunds work?", "2": "Who ships?", "3": "ps5"}), "texts_as_judgments"),
}
LATER_VERSIONS = {
    "changed grades": ("merge", "q1 0 a 0\n", "would_change_grades", "Change the existing grades too"),
    "another dataset's file": ("replace", SPANISH, "foreign_judgments", "Use it anyway"),
    "other queries": ("replace", "q7 0 a 1\n", "foreign_judgments", "Use it anyway"),
    "rewritten ids": ("fill", "7 0 b 1\n", "rewritten_queries", "Use it anyway"),
}


def state(client, path):
    work()
    found = call(client, "GET", path)
    return found["error_code"] or found["status"]


@pytest.mark.parametrize(("text", "code"), FIRST_VERSIONS.values(), ids=FIRST_VERSIONS)
def test_a_first_version_that_may_be_the_wrong_file(task, alice, text, code):
    owner, datasets = client_of(alice), "/tasks/skills/datasets"
    owner.post(f"{TASK}-/upload/", {"judgments": file("en", text)})
    owner.post(f"/api/v1{datasets}", {"judgments": file("de", text), "slug": "de"})
    owner.post(f"/api/v1{datasets}", {"judgments": file("fr", text), "slug": "fr", "use_anyway": True})
    assert [state(owner, f"{datasets}/{slug}") for slug in ("en", "de", "fr")] == [code, code, "done"]
    call(owner, "POST", f"{datasets}/de/retry")
    assert state(owner, f"{datasets}/de") == code
    call(owner, "POST", f"{datasets}/de/retry", use_anyway=True)
    press(owner, page(owner, BOARD), "Use it anyway")
    assert [state(owner, f"{datasets}/{slug}") for slug in ("en", "de")] == ["done", "done"]


@pytest.mark.parametrize(
    "text",
    [
        "query_id,doc_id\nq1,Refund policy\nq2,Terms of sale\n",
        '{"q1": ["Refund policy"], "q2": ["Shipping"]}',
        '{"How do refunds work?": ["refunds"], "Who ships?": ["shipping"]}',
    ],
)
def test_a_golden_set_is_not_taken_for_queries(task, alice, text):
    assert make_dataset(alice, task, text).has_board


@pytest.mark.parametrize("front", ["page", "api", "api at once"])
@pytest.mark.parametrize(("mode", "text", "code", "button"), LATER_VERSIONS.values(), ids=LATER_VERSIONS)
def test_a_later_version_that_needs_a_word(task, alice, front, mode, text, code, button):
    make_dataset(alice, task, SPANISH, "es")
    make_dataset(alice, task, QRELS + "007 0 a 1\n")
    owner, sent = client_of(alice), {"judgments": file("new", text), "mode": mode}
    url = f"{BOARD}versions/new/" if front == "page" else f"/api/v1{DATASET}/judgments"
    owner.post(url, sent | {"use_anyway": front == "api at once"})
    if front != "api at once":
        assert state(owner, f"{DATASET}/judgments/2") == code
    if front == "page":
        press(owner, page(owner, f"{BOARD}versions/"), button)
    elif front == "api":
        call(owner, "POST", f"{DATASET}/retry", use_anyway=True)
    assert state(owner, f"{DATASET}/judgments/2") == "done"


@pytest.mark.parametrize("how", ["created", "patched", "page"])
def test_writing_rules_turns_on_their_acceptance(admin, bob, how):
    organiser, rules = client_of(admin), {"rules_page": "Be fair."}
    call(organiser, "POST", "/tasks", slug="skills", name="S", visibility="public", **rules if how == "created" else {})
    if how == "patched":
        call(organiser, "PATCH", "/tasks/skills", **rules)
    if how == "page":
        organiser.post(
            f"{TASK}-/campaign/", form_data(page(organiser, f"{TASK}-/campaign/"), "#id_rules_page")[0] | rules
        )
    organiser.post("/api/v1/tasks/skills/datasets", {"slug": "en", "judgments": file("q", QRELS)})
    assert send_run(client_of(bob), RUNS["poor"]).json()["code"] == "rules_not_accepted"
    call(organiser, "PATCH", "/tasks/skills", require_acceptance=False)
    call(organiser, "PATCH", "/tasks/skills", rules_page="Be kind.")
    assert scored_run(client_of(bob), RUNS["poor"])["status"] == "done"
    assert "Be kind." in words(page(organiser, f"{TASK}-/rules/"))


def test_an_answer_from_a_stale_page_is_not_applied_to_another_file(dataset, alice):
    owner = client_of(alice)
    owner.post(f"{BOARD}versions/new/", {"judgments": file("new", "q1 0 a 0\n"), "mode": "merge"})
    work()
    stale = page(owner, f"{BOARD}versions/")
    owner.post(f"{BOARD}versions/new/", {"judgments": file("new", "q7 0 a 1\n"), "mode": "replace"})
    work()
    assert press(owner, stale, "Change the existing grades too").status_code == 409
    assert state(owner, f"{DATASET}/judgments/2") == "foreign_judgments"
