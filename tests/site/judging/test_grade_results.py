from datetime import timedelta

from django.utils import timezone

from leaderboard.assessing.models import Assessment, Item, Pool
from leaderboard.catalog.services.tasks import edit_task
from tests.site.judging.steps import (
    JUDGING,
    LONG,
    SCREEN,
    judge_all,
    new_texts,
    press,
)
from tests.support.campaign import call, client_of
from tests.support.samples import trec_run
from tests.support.site import BOARD, form_data, make_dataset, page, upload_run, words, work


def test_an_assessor_sees_the_whole_text_and_no_system_and_can_skip_and_undo(organiser, assessors):
    alice = assessors[0]
    first = press(alice, page(alice, SCREEN))
    assert (words(first.select_one(".document p")), "-system" in str(first)) == (LONG, False)
    assert all(text in words(first) for text in ("Be <strict>.", "3 essential", "0 of 4 graded"))
    second = press(alice, first, grade="3")
    assert words(press(alice, first, grade="3").select_one("#doc")) == words(second.select_one("#doc")) != "n"
    third = press(alice, second, grade="skip")
    for _ in range(2):  # A double click takes back one step.
        back = press(alice, third, undo=third.select_one("[name=undo]")["value"])
    assert words(back.select_one("#doc")) == words(second.select_one("#doc"))
    assert list(Assessment.objects.values_list("doc", "grade")) == [("n", 3)]
    assert "Give one of the grades" in words(press(alice, back, grade="9"))


def test_several_people_get_different_items_until_one_walks_away(organiser, assessors):
    def take(client):
        return call(client, "POST", f"{JUDGING}/next")["item"]

    first, second = map(take, assessors)
    assert first["doc"] == "n" != second["doc"]
    Item.objects.filter(doc="n").update(taken_at=timezone.now() - timedelta(hours=1))
    assert call(assessors[1], "POST", f"{JUDGING}/grades", item=second["id"], grade=0)["item"] == first
    call(assessors[0], "POST", f"{JUDGING}/grades", item=first["id"], grade=2)
    assert call(organiser, "GET", JUDGING)["waiting"] == {"alice": 1, "bob": 1}


def test_a_result_on_another_screen_is_not_offered_to_judge(organiser, assessors):
    alice, bob = assessors
    press(alice, page(alice, SCREEN))
    assert "3 results to judge" in words(page(bob, SCREEN))
    judge_all(bob, 0)
    text = words(page(bob, SCREEN))
    assert ("1 result is on another assessor's screen" in text, "Start judging" in text) == (True, False)
    assert not page(bob, "/").select("#needs")
    Item.objects.update(taken_at=timezone.now() - timedelta(hours=1))
    assert "1 result to judge" in words(offer := page(bob, SCREEN))
    assert words(press(bob, offer).select_one("#doc")) == "n"


def test_the_button_on_a_querys_page_offers_a_result_that_the_queue_left_out(organiser, task):
    call(organiser, "POST", f"{JUDGING}/queue", with_text_only=True)
    work()
    url = f"{BOARD}query/?id=q1&runs={task.datasets.get().runs.get(system__name='broken-system').id}"
    data, action = form_data(page(organiser, url), "#grading .actions button")
    organiser.post(action, data)
    work()
    assert [words(doc) for doc in page(organiser, url).select(".to-grade code")] == ["x", "y"]


def test_the_button_on_a_querys_page_is_for_the_runs_that_lead_under_its_threshold(admin, task):
    edit_task(admin, task, {"metrics": ["mrr"]})
    dataset, owner = make_dataset(admin, task, "q1 0 a 1\nq1 0 b 2\n"), client_of(admin)
    for name, docs in {"one": "ax", "two": "ay", "strict": "zb"}.items():
        upload_run(admin, dataset, name, trec_run(q1=docs))
    work()
    data, action = form_data(page(owner, url := f"{BOARD}query/?id=q1&threshold=2"), "#grading .actions button")
    owner.post(action, data)
    assert ["q1", "z"] in Pool.objects.get().asked
    work()
    assert "result here" not in words(page(owner, url))


def test_only_named_assessors_judge_and_hidden_judgments_stay_hidden_from_them(organiser, assessors):
    call(organiser, "PATCH", "/tasks/skills", assessors=["alice"], hidden_judgments=True)
    assert [client.get(SCREEN).status_code for client in assessors] == [200, 403]
    assert {assessors[0].get(BOARD + path).status_code for path in ("judging/", "judgments/", "judges/")} == {403}


def test_a_grade_from_a_screen_with_an_earlier_text_is_refused(organiser, assessors):
    screen = press(assessors[0], page(assessors[0], SCREEN))
    new_texts(organiser, n="another")
    assert "was not saved" in words(after := press(assessors[0], screen, grade="3"))
    assert (words(after.select_one(".document p")), Assessment.objects.count()) == ("another", 0)
