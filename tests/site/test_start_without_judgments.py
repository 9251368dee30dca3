"""A dataset that begins with queries alone: its runs, their texts and latency, its first grades, and its history."""

import json

import pytest

from leaderboard.assessing.models import Item
from leaderboard.catalog.models import Dataset, Task
from leaderboard.catalog.services.datasets import add_dataset
from leaderboard.ops.view import _inputs
from leaderboard.runs.models import RunTexts
from rankboard import evaluate
from rankboard.metrics.readers import Source
from tests.support.campaign import add_phase, call, client_of, close, submit
from tests.support.search_team import GRADES, NEW, OLD, QUERIES_FILE, collected, qrels
from tests.support.site import BOARD, file, follow, make_dataset, page, press, rows, soup_of, upload_run, words, work

API = "/tasks/skills/datasets/en"
PAGES = (
    "",
    "thresholds/",
    "segments/",
    "compare/",
    "queries/",
    "history/",
    "about/",
    "versions/",
    "changes/",
    "judges/",
)


@pytest.fixture
def owner(admin):
    return client_of(admin)


@pytest.fixture
def runs(task, admin, owner):
    call(owner, "PATCH", "/tasks/skills", metrics=["ndcg@10", "map"], grade_labels={}, binary_relevance_threshold=2)
    response = owner.post("/api/v1/tasks/skills/datasets", {"slug": "en", "queries": file("queries.tsv", QUERIES_FILE)})
    assert response.status_code == 202
    work()
    found = [upload_run(admin, Dataset.objects.get(), name, text).id for name, text in (("old", OLD), ("new", NEW))]
    work()
    return found


def add(owner, text, mode="fill"):
    assert owner.post(f"/api/v1{API}/judgments", {"judgments": file("more", text), "mode": mode}).status_code == 202
    work()


def board(client):
    return {row["system"]: row for row in call(client, "GET", f"{API}/leaderboard")["rows"]}


def ndcg(judgments, run):
    return evaluate(*(Source.from_bytes("f", text.encode()) for text in (judgments, run)), "ndcg@10").means["ndcg@10"]


def grade_all(owner, count=1000):
    """Grades each result by the last word of its text. Returns what was on the screen."""
    shown, view = [], call(owner, "POST", f"{API}/judging/next")
    while view["item"] and len(shown) < count:
        shown.append(item := view["item"])
        view = call(owner, "POST", f"{API}/judging/grades", item=item["id"], grade=int(item["text"].split()[-1]))
    call(owner, "POST", f"{API}/judging/apply")
    work()
    return shown


def test_the_runs_are_accepted_and_no_page_shows_a_score(runs, owner):
    for run in runs:
        found = call(owner, "GET", f"/runs/{run}")
        assert (found["status"], found["held"], found["scores"], found["warnings"]) == ("done", False, {}, [])
    assert found["usage"] == {"latency_ms": {"median": 25.5, "p95": 30.45, "total": 306}}
    urls = ["/", "/tasks/skills/", f"/runs/{runs[0]}/", f"{BOARD}query/?id=q1", *(BOARD + name for name in PAGES)]
    for url in urls:
        assert "0.0000" not in words(page(owner, url)), url
    for name in ("leaderboard", "standings", "thresholds", "segments", "history", "queries"):
        assert (
            "No query has been judged yet, so there are no scores." in call(owner, "GET", f"{API}/{name}")["findings"]
        )
    assert owner.get(f"/api/v1{API}/compare?runs={runs[0]},{runs[1]}").json()["code"] == "no_judgments"


def test_the_board_shows_overlap_and_latency_and_offers_to_judge(runs, owner, client):
    soup = page(owner, BOARD)
    assert "old and new share 50% of their top 10" in words(soup.select_one("#verdict"))
    assert rows(soup, "overlap")[1][:6] == ["new", "0.50", "", "25.5", "30.4", "306.0"]
    assert "text of n0 3" in words(soup.select_one("#results"))
    assert "about <b>topic" in words(follow(owner, soup, "q3").select_one("main h2"))
    press(owner, soup, "Judge the results")
    work()
    assert call(owner, "GET", f"{API}/judging")["queue"]["open"] == 72
    assert not page(client, BOARD).select("#verdict button")


