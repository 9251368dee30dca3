import json

import pytest
import pytrec_eval
from django.test import Client

from leaderboard.catalog.models import Judge
from leaderboard.catalog.reads.find import get_dataset, other_judges
from leaderboard.catalog.reads.judges import judge_report
from rankboard import evaluate
from rankboard.metrics import scorer
from rankboard.metrics.readers import Source
from tests.support.campaign import call, client_of
from tests.support.samples import trec_run
from tests.support.site import (
    BOARD,
    file,
    follow,
    form_data,
    make_dataset,
    page,
    permanent_link,
    rows,
    upload_run,
    words,
    work,
)

API = "/tasks/skills/datasets/en"
OFFICIAL = "q1 0 a 2\nq1 0 b 0\nq2 0 a 2\nq2 0 b 1\n"
MODEL = "q1 0 a 0\nq1 0 b 2\nq1 0 c 1\nq2 0 a 0\nq2 0 b 1\n"
RUNS = {"first": trec_run(q1="abc", q2="abc"), "second": trec_run(q1="cba", q2="bac")}
NAME = "<b>gpt 4"


@pytest.fixture
def owner(admin, task):
    dataset = make_dataset(admin, task, OFFICIAL)
    for name, text in RUNS.items():
        upload_run(admin, dataset, name, text)
    work()
    return client_of(admin)


def send(client, path, text, status=202, **fields):
    response = client.post(f"/api/v1{API}/{path}", {"judgments": file("new.txt", text), **fields})
    assert response.status_code == status, response.text
    work()
    return response.json()


@pytest.fixture
def judged(owner):
    send(owner, "judges", MODEL, name=NAME, kind="model")
    return owner


def board(client, **query):
    return client.get(f"/api/v1{API}/leaderboard", query).json()


def scores(client, **query):
    return {row["system"]: row["scores"]["ndcg@10"] for row in board(client, **query)["rows"]}


def expected(qrels, runs=RUNS):
    def score(run):
        return evaluate(*(Source.from_bytes("f", text.encode()) for text in (qrels, run)), "ndcg@10").means["ndcg@10"]

    return pytest.approx({name: score(run) for name, run in runs.items()})


def grades(client, version=1, **query):
    text = client.get(f"/api/v1{API}/judgments/{version}/file", query | {"sources": True}).getvalue()
    return {(r["query_id"], r["doc_id"]): (r["grade"], r["source"]) for r in map(json.loads, text.splitlines())}


def test_a_judge_is_not_called_done_with_counts_from_before_its_job_ended(owner, admin):
    owner.post(f"/api/v1{API}/judges", {"judgments": file("new.txt", MODEL), "name": NAME, "kind": "model"})
    loaded_earlier = get_dataset(admin, "skills", "en")
    other_judges(admin, loaded_earlier)
    work()
    assert judge_report(admin, loaded_earlier, NAME).progress.status == "running"
    fresh = judge_report(admin, get_dataset(admin, "skills", "en"), NAME)
    assert (fresh.progress.status, fresh.judgments) == ("done", 5)


def test_every_view_under_a_judge_has_its_scores_and_names_it(judged, client):
    assert (scores(client), scores(client, judge=NAME)) == (expected(OFFICIAL), expected(MODEL))
    ids = [row["run"] for row in board(client)["rows"]]
    for url in (*(BOARD + tab for tab in ("", "thresholds/", "compare/", "queries/", "history/")), f"/runs/{ids[0]}/"):
        text = words(page(client, url, judge=NAME, runs=ids))
        assert f"under the judge {NAME}" in text
        assert "The grades are model-labelled" in text
    for ending in ("csv", "json", "md", "tex"):
        text = client.get(BOARD, {"judge": NAME, "format": ending}).text
        assert "gpt 4" in text
        assert "model-labelled" in text.replace("model_", "model-")
    overall = client.get("/api/v1/tasks/skills/leaderboard", {"judge": NAME}).json()
    assert {row["system"]: row["mean"] for row in overall["rows"]} == expected(MODEL)
    assert "Judge: official" in words(page(client, BOARD))
    assert 'It has "official" and' in board(client, judge="nobody")["detail"]


