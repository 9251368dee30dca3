import json
from datetime import timedelta

import pytest
from django.utils import timezone

from leaderboard.assessing.models import Assessment, Item, ModelJudging, Pool
from leaderboard.catalog.services.tasks import edit_task
from leaderboard.jobs.attempts import claim_next
from tests.site.test_add_judges import API, grades, scores, send
from tests.support.campaign import call, client_of
from tests.support.model_server import by_last_word, completion, document_of, error, model_server
from tests.support.samples import trec_run
from tests.support.site import BOARD, file, follow, form_data, make_dataset, page, soup_of, upload_run, words, work
from tests.support.writers import zipped

JUDGING, SCREEN = f"{API}/judging", f"{BOARD}judging/assess/"
LONG = "<i>long " * 200 + "3"
TEXTS = {"a": "judged 1", "b": "judged 2", "n": LONG, "s": "shared 0", "x": "junk 0"}
RUNS = {"old-system": trec_run(q1="abs"), "new-system": trec_run(q1="nas"), "broken-system": trec_run(q1="xyb")}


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


def press(client, soup, **button):
    data, _ = form_data(soup, "#count")
    return soup_of(client.post(SCREEN, data | button, follow=True))


def queued():
    return list(Item.objects.exclude(place=None).filter(judged_by="").order_by("place").values_list("doc", flat=True))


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


def test_only_named_assessors_judge_and_hidden_judgments_stay_hidden_from_them(organiser, assessors):
    call(organiser, "PATCH", "/tasks/skills", assessors=["alice"], hidden_judgments=True)
    assert [client.get(SCREEN).status_code for client in assessors] == [200, 403]
    assert {assessors[0].get(BOARD + path).status_code for path in ("judging/", "judgments/", "judges/")} == {403}


@pytest.fixture
def server(settings):
    with model_server() as running:
        settings.JUDGE_URL, settings.JUDGE_MODEL, settings.JUDGE_KEY = running.url, "org/small", "sk-secret"
        settings.JUDGE_CONCURRENCY = 1
        yield running


def ask(client, what):
    data, action = form_data(page(client, f"{BOARD}judging/"), f"#ask-{what} button")
    return soup_of(client.post(action, data | {"start": what}, follow=True))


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


def state(client):
    return call(client, "GET", JUDGING)


def judge_all(client, grade):
    """Returns the documents in the order in which they came."""
    docs, item = [], call(client, "POST", f"{JUDGING}/next")["item"]
    while item:
        docs.append(item["doc"])
        item = call(client, "POST", f"{JUDGING}/grades", item=item["id"], grade=grade)["item"]
    return docs


def change(client, path, **fields):
    assert client.post(f"/api/v1{API}/{path}", fields).status_code in (200, 202)
    work()


def new_texts(client, **texts):
    change(client, "texts", documents=file("docs.json", json.dumps(TEXTS | texts)))


def apply(client, **body):
    version = call(client, "POST", f"{JUDGING}/{'model/apply' if body else 'apply'}", **body)
    work()
    return version["version"]


def in_force(client, **query):
    return grades(client, call(client, "GET", f"{API}/judges/{query.get('judge', 'official')}")["version"], **query)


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


def test_judgments_made_on_the_site_claim_no_file_that_was_read(organiser, assessors):
    assert "How the file was read" in words(page(organiser, f"{BOARD}about/"))
    judge_all(assessors[0], 1)
    apply(organiser)
    assert "How the file was read" not in words(page(organiser, f"{BOARD}about/"))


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


def test_a_grade_from_a_screen_with_an_earlier_text_is_refused(organiser, assessors):
    screen = press(assessors[0], page(assessors[0], SCREEN))
    new_texts(organiser, n="another")
    assert "was not saved" in words(after := press(assessors[0], screen, grade="3"))
    assert (words(after.select_one(".document p")), Assessment.objects.count()) == ("another", 0)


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


def test_the_page_opens_when_the_judgments_have_no_scale(organiser, server):
    call(organiser, "PATCH", "/tasks/skills", grade_labels={})
    fine = "".join(f"q1 0 d{n} {n / 20}\n" for n in range(21)) + "q1 0 a 1\n"
    send(organiser, "judgments", fine, mode="replace", use_anyway=True)
    assert "Start judging" not in words(page(organiser, f"{BOARD}judging/"))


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