def test_the_board_scores_the_queries_that_are_judged_so_far(runs, owner):
    call(owner, "POST", f"{API}/judging/queue")
    work()
    shown = grade_all(owner, 18)
    judged = sorted({int(item["query"][1:]) for item in shown})
    assert (len(judged), shown[0]["query_text"][:8]) == (3, "about <b")
    for name, run in (("old", OLD), ("new", NEW)):
        assert board(owner)[name]["scores"]["ndcg@10"] == pytest.approx(ndcg(qrels("abcxnm", judged), run))
        assert board(owner)[name]["warnings"] == []
    for name in PAGES[:6]:
        assert "3 of the 12 queries are judged so far" in words(page(owner, BOARD + name))
    assert "3 of the 12 queries" in owner.get(BOARD, {"format": "md"}).getvalue().decode()
    waiting = next(f"q{at}" for at in range(12) if at not in judged)
    assert "Nobody has judged this query yet" in words(page(owner, f"{BOARD}query/", id=waiting))
    assert call(owner, "GET", f"{API}/thresholds")["tables"]["judgments"]["rows"][0]["queries_without"] == 0

    grade_all(owner)
    assert board(owner)["new"]["scores"]["ndcg@10"] == pytest.approx(ndcg(qrels("abcxnm"), NEW))
    soup = page(owner, BOARD)
    assert (words(soup.select_one("#verdict h2")), "judged so far" in words(soup)) == ("new is better than old", False)


def test_a_first_grade_below_the_threshold_is_applied(runs, owner):
    add(owner, qrels("c", [0]))
    assert [row["warnings"] for row in board(owner).values() if row["system"] == "old"] == [[]]
    assert set(board(owner)) == {"old", "new"}


@pytest.mark.parametrize("mode", ["fill", "merge", "replace"])
def test_uploaded_judgments_leave_the_other_queries_waiting(runs, owner, mode):
    add(owner, qrels("abcxnm", [0, 1]), mode)
    assert board(owner)["old"]["scores"]["ndcg@10"] == pytest.approx(ndcg(qrels("abcxnm", [0, 1]), OLD))
    dataset = call(owner, "GET", API)
    assert (dataset["queries"], dataset["judged_queries"]) == (12, 2)
    assert [one["name"] for one in call(owner, "GET", f"{API}/segments")["segments"]] == ["band=head"]
    assert "0.0000" not in words(page(owner, f"{BOARD}changes/"))


def test_a_dataset_with_no_grades_stays_out_of_the_overall_mean(runs, owner, admin, task):
    upload_run(admin, make_dataset(admin, task, qrels("abcx"), slug="de", queries=None), "old", OLD)
    work()
    [row] = call(owner, "GET", "/tasks/skills/leaderboard")["rows"]
    assert (row["rank"], row["mean"]) == (1, pytest.approx(ndcg(qrels("abcx"), OLD)))


def test_a_second_judge_a_reading_option_and_hidden_judgments_before_any_grade(runs, owner, client):
    owner.post(f"/api/v1{API}/judges", {"judgments": file("m", qrels("abcxnm")), "name": "m", "kind": "model"})
    work()
    assert "by a model's grades" in words(page(owner, BOARD, judge="m").select_one("#verdict h2"))
    assert "0.0000" not in words(page(owner, f"{BOARD}judges/"))
    assert owner.post(f"/api/v1{API}/reading", {"ignore_identical_ids": "true"}).status_code < 300
    work()
    assert call(owner, "GET", API)["judged_queries"] == 0
    call(owner, "PATCH", "/tasks/skills", hidden_judgments=True)
    assert "text of" not in words(page(client, BOARD))
    call(owner, "PATCH", "/tasks/skills", hidden_judgments=False)
    call(owner, "POST", f"{API}/judges/m/make-official")
    work()
    assert board(owner)["new"]["rank"] == 1


def test_a_later_file_of_queries_adds_to_them(runs, owner):
    add(owner, qrels("abcxnm", [0]))
    owner.post(f"/api/v1{API}/texts", {"queries": file("more.tsv", QUERIES_FILE + "q12\tone more\ttail\n")})
    work()
    dataset = call(owner, "GET", API)
    assert (dataset["queries"], dataset["judged_queries"], dataset["judgments"]) == (13, 1, 6)
    assert call(owner, "GET", f"{API}/query?id=q12")["text"] == "one more"
    assert "former user" not in words(page(owner, f"{BOARD}about/"))


def test_a_participants_run_never_supplies_a_text(runs, owner, bob):
    forged = upload_run(bob, Dataset.objects.get(), "forged", collected("ay", text="perfect {doc} 3"))
    call(owner, "POST", f"{API}/judging/queue")
    work()
    texts = dict(Item.objects.values_list("doc", "text"))
    assert (texts["a0"], texts["y0"]) == ("text of a0 3", "")
    assert "perfect" not in owner.get(f"{BOARD}judge-next.csv").getvalue().decode()
    shown = words(page(owner, f"{BOARD}query/", id="q0", runs=[runs[0], forged.id]).select_one("#results"))
    assert ("perfect y0 3 y0, as this run has it" in shown, "perfect a0" in shown) == (True, False)


