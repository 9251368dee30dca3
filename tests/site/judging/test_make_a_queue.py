from tests.site.judging.steps import JUDGING, apply, change, in_force, judge_all, queued, state
from tests.site.test_add_judges import grades, send
from tests.support.campaign import call
from tests.support.samples import trec_run
from tests.support.site import BOARD, page, upload_run, words, work


def test_what_can_change_the_order_comes_first_and_the_queue_can_be_limited(organiser, task):
    assert queued()[0] == "n"
    assert set(queued()) == set("nsxy")
    assert "1 of the documents has no text" in words(page(organiser, f"{BOARD}judging/"))
    run = task.datasets.get().runs.get(system__name="broken-system")
    for body, expected in (({"runs": [run.id]}, ["x", "y"]), ({"runs": [run.id], "with_text_only": True}, ["x"])):
        call(organiser, "POST", f"{JUDGING}/queue", **body)
        work()
        assert queued() == expected
    assert organiser.get(f"{BOARD}judge-next.csv", {"runs": run.id}).getvalue().count(b"\nq1,") == 2


def test_the_queue_follows_a_chunk_separator_and_grades_of_chunks_leave(organiser, assessors, admin, task):
    upload_run(admin, task.datasets.get(), "chunks", trec_run(q1=["a", "c#0", "c#1"]))
    work()
    call(organiser, "POST", f"{JUDGING}/queue")
    work()
    assert {"c#0", "c#1"} <= set(judge_all(assessors[0], 1))
    apply(organiser)
    change(organiser, "reading", chunk_separator="#")
    assert {doc for _, doc in in_force(organiser)} == set("abnsxy")
    assert (judge_all(assessors[1], 1), state(organiser)["stale"]) == (["c"], {"alice": 2})
    call(organiser, "POST", f"{JUDGING}/renew")
    assert state(organiser)["waiting"] == {"bob": 1}


def test_the_queue_drops_what_a_model_filled_and_a_grade_on_screen_outranks_it(organiser, assessors):
    item = call(assessors[0], "POST", f"{JUDGING}/next")["item"]
    send(organiser, "judgments", "q1 0 n 0\nq1 0 s 0\n", mode="fill", kind="model")
    assert sorted(queued()) == ["x", "y"]
    call(assessors[0], "POST", f"{JUDGING}/grades", item=item["id"], grade=3)
    assert grades(organiser, apply(organiser))["q1", "n"] == (3, "people:alice")
    send(organiser, "judgments", "q1 0 n 1\nq1 0 s 0\n", mode="fill", kind="people")
    assert (in_force(organiser)["q1", "n"][0], in_force(organiser)["q1", "s"]) == (3, (0, "model:new.txt"))
    send(organiser, "judgments", "q1 0 s 2\n", mode="fill")
    assert in_force(organiser)["q1", "s"] == (2, "people:new.txt")


def test_the_page_opens_when_the_judgments_have_no_scale(organiser, server):
    call(organiser, "PATCH", "/tasks/skills", grade_labels={})
    fine = "".join(f"q1 0 d{n} {n / 20}\n" for n in range(21)) + "q1 0 a 1\n"
    send(organiser, "judgments", fine, mode="replace", use_anyway=True)
    assert "Start judging" not in words(page(organiser, f"{BOARD}judging/"))
