import json

import pytest

from leaderboard.catalog.models import Task
from leaderboard.runs.models import Run
from tests.support.campaign import call, client_of
from tests.support.samples import QRELS, RUNS
from tests.support.site import column, file, follow, form_data, page, soup_of, stored_files, words, work

START = "/tasks/-/start/"


def send(client, judgments=QRELS, runs=RUNS, name="dev.qrels", form=None, **typed):
    data = form or form_data(page(client, START), "[name=visibility]")[0]
    files = {"judgments": file(name, judgments), "file": [file(f"{run}.trec", text) for run, text in runs.items()]}
    return client.post(START, data | files | typed)


def board_after(client, response):
    work()
    return soup_of(client.get(response.url, follow=True))


def test_two_kinds_of_file_give_a_private_board_that_says_what_was_chosen(admin, client, bob):
    owner = client_of(admin)
    board = board_after(owner, send(owner))
    assert sorted(column(board, "System")) == sorted(RUNS)
    text = words(board)
    for said in ("only admins and invited people", "nDCG@10 ranks the board", "from grade 2"):
        assert said in text
    assert len(board.select("#board .interval circle")) == 3
    address = Task.objects.get().get_absolute_url()
    assert 200 not in {viewer.get(address).status_code for viewer in (client, client_of(bob))}


@pytest.mark.parametrize(
    ("name", "judgments", "expected"),
    [
        ("golden.json", json.dumps({"q1": ["a"], "q2": ["e"]}), {"metric": "mrr@10"}),
        ("binary.txt", "".join(f"q1 0 {document} 1\n" for document in "abc"), {"metric": "ndcg@10"}),
        ("clicks.txt", "q1 0 a 900\nq1 0 b 40\n", {"metric": "ndcg@10", "gain": "linear"}),
    ],
)
def test_the_settings_follow_the_judgments(admin, name, judgments, expected):
    owner = client_of(admin)
    assert column(board_after(owner, send(owner, judgments, {"one": "q1 Q0 a 1 2.5 s\n"}, name)), "System") == ["one"]
    task = Task.objects.get()
    assert {"metric": task.metrics[0], "gain": task.gain}.items() >= expected.items()


def test_settings_that_the_admin_saves_meanwhile_are_kept(admin):
    owner = client_of(admin)
    send(owner)
    edit = f"{Task.objects.get().get_absolute_url()}-/edit/"
    owner.post(edit, form_data(page(owner, edit), "[name=revision]")[0] | {"metrics": "p@5"})
    work()
    assert Task.objects.get().metrics == ["p@5"]


def test_a_double_click_makes_one_board_and_a_second_visit_another(admin):
    owner = client_of(admin)
    form = form_data(page(owner, START), "[name=visibility]")[0]
    assert send(owner, form=form).url == send(owner, form=form).url
    assert (Task.objects.count(), Run.objects.count()) == (1, 3)
    send(owner)
    assert Task.objects.count() == 2


def test_a_refused_upload_leaves_nothing(admin, settings):
    assert "chunk separator has at most" in words(soup_of(send(client_of(admin), chunk_separator="#" * 21)))
    assert (Task.objects.count(), stored_files(settings)) == (0, [])


@pytest.mark.parametrize("separator", ["#", ""])
def test_chunks_are_scored_as_their_documents_or_the_board_says_how(admin, separator):
    owner = client_of(admin)
    board = board_after(owner, send(owner, runs={"rag": "q1 Q0 a#1 1 2.5 s\n"}, chunk_separator=separator))
    if not separator:
        assert "look like chunks" in words(board.select_one("#failed"))
        data, action = form_data(follow(owner, board, "rag"), ".offer button")
        owner.post(action, data)
        work()
        board = page(owner, Task.objects.get().datasets.get().url("board"))
    assert column(board, "MRR") == ["0.5000"]


def test_unreadable_judgments_can_be_replaced_and_the_runs_wait(admin):
    owner = client_of(admin)
    sent = send(owner, "q1 0 a high-ish\nq1 0 b 1\n")
    refused = board_after(owner, sent)
    assert "high-ish" in words(refused)
    again = refused.find("a", string="Upload a corrected file")["href"]
    data = form_data(page(owner, again), "[name=judgments]")[0] | {"judgments": file("q.txt", QRELS)}
    board = board_after(owner, owner.post(again, data))
    assert "Your board is set up" in words(board)
    assert len(column(board, "System")) == 3
    assert "from grade 2" in words(board)


def test_a_sheet_rated_in_a_teams_own_words_is_read_once_they_have_numbers(admin):
    owner, sheet = client_of(admin), "query,doc,rating\nq1,a,Great\nq1,b,Meh\nq1,c,Great\n"
    sent = send(owner, sheet, {"one": RUNS["broad"]}, "ratings.csv")
    refused = board_after(owner, sent)
    assert 'the grades are the words "Great", "Meh"' in words(refused)
    form = refused.find("a", string="Give the words their numbers")["href"]
    data = form_data(page(owner, form), "[name=grades]")[0] | {"grades": "great=1, meh=0"}
    board = board_after(owner, owner.post(form, data))
    assert (column(board, "System"), "Your board is set up" in words(board)) == (["one"], True)


def test_an_admin_who_comes_back_while_the_files_are_read_still_ends_on_the_board(admin):
    owner = client_of(admin)
    send(owner)
    polled = page(owner, Task.objects.get().datasets.get().url("board")).select_one("#live")["hx-get"]
    work()
    assert "Your board is set up" in words(page(owner, polled))


def test_proposed_settings_follow_the_file_that_replaces_a_wrong_one(admin):
    owner = client_of(admin)
    board_after(owner, send(owner, "q1 0 a 40\nq1 0 b 20\nq2 0 e 10\n"))
    call(owner, "PATCH", "/tasks/dev-qrels", name="Mine", metrics=["map"])
    assert Task.objects.values_list("binary_relevance_threshold", "gain").get() == (20, "linear")
    versions = "/tasks/dev-qrels/datasets/dev-qrels/judgments"
    owner.post(f"/api/v1{versions}", {"judgments": file("right", QRELS), "mode": "replace"})
    work()
    assert Task.objects.values_list("binary_relevance_threshold", "gain", "metrics").get() == (2, "", ["map"])
    assert "now follow this one" in call(owner, "GET", f"{versions}/2")["warnings"][0]


def test_a_correction_on_the_same_scale_keeps_the_settings_of_a_board_in_use(admin):
    owner = client_of(admin)
    board_after(owner, send(owner, "q1 0 a 1\nq2 0 e 1\n"))
    more = "".join(f"q{query} 0 {doc} 1\n" for query in (1, 2) for doc in "abef")
    owner.post(
        "/api/v1/tasks/dev-qrels/datasets/dev-qrels/judgments", {"judgments": file("x", more), "mode": "replace"}
    )
    work()
    assert Task.objects.get().metrics[0] == "mrr@10"


def test_a_corrected_grade_does_not_move_the_threshold(admin):
    owner = client_of(admin)
    board_after(owner, send(owner))
    sent = {"judgments": file("x", QRELS.replace("e 2", "e 3")), "mode": "replace"}
    owner.post("/api/v1/tasks/dev-qrels/datasets/dev-qrels/judgments", sent)
    work()
    assert Task.objects.get().binary_relevance_threshold == 2