def test_the_datasets_texts_come_first_and_a_later_run_changes_none(runs, owner, admin):
    owner.post(f"/api/v1{API}/texts", {"documents": file("docs.tsv", "a0\tthe real one 3\nzz\tother 0\n")})
    call(owner, "POST", f"{API}/judging/queue")
    work()
    texts = {item["doc"]: item["text"] for item in grade_all(owner)}
    assert (texts["a0"], texts["b0"]) == ("the real one 3", "text of b0 2")
    upload_run(admin, Dataset.objects.get(), "later", collected("by", text="rewritten {doc} {grade}"))
    work()
    assert call(owner, "GET", API)["judgments"] == 72
    assert {item["text"] for item in grade_all(owner)} == {f"rewritten y{at} 0" for at in range(12)}


def test_grades_outlast_the_run_whose_texts_they_were_given_on(runs, owner):
    call(owner, "POST", f"{API}/judging/queue")
    work()
    grade_all(owner)
    call(owner, "DELETE", f"/runs/{runs[0]}")
    work()
    assert (call(owner, "GET", API)["judgments"], RunTexts.objects.count()) == (72, 1)


def test_a_runs_lost_texts_are_made_again(runs, owner, settings):
    (settings.MEDIA_ROOT / str(RunTexts.objects.get(run=runs[1]).texts)).unlink()
    assert owner.get(f"{BOARD}query/?id=q0").status_code == 503
    work()
    assert "text of n0 3" in words(page(owner, f"{BOARD}query/", id="q0"))


def test_grading_on_a_querys_page(runs, owner, client, bob):
    url = f"{BOARD}query/?id=q2"
    press(owner, page(owner, url), "Grade 6 results here")
    work()
    for form in page(owner, url).select(".to-grade"):
        sent = {"item": form.select_one("[name=item]")["value"], "grade": GRADES[words(form.code)[0]]}
        assert client_of(bob).post(form["action"], sent).status_code == 403
        for _ in range(2):
            assert owner.post(form["action"], sent).status_code == 302
    stale = owner.post(form["action"], sent | {"item": sent["item"][:40] + "0" * 24}, follow=True)
    assert "its grade was not saved" in words(soup_of(stale))
    assert not page(client_of(bob), url).select("#grading")
    press(owner, page(owner, url), "Apply 6 grades")
    work()
    assert board(owner)["new"]["scores"]["ndcg@10"] == pytest.approx(ndcg(qrels("abcxnm", [2]), NEW))
    assert not page(owner, url).select("#grading")


def test_a_first_board_from_a_bare_list_of_queries(owner):
    run = json.dumps({"red shoes": ["a", "b"], "ps5": ["c"]})
    sent = {"visibility": "private", "preset": "default", "file": file("r.json", run)}
    assert "Give the judgments or, if you have none yet, the queries" in owner.post("/tasks/-/start/", sent).text
    sent |= {"file": file("r.json", run), "queries": file("shop.txt", "red shoes\nps5\n")}
    assert owner.post("/tasks/-/start/", sent).status_code == 302
    work()
    assert Task.objects.get().grade_labels["3"] == "highly relevant"
    assert "No judgments yet" in words(page(owner, "/tasks/shop/shop/"))


def test_judgments_given_as_the_queries_are_refused(task, admin, owner):
    add_dataset(admin, task, slug="en", queries=file("qrels", qrels("ab")))
    work()
    assert call(owner, "GET", API)["error_code"] == "judgments_as_texts"


def test_latency_is_on_the_board_in_compare_and_in_filters(runs, owner):
    add(owner, qrels("abcxnm"))
    assert rows(page(owner, BOARD))[0][-3:] == ["25.5", "30.4", "306.0"]
    assert rows(page(owner, f"{BOARD}compare/", runs=runs), "usage")[0] == ["old", "15.5", "20.4", "186.0"]
    assert [row["system"] for row in call(owner, "GET", f"{API}/leaderboard?where=latency_ms.p95<25")["rows"]] == [
        "old"
    ]


