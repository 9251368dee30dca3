import json

import pytest

from tests.site.judging.steps import (
    JUDGING,
    TEXTS,
    apply,
    ask,
    change,
    in_force,
    judge_all,
    new_texts,
    queued,
    state,
)
from tests.site.test_add_judges import API, grades, send
from tests.support.campaign import call
from tests.support.site import BOARD, file, form_data, page, soup_of, words, work


@pytest.mark.parametrize("how", ["a change of grades", "a new file"])
def test_grades_on_an_earlier_scale_are_not_applied(organiser, assessors, how):
    send(organiser, "judgments", "q1 0 a 3\nq1 0 b 0\n", mode="replace")
    judge_all(assessors[0], 3)
    if how == "a new file":
        send(organiser, "judgments", "q1 0 a 1\nq1 0 b 0\n", mode="replace")
    else:
        change(organiser, "reading", grades="2=1, 3=1")
        assert list(call(assessors[0], "POST", f"{JUDGING}/next")["grades"]) == ["0", "1"]
    assert (state(organiser)["waiting"], state(organiser)["stale"]) == ({}, {"alice": 4})
    call(organiser, "POST", f"{JUDGING}/apply", status=409)
    assert "4 grades are stale" in words(page(organiser, f"{BOARD}judging/"))
    assert len(judge_all(assessors[0], 1)) == 4
    assert {grade for grade, _ in grades(organiser, apply(organiser)).values()} == {0, 1}


def test_a_model_is_asked_again_about_new_texts_and_its_old_grades_leave_every_judge(organiser, server):
    ask(organiser, "gaps")
    work()
    judging = state(organiser)["model"]["gaps"]["id"]
    apply(organiser, id=judging, judge="trial")
    organiser.post(
        f"/api/v1{API}/texts", {"documents": file("docs.json", json.dumps(TEXTS | {"n": "the text that is right 1"}))}
    )
    work(limit=1)
    assert call(organiser, "POST", f"{JUDGING}/model/apply", status=409, id=judging)["code"] == "not_ready"
    work()
    found = state(organiser)["model"]["gaps"]
    assert (found["waiting"], found["stale"], found["to_ask"]) == (2, 1, 1)
    assert {doc for _, doc in in_force(organiser, judge="trial")} == set("absx")
    ask(organiser, "gaps")
    work()
    assert grades(organiser, apply(organiser, id=judging))["q1", "n"] == (1, "model:org/small")


def test_applied_grades_leave_with_their_texts_and_are_not_lost(organiser, assessors):
    judge_all(assessors[0], 2)
    apply(organiser)
    send(organiser, "judgments", "nonsense", mode="merge")
    # Only the first is a change: white space is none, and nor is a first text or a missing one.
    texts = {"a": "judged 1", "n": "another", "s": " shared\n0", "y": "a first text"}
    change(organiser, "texts", documents=file("docs.json", json.dumps(texts)))
    assert {doc for _, doc in in_force(organiser)} == set("absxy")
    assert "Withdrew 1 grade" in words(page(organiser, f"{BOARD}judging/").select_one("#moved"))
    assert call(organiser, "GET", f"{API}/judgments/4")["status"] == "failed"
    assert (state(organiser)["stale"], queued()) == ({"alice": 1}, ["n"])
    new_texts(organiser)
    assert state(organiser)["waiting"] == {"alice": 1}
    new_texts(organiser, n="with a typing error mended")
    organiser.post(f"{BOARD}judging/renew/")
    assert grades(organiser, apply(organiser))["q1", "n"] == (2, "people:alice")


def test_a_grade_is_withdrawn_whatever_it_was_changed_to_and_a_later_upload_stays(organiser, assessors):
    judge_all(assessors[0], 3)
    apply(organiser)
    send(organiser, "judgments", organiser.get(f"{BOARD}judgments/").getvalue(), mode="replace")
    change(organiser, "reading", grades="2=1, 3=1")
    new_texts(organiser, n="another")
    assert ("q1", "n") not in in_force(organiser)
    send(organiser, "judgments", "q1 people:alice n 3\n", mode="fill", use_anyway=True)
    assert in_force(organiser)["q1", "n"] == (1, "people:alice")


def test_a_stale_page_keeps_no_grades_after_a_further_change(organiser, assessors):
    judge_all(assessors[0], 3)
    new_texts(organiser, s="mended")
    data, action = form_data(page(organiser, f"{BOARD}judging/"), "#stale button")
    new_texts(organiser, s="quite another", n="and another")
    assert "changed again" in words(soup_of(organiser.post(action, data, follow=True)))
    assert state(organiser)["stale"] == {"alice": 2}
