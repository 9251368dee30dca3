import json

from leaderboard.assessing.models import Assessment
from tests.site.judging.steps import (
    JUDGING,
    RUNS,
    SCREEN,
    TEXTS,
    apply,
    ask,
    in_force,
    judge_all,
    press,
    state,
)
from tests.site.test_add_judges import API, grades, scores, send
from tests.support.campaign import call, client_of
from tests.support.site import BOARD, file, follow, form_data, make_dataset, page, upload_run, words, work
from tests.support.writers import zipped


def test_grades_become_one_version_and_the_page_shows_what_moved(organiser, assessors):
    alice = assessors[0]
    screen = press(alice, press(alice, press(alice, page(alice, SCREEN)), grade="3"), grade="0")
    assert next(iter(scores(organiser))) == "old-system"
    call(alice, "POST", f"{JUDGING}/apply", status=403)
    data, _ = form_data(page(organiser, f"{BOARD}judging/"), "[formaction]")
    for _ in range(2):
        organiser.post(f"{BOARD}judging/apply/", data)
    work()
    assert next(iter(scores(organiser))) == "new-system"
    assert "2 added, 0 removed and 0 regraded" in words(page(organiser, f"{BOARD}judging/").select_one("#moved"))
    assert (call(organiser, "GET", f"{API}/judgments")["count"], grades(organiser, 2)["q1", "n"]) == (
        2,
        (3, "people:alice"),
    )
    assert "cannot be undone" in words(press(alice, screen, undo=screen.select_one("[name=undo]")["value"]))


def test_judgments_made_on_the_site_claim_no_file_that_was_read(organiser, assessors):
    assert "How the file was read" in words(page(organiser, f"{BOARD}about/"))
    judge_all(assessors[0], 1)
    apply(organiser)
    assert "How the file was read" not in words(page(organiser, f"{BOARD}about/"))


def test_an_undone_version_reopens_its_pairs_and_deleting_it_brings_nothing_back(organiser, assessors):
    judge_all(assessors[0], 3)
    apply(organiser)
    send(organiser, "judgments", "q1 0 a 1\nq1 0 b 0\n", mode="replace")
    call(organiser, "DELETE", f"{API}/judgments/2")
    work()
    assert (state(organiser)["waiting"], state(organiser)["queue"]["open"]) == ({}, 4)
    assert len(judge_all(assessors[0], 1)) == 4
    assert grades(organiser, apply(organiser))["q1", "n"] == (1, "people:alice")


def test_discarding_spares_the_grades_that_came_after_the_question(organiser, assessors, server):
    screen = press(assessors[0], press(assessors[0], page(assessors[0], SCREEN)), grade="3")
    question = follow(organiser, page(organiser, f"{BOARD}judging/"), "discard")
    assert "Discard 1 waiting grade of alice?" in words(question)
    press(assessors[0], screen, grade="0")
    organiser.post(f"{BOARD}judging/discard/?assessor=alice", form_data(question, "[name=up_to]")[0])
    assert list(Assessment.objects.values_list("grade", flat=True)) == [0]
    ask(organiser, "gaps")
    work()
    after = call(organiser, "POST", f"{JUDGING}/model/discard", id=state(organiser)["model"]["gaps"]["id"])
    assert (after["model"]["gaps"]["waiting"], after["model"]["gaps"]["to_ask"] > 0) == (0, True)


def test_a_person_whose_grade_gives_way_to_a_models_can_apply_it_again(organiser, assessors, server):
    ask(organiser, "gaps")
    work()
    apply(organiser, id=state(organiser)["model"]["gaps"]["id"], judge="trial")
    judge_all(assessors[0], 1)
    apply(organiser)
    call(organiser, "POST", f"{API}/judges/trial/make-official")
    work()
    assert grades(organiser, apply(organiser))["q1", "n"] == (1, "people:alice")


def test_a_cancelled_apply_is_not_retried_and_a_cancelled_withdrawal_comes_back(organiser, assessors):
    judge_all(assessors[0], 3)
    call(organiser, "POST", f"{JUDGING}/apply")
    call(organiser, "POST", f"{API}/cancel")
    call(organiser, "POST", f"{API}/retry", status=409)
    apply(organiser)
    organiser.post(f"/api/v1{API}/texts", {"documents": file("docs.json", json.dumps(TEXTS | {"n": "another"}))})
    work(limit=2)
    assert call(organiser, "GET", f"{API}/judgments/3")["status"] == "queued"
    call(organiser, "POST", f"{API}/cancel")
    work()
    assert ("q1", "n") not in in_force(organiser)


def test_an_archive_whose_documents_were_graded_is_not_deleted(admin, task):
    files = {
        "corpus.jsonl": "".join(json.dumps({"_id": doc, "text": f"{doc} word " * 200}) + "\n" for doc in "ans"),
        "queries.jsonl": json.dumps({"_id": "q1", "text": "a query"}),
        "qrels/test.tsv": "query-id\tcorpus-id\tscore\nq1\ta\t1\n",
    }
    upload_run(admin, make_dataset(admin, task, zipped(files), queries=None), "system", RUNS["new-system"])
    work()
    call(owner := client_of(admin), "POST", f"{JUDGING}/queue")
    work()
    judge_all(owner, 1)
    apply(owner)
    assert "Upload those" in call(owner, "DELETE", f"{API}/judgments/1", status=409)["detail"]


def test_a_query_that_is_only_partly_graded_is_pointed_out_before_applying(organiser, assessors):
    alice = assessors[0]
    press(alice, press(alice, page(alice, SCREEN)), grade="3")
    assert "1 query is only partly graded" in words(page(organiser, f"{BOARD}judging/"))
    judge_all(alice, 0)
    assert not page(organiser, f"{BOARD}judging/").select("#partly-graded")


def test_an_assessor_who_skipped_the_rest_is_told_so(organiser, assessors):
    alice = assessors[0]
    screen = press(alice, press(alice, page(alice, SCREEN)), grade="skip")
    while screen.select("#doc"):
        screen = press(alice, screen, grade="0")
    assert "You skipped 1 result, which stays in the queue" in words(screen)