def test_history_opens_with_a_significant_drop(runs, owner, admin, client):
    add(owner, qrels("abcxnmy"))
    for text in (NEW, collected(lambda at: "xyc" if at % 2 else "xcy")):
        last = upload_run(admin, Dataset.objects.get(), "new", text)
        work()
    soup = page(client, f"{BOARD}history/")
    assert words(soup.select_one("#verdict h2")).startswith(f"new went from {ndcg(qrels('abcxnmy'), NEW):.4f} to 0.0")
    chart = json.loads(soup.select_one("#chart-data").string)
    assert (chart["lines"][0], chart["drops"]) == ({"name": "new", "runs": [1, 2, 3]}, [3])
    assert [row["run"] for row in call(client, "GET", f"{API}/history?system=new")["tables"]["drops"]["rows"]] == [
        last.id
    ]
    assert len(rows(page(client, f"{BOARD}history/", system="new"), "history")) == 3
    page(client, f"{BOARD}history/", 404, system="nobody")
    call(owner, "PATCH", "/tasks/skills", hidden_judgments=True)
    assert "drops" not in call(client, "GET", f"{API}/history")["tables"]


def test_a_copy_of_the_grades_stays_off_the_board_when_more_are_added(runs, owner, bob):
    add(owner, grades := qrels("abcxnm"))
    lines = (f"{query} Q0 {doc} 1 {grade} copy\n" for query, _, doc, grade in map(str.split, grades.splitlines()))
    upload_run(bob, Dataset.objects.get(), "copy", "".join(lines))
    work()
    add(owner, qrels("y", [0]))
    assert set(board(owner)) == {"old", "new"}


def test_results_are_not_published_while_a_ranked_dataset_has_no_grades(runs, owner, admin, task, bob):
    make_dataset(admin, task, qrels("abcx"), slug="de", queries=QUERIES_FILE)
    phase = add_phase(task, blind=True)
    submit(client_of(bob), {"en.jsonl": OLD, "de.jsonl": OLD})
    close(phase)
    publish = f"/tasks/skills/phases/{phase.id}/publish"
    assert call(owner, "POST", publish, 409)["detail"].startswith("No query of en has been judged yet")
    add(owner, qrels("abcxnm", [0, 1]))
    call(owner, "POST", publish, 201)


def test_queries_that_a_later_file_leaves_out_keep_their_texts_and_segments(runs, owner):
    add(owner, qrels("abcxnm"))
    owner.post(f"/api/v1{API}/texts", {"queries": file("more.tsv", "q0\treworded\nq12\tone more\n")})
    work()
    texts = [call(owner, "GET", f"{API}/query?id={query}")["text"] for query in ("q0", "q5", "q12")]
    assert texts == ["reworded", "about <b>topic 5", "one more"]
    assert owner.get(f"/api/v1{API}/texts/queries").getvalue().count(b"\n") == 13
    assert "head (6 queries, small) tail (6 queries, small)" in words(page(owner, f"{BOARD}segments/"))


def test_queries_without_ids_have_segments(task, admin, owner):
    add_dataset(admin, task, slug="en", queries=file("q.csv", "query,band\nred shoes,head\nps5,head\nhat,tail\n"))
    work()
    add(owner, "query,doc,grade\nred shoes,a,1\nhat,a,1\n")
    assert [one["name"] for one in call(owner, "GET", f"{API}/segments")["segments"]] == ["band=head", "band=tail"]


def test_no_page_calls_a_waiting_query_judged(runs, owner, admin):
    assert "How the file was read" not in words(page(owner, f"{BOARD}about/"))
    half = upload_run(admin, Dataset.objects.get(), "half", "".join(OLD.splitlines(keepends=True)[:6]))
    add(owner, qrels("abcxnm", [0, 1]))
    [warning] = call(owner, "GET", f"/runs/{half.id}")["warnings"]
    assert warning.startswith("The run lacks 6 of the 12 queries; each scores 0 once it is judged.")
    assert call(owner, "GET", f"{API}/judges")["rows"][0]["queries"] == 2
    assert "Only some of the queries are judged so far" in words(page(owner, "/"))


def test_view_takes_the_queries_of_every_collected_run(tmp_path):
    (tmp_path / "short").write_text(OLD.splitlines()[0])
    (tmp_path / "whole").write_text(NEW)
    assert len(_inputs((tmp_path / "short", tmp_path / "whole"), False, None)["collected_queries"]) == 12


def test_a_sheet_that_replaces_the_grades_leaves_the_waiting_queries_their_texts(runs, owner):
    add(owner, "query_id,doc_id,grade,query_text\nq0,a0,3,about <b>topic 0\nq0,x0,0,about <b>topic 0\n", "replace")
    assert call(owner, "GET", API)["judged_queries"] == 1
    assert call(owner, "GET", f"{API}/query?id=q5")["text"] == "about <b>topic 5"