def test_the_judges_page_and_the_forest_say_that_the_winner_changes(judged, client):
    soup = follow(client, follow(client, page(client, BOARD), "Does it hold?"), "Judges")
    assert f"first is best under official, and second under {NAME} (model-labelled)" in words(
        soup.select_one("#verdict")
    )
    assert rows(soup, "agreement")[0][:2] == ["4", "0.2500"]
    assert rows(soup, "grades") == [
        ["0", "0", "0", "1"],
        ["1 (nice to have)", "0", "1", "0"],
        ["2 (secondary)", "2", "0", "0"],
    ]
    assert (len(rows(soup, "disagreements")), len(soup.select(".scatter circle"))) == (3, 2)
    assert not soup.select("main b b")
    assert f"judge {NAME} (model-labelled)" in words(
        follow(client, page(client, BOARD), "See each choice").select_one("#choices")
    )
    assert call(client, "GET", f"{API}/agreement")["tau"] == -1


def test_a_new_run_is_read_once_for_all_judges(judged, admin, task, monkeypatch):
    send(judged, "judges", OFFICIAL + "q1 0 c 2\n", name="more", kind="people")
    reads, read_run = [], scorer.read_run
    monkeypatch.setattr(scorer, "read_run", lambda *given: reads.append(1) or read_run(*given))
    shuffled = "q1 Q0 c 1 3 s\nq2 Q0 b 1 3 s\nq1 Q0 a 2 2 s\n"
    upload_run(admin, task.datasets.get(), "third", shuffled)
    work()
    assert len(reads) == 1
    assert scores(judged, judge=NAME) == expected(MODEL, RUNS | {"third": shuffled})
    assert scores(judged, judge="more") == expected(OFFICIAL + "q1 0 c 2\n", RUNS | {"third": shuffled})


def test_a_run_that_is_held_back_reaches_no_judge_until_it_is_used(judged, admin, task):
    run = upload_run(admin, task.datasets.get(), "held", trec_run(q1="c", q2="c"))
    work()
    assert "held" not in scores(judged, judge=NAME)
    call(judged, "POST", f"/runs/{run.id}/use-anyway")
    work()
    assert "held" in scores(judged, judge=NAME)


def test_fill_changes_no_grade_and_each_remembers_its_source(owner):
    send(owner, "judgments", MODEL, mode="fill", kind="model")
    found = grades(owner, 2)
    assert (found["q1", "a"], found["q1", "c"], len(found)) == ((2, "people:qrels.txt"), (1, "model:new.txt"), 5)
    answer = board(owner)
    assert [row["model_share"] for row in answer["rows"]] == pytest.approx([1 / 6] * 2)
    text = words(page(owner, BOARD))
    assert "1 of the 5 grades are model-labelled" in text
    assert "17% of the top 10 rests on a model's grades" in text
    assert "17% of the top 10" in owner.get(BOARD, {"format": "tex"}).text.replace("\\%", "%")


@pytest.mark.parametrize(("button", "grade"), [({"fill": ""}, 2), ({"use_anyway": ""}, 0)])
def test_a_merge_from_the_page_first_says_how_many_grades_it_would_change(owner, button, grade):
    data, _ = form_data(page(owner, f"{BOARD}versions/new/"), "[name=mode]")
    owner.post(f"{BOARD}versions/new/", data | {"mode": "merge", "judgments": file("new.txt", MODEL)})
    work()
    assert "would change 3 of the 4 existing grades, and add 1" in words(page(owner, f"{BOARD}versions/"))
    assert scores(owner) == expected(OFFICIAL)
    owner.post(f"{BOARD}retry/", button)
    work()
    assert grades(owner, 2)["q1", "a"][0] == grade


def test_a_judge_has_versions_of_its_own_and_links_to_them_last(judged):
    links = [permanent_link(page(judged, BOARD, **query)) for query in ({}, {"judge": NAME})]
    before = [rows(page(judged, link)) for link in links]
    assert send(judged, "judgments", OFFICIAL, mode="replace", judge=NAME)["version"] == 2
    assert scores(judged, judge=NAME) == expected(OFFICIAL)
    assert [rows(page(judged, link)) for link in links] == before
    assert "3 regraded" in " ".join(judged.get(f"/api/v1{API}/changes", {"judge": NAME}).json()["findings"])
    assert call(judged, "GET", f"{API}/judgments")["count"] == 1


def test_judges_follow_the_task_and_the_reading_options(judged, admin, task):
    chunks = {"chunks": trec_run(q1=["b#1", "a"], q2=["b#2", "a"])}
    upload_run(admin, task.datasets.get(), "chunks", chunks["chunks"])
    call(judged, "PATCH", "/tasks/skills", metrics=["ndcg@10", "p@1"])
    judged.post(f"/api/v1{API}/reading", {"chunk_separator": "#"})
    work()
    assert scores(judged, judge=NAME) == expected(MODEL, RUNS | {"chunks": trec_run(q1="ba", q2="ba")})
    assert "p@1" in board(judged, judge=NAME)["rows"][0]["scores"]


