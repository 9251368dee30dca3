import json

import pytest

from leaderboard.assessing.models import ModelJudging
from leaderboard.jobs.attempts import claim_next
from tests.site.judging.steps import (
    JUDGING,
    LONG,
    SCREEN,
    TEXTS,
    ask,
    press,
    state,
)
from tests.site.test_add_judges import grades, scores
from tests.support.campaign import call, client_of
from tests.support.model_server import by_last_word, completion, document_of, error
from tests.support.site import BOARD, file, form_data, make_dataset, page, soup_of, upload_run, words, work


def test_without_a_model_the_page_says_how_to_set_one_up(organiser):
    assert "RANKBOARD_JUDGE_URL" in words(page(organiser, f"{BOARD}judging/"))
    assert call(organiser, "POST", f"{JUDGING}/model", status=409)["code"] == "no_model"
    call(organiser, "POST", f"{JUDGING}/model", status=422, url="http://elsewhere.invalid")


def test_a_model_is_tried_on_a_sample_and_then_fills_the_gaps(organiser, server):
    text = words(page(organiser, f"{BOARD}judging/"))
    assert all(
        part in text for part in (f"go to 127.0.0.1:{server.server_port}", "3 pairs, about", "not been measured")
    )
    assert ("sk-secret" in text, server.requests) == (False, [])
    ask(organiser, "sample")
    assert claim_next() is None  # It takes no process that scores.
    work()
    assert "50% the same grade, in 2 pairs" in words(page(organiser, f"{BOARD}judging/"))

    server.answer = lambda r: completion("Perhaps 0") if "junk" in document_of(r) else by_last_word(r)
    ask(organiser, "gaps")
    work()
    assert LONG in map(document_of, server.requests)
    assert "Be <strict>." in server.requests[0]["messages"][0]["content"]
    found = call(organiser, "GET", JUDGING)["model"]["gaps"]
    assert (found["graded"], found["unusable"]) == (2, 1)

    call(organiser, "POST", f"{JUDGING}/model/apply", id=found["id"], judge="trial")
    work()
    assert [next(iter(scores(organiser, judge=name))) for name in ("official", "trial")] == ["old-system", "new-system"]
    version = call(organiser, "POST", f"{JUDGING}/model/apply", id=found["id"])
    work()
    assert (version["model"], version["prompt"]) == ("org/small", server.requests[0]["messages"][0]["content"])
    assert grades(organiser, 2) == grades(organiser, judge="trial")
    assert (grades(organiser, 2)["q1", "n"], ("q1", "x") in grades(organiser, 2)) == ((3, "model:org/small"), False)


def test_a_failed_job_keeps_its_grades_and_a_persons_grade_comes_first(organiser, assessors, server):
    server.answer = lambda request: error(401, "sk-secret is wrong") if server.requests[1:] else by_last_word(request)
    ask(organiser, "gaps")
    work()
    assert "answered 401: [key] is wrong" in words(page(organiser, f"{BOARD}judging/"))
    server.answer, server.requests = by_last_word, []
    ask(organiser, "gaps")
    work()
    assert len(server.requests) == 2
    press(assessors[0], press(assessors[0], page(assessors[0], SCREEN)), grade="1")
    call(organiser, "POST", f"{JUDGING}/model/apply", id=ModelJudging.objects.get().id)
    work()
    call(organiser, "POST", f"{JUDGING}/apply")
    work()
    assert grades(organiser, 3)["q1", "n"] == (1, "people:alice")


def test_a_stale_page_sends_nothing_under_a_prompt_that_was_edited_since(organiser, server):
    data, action = form_data(page(organiser, f"{BOARD}judging/"), "#ask-gaps button")
    call(organiser, "PATCH", "/tasks/skills", judge_prompt="Say a number.")
    assert "has changed" in words(soup_of(organiser.post(action, data | {"start": "gaps"}, follow=True)))
    ask(organiser, "gaps")
    call(organiser, "POST", f"{JUDGING}/model/cancel")
    work()
    assert server.requests == []
    ask(organiser, "gaps")
    work()
    assert {request["messages"][0]["content"] for request in server.requests} == {"Say a number."}


@pytest.mark.parametrize(("others", "asked"), [(["red shoes", "tv"], 3), (["q1", "q2"], 0)])
def test_an_id_is_its_querys_text_where_most_are_and_otherwise_the_page_says_so(admin, task, server, others, asked):
    queries = ["ps5", *others]
    qrels, run = (dict.fromkeys(queries, docs) for docs in ({"a": 1, "b": 0}, ["a", "s"]))
    dataset = make_dataset(admin, task, json.dumps(qrels), queries=None, documents=file("d.json", json.dumps(TEXTS)))
    upload_run(admin, dataset, "system", json.dumps(run))
    work()
    call(client := client_of(admin), "POST", f"{JUDGING}/queue")
    work()
    assert state(client)["model"]["gaps"]["to_ask"] == asked
    assert ("not asked about 3 results whose query" in words(page(client, f"{BOARD}judging/"))) == (not asked)


def test_the_tokens_that_were_used_stand_beside_the_estimate(organiser, server, settings):
    settings.JUDGE_MAX_CHARACTERS, settings.JUDGE_EXTRA = 100, {"seed": 1}
    server.answer = lambda request: completion("1", prompt_tokens=150, completion_tokens=5, total_tokens=400)
    estimate = state(organiser)["model"]["gaps"]["tokens"]
    assert "No worker is running" in words(ask(organiser, "gaps").select_one("#model-progress"))
    work()
    text = words(page(organiser, f"{BOARD}judging/"))
    assert f"Tokens: 1,200 used, against an estimate of {estimate}" in text
    assert "the first 100 characters" in text
    assert (max(len(document_of(request)) for request in server.requests), server.requests[0]["seed"]) == (100, 1)