@pytest.mark.parametrize(
    "text",
    [
        "query,doc,grade,source\nq1,a,2,ann\nq1,a,1,bo/b\nq1,b,0,ann\nq1,b,,bo/b\n",
        "query,docid,ann_rating,bo/b_rating\nq1,a,2,1\nq1,b,0,\n",
    ],
)
def test_each_rater_becomes_a_judge(owner, text):
    sent = send(owner, "rater-files", text, kind="people")
    ann, bob = call(owner, "GET", f"{API}/rater-files/{sent['id']}")["judges"]
    assert bob.startswith("bo-b")
    assert [{pair: grade for pair, (grade, _) in grades(owner, judge=name).items()} for name in (ann, bob)] == [
        {("q1", "a"): 2, ("q1", "b"): 0},
        {("q1", "a"): 1},
    ]
    assert "This judge has 1 query, where the official one has 2" in words(page(owner, BOARD, judge=ann))


def test_a_judge_by_majority_or_trust_and_making_it_official(judged):
    send(judged, "judges", "q1 0 a 0\nq1 0 b 1\n", name="ann", kind="people")
    for method in ("majority", "trust"):
        call(judged, "POST", f"{API}/combined-judges", name=method, method=method, judges=[NAME, "official", "ann"])
    work()
    majority, trust = grades(judged, judge="majority"), grades(judged, judge="trust")
    assert [majority["q1", doc] for doc in "abc"] == [(0, "people:ann"), (2, f"model:{NAME}"), (1, f"model:{NAME}")]
    assert set(trust.values()) == {(grade, f"model:{NAME}") for grade in (0, 1, 2)}
    judged.post(f"{BOARD}judges/trust/make-official/")
    call(judged, "DELETE", f"{API}/judges/majority")
    work()
    assert scores(judged) == expected(MODEL)
    assert "The grades are model-labelled" in words(page(judged, BOARD))
    assert scores(judged, version="1") == expected(OFFICIAL)


def test_a_wrong_file_is_refused_and_its_name_can_be_used_again(owner):
    for wrong, code in (("nonsense", "unknown_layout"), ("x 0 a 1\n", "foreign_judgments")):
        send(owner, "judges", wrong, name="ann", kind="people")
        assert call(owner, "GET", f"{API}/judges/ann")["error_code"] == code
        assert "was not applied" in words(follow(owner, page(owner, f"{BOARD}judges/"), "Correct it"))
    assert [judge["name"] for judge in call(Client(), "GET", f"{API}/judges")["rows"]] == ["official"]
    send(owner, "judges", MODEL, name="ann", kind="people")
    assert [send(owner, "judges", MODEL, 409, name=name, kind="people")["code"] for name in ("Ann", "official")] == [
        "name_taken"
    ] * 2
    assert Judge.objects.count() == 1


def test_hiding_covers_every_judge(judged, client):
    link = permanent_link(page(client, BOARD, judge=NAME))
    call(judged, "PATCH", "/tasks/skills", hidden_judgments=True)
    for url in (BOARD, f"{BOARD}judgments/", f"{BOARD}versions/", "/tasks/skills/", f"/api/v1{API}/leaderboard"):
        assert {client.get(url, {"judge": name}).status_code for name in (NAME, "nobody")} == {403}
    assert client.get(link).status_code == 403
    assert "gpt" not in client.get(BOARD).text


def test_a_judge_for_runs_that_are_matrices(admin, task):
    labels = {"query_texts": ["x", "y"], "target_space": ["a", "b", "c"], "target_indices": [[0], [1]]}
    upload_run(admin, make_dataset(admin, task, json.dumps(labels), queries=None), "m", "[[3, 2, 1], [1, 2, 3]]")
    work()
    send(owner := client_of(admin), "judges", "0 0 0 1\n1 0 2 1\n", name="other", kind="people")
    assert scores(owner, judge="other") == {"m": 1}
    send(owner, "judgments", "1 0 2 1\n", mode="fill", kind="model")
    send(owner, "judgments", download(owner), mode="replace")
    assert (board(owner)["rows"][0]["scores"]["ndcg@10"], len(grades(owner, 3))) == (1, 3)


def download(client, **query):
    return client.get(f"{BOARD}judgments/", query).getvalue().decode()


@pytest.mark.parametrize("mode", ["replace", "fill"])
def test_the_model_label_travels_with_a_download(owner, mode):
    send(owner, "judgments", MODEL, mode=mode, kind="model")
    labelled, text = grades(owner, 2), download(owner)
    if mode == "replace":
        assert pytrec_eval.parse_qrel(text.splitlines()) == pytrec_eval.parse_qrel(MODEL.splitlines())
        assert download(owner, original="true") == MODEL
    send(owner, "judgments", text, mode="replace", kind="people")
    assert grades(owner, 3) == labelled
    assert download(owner) == text
    assert "grades are model-labelled" in words(page(owner, BOARD))


def test_the_label_outlasts_a_form_that_is_left_alone_and_a_file_of_raters(owner):
    send(owner, "judgments", MODEL, mode="replace", kind="model")
    data, _ = form_data(page(owner, f"{BOARD}versions/new/"), "[name=mode]")
    owner.post(f"{BOARD}versions/new/", data | {"mode": "replace", "judgments": file("again.txt", MODEL)})
    work()
    assert {source for _, source in grades(owner, 3).values()} == {"model:again.txt"}
    send(owner, "rater-files", "query,doc,grade,source\nq1,a,2,model:m\nq1,a,1,people:ann\n", kind="people")
    assert [judge["model_labelled"] for judge in call(owner, "GET", f"{API}/judges")["rows"]] == ["all", "all", "none"]


PART = "q1 0 a 0\nq1 0 b 1\n"


@pytest.mark.parametrize("how", ["combined", "filled", "downloaded"])
def test_agreement_leaves_out_grades_that_were_copied(judged, how):
    send(judged, "judges", PART, name="ann", kind="people")
    alone = judged.get(f"/api/v1{API}/agreement", {"judge": "ann", "against": NAME}).json()
    if how == "combined":
        call(judged, "POST", f"{API}/combined-judges", name="both", method="trust", judges=["ann", NAME])
        work()
    else:
        send(judged, "judges", PART, name="both", kind="people")
        additions = MODEL if how == "filled" else download(judged, judge=NAME)
        send(judged, "judgments", additions, mode="fill", judge="both", kind="model")
    found = judged.get(f"/api/v1{API}/agreement", {"judge": "both", "against": NAME}).json()
    assert (found["pairs"], found["kappa"], found["copied"]) == (2, alone["kappa"], 3)
    assert "3 further shared pairs are left out" in words(page(judged, f"{BOARD}judges/", judge="both", against=NAME))


def test_a_majority_is_not_set_against_its_own_voters(judged):
    send(judged, "judges", PART, name="ann", kind="people")
    call(judged, "POST", f"{API}/combined-judges", name="most", method="majority", judges=[NAME, "official", "ann"])
    work()
    assert [judged.get(f"/api/v1{API}/agreement", {"judge": "most"}).json()[key] for key in ("pairs", "kappa")] == [
        0,
        None,
    ]


def verdict(client, **query):
    return words(page(client, f"{BOARD}judges/", **query).select_one("#verdict"))


def test_the_verdict_covers_every_judge_by_name(owner):
    send(owner, "judges", OFFICIAL + "q1 0 z 0\n", name="ann", kind="people")
    assert verdict(owner).startswith("Too close to call first leads second")
    assert "By nDCG@10, first is best under official and ann." in verdict(owner)
    send(owner, "judges", MODEL, name="zed", kind="people")
    changes = "By nDCG@10, first is best under official and ann, and second under zed."
    assert changes in verdict(owner)
    assert changes in verdict(owner, judge="ann")
    assert call(owner, "GET", f"{API}/agreement")["judges"] == ["official", "zed"]


@pytest.mark.parametrize(
    ("text", "why"), [("q1 0 a 0\nq1 0 z 1\n", "every system scores 0"), ("q1 0 c 1\n", "no judged pair is shared")]
)
def test_the_headline_does_not_say_that_a_winner_holds_without_evidence(owner, text, why):
    send(owner, "judges", text, name="ann", kind="people")
    assert verdict(owner).startswith("Cannot tell")
    assert f"Under ann, {why}" in verdict(owner)


def test_one_show_button_takes_the_choices_of_both_lists(judged):
    send(judged, "judges", OFFICIAL + "q1 0 c 0\n", name="last", kind="people")
    judged.post(f"/api/v1{API}/texts", {"queries": file("q.csv", "id,text,band\nq1,one,head\nq2,two,tail\n")})
    work()
    data, _ = form_data(page(judged, f"{BOARD}judges/"), "#against")
    assert data == {"judge": ["last"], "against": ["official"]}
    data, _ = form_data(page(judged, BOARD, judge="last", segment="band=head", threshold=2), "#segment")
    assert data == {"threshold": ["2"], "judge": ["last"], "segment": ["band=head"]}
    assert len(page(judged, BOARD).select("#other-choices button")) == 1
    assert form_data(page(judged, f"{BOARD}judges/", judge=NAME), "#segment")[0]["judge"] == [NAME]
