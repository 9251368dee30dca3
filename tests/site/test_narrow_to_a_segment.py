import csv
import io
import json
import re
import shutil

import numpy as np
import pytest
from django.test import Client
from scipy import stats

from leaderboard.catalog.models import Dataset, SegmentsBackfill
from leaderboard.catalog.services.datasets import edit_dataset
from tests.site.test_does_the_win_hold import API, NAME, QRELS, QUERIES, RUNS, per_query
from tests.support.campaign import call, client_of
from tests.support.site import BOARD, column, file, make_dataset, page, permanent_link, upload_run, words, work
from tests.support.writers import zipped

KEYWORDS = {"segment": "form=keywords"}


def make_board(admin, task, queries=QUERIES, slug="en"):
    call(client_of(admin), "PATCH", "/tasks/skills", metrics=["map", "ndcg@10"])
    dataset = make_dataset(admin, task, QRELS, slug, queries)
    runs = [upload_run(admin, dataset, name, text).id for name, text in RUNS.items()]
    work()
    return runs


def send_queries(admin, text):
    edit_dataset(admin, Dataset.objects.get(), {}, "", queries=file("queries.csv", text))
    work()


def scores(client, query=""):
    return {row["system"]: row["scores"]["map"] for row in call(client, "GET", f"{API}/leaderboard?{query}")["rows"]}


def means(part):
    return pytest.approx({name: np.mean(per_query(name, "map")[part]) for name in RUNS})


def test_every_view_of_a_segment_has_its_scores_and_says_so(task, admin, client):
    runs = make_board(admin, task)
    expected = means(slice(6))
    assert scores(client, "segment=form=keywords") == expected
    assert list(scores(client, "segment=form=keywords")) == ["old", NAME]
    rows = list(
        csv.DictReader(io.StringIO(client.get(BOARD, KEYWORDS | {"format": "csv"}).content.decode("utf-8-sig")))
    )
    assert {row["system"]: float(row["map"]) for row in rows} == expected
    assert {row["segment"] for row in rows} == {"form=keywords"}
    overall = call(client, "GET", "/tasks/skills/leaderboard?segment=form=keywords")
    assert {row["system"]: row["mean"] for row in overall["rows"]} == expected
    assert call(client, "GET", f"/runs/{runs[1]}/queries?segment=form=keywords")["count"] == 6
    for url in (BOARD, f"{BOARD}thresholds/", f"{BOARD}queries/", f"{BOARD}history/", f"/runs/{runs[0]}/"):
        text = words(page(client, url, **KEYWORDS))
        assert "Segment form=keywords" in text
        assert "segment is small" in text
    assert "6 of 36" in words(page(client, f"{BOARD}compare/", runs=runs, **KEYWORDS))


def test_an_unknown_segment_is_refused_with_those_that_there_are(task, admin, client):
    make_board(admin, task)
    for url in (f"/api/v1{API}/leaderboard", "/api/v1/tasks/skills/leaderboard", BOARD, f"{BOARD}segments/"):
        response = client.get(url, {"segment": "form=poem"})
        assert response.status_code == (422 if "api" in url else 400)
        assert "form=question" in response.content.decode()


def test_the_segments_view_says_where_the_winner_differs(task, admin, client):
    make_board(admin, task)
    soup = page(client, f"{BOARD}segments/")
    assert "old on form=keywords (significantly) (few queries)" in words(soup.select_one("#verdict"))
    assert column(soup, "keywords (6 queries, small)", "segments")[1] == "1.0000"
    assert len(soup.select("#segments .heat")) == 4
    keywords, question = call(client, "GET", f"{API}/segments")["tables"]["winners"]["rows"]
    p = stats.ttest_rel(*(per_query(name, "map")[:6] for name in RUNS)).pvalue
    assert (keywords["winner"], keywords["p"]) == ("old", pytest.approx(2 * p))
    assert (question["winner"], question["queries"], question["p"]) == (NAME, 30, None)


def test_columns_that_come_later_give_segments_and_weights_and_a_permanent_link_tells(task, admin, client):
    make_board(admin, task, queries=None)
    assert "Segments" not in words(page(client, BOARD).select_one(".tabs"))
    send_queries(admin, "id,text,band,weight,note\n" + "".join(f"q{n},t,{n // 18},{n},\n" for n in range(36)))
    assert scores(client, "segment=band=1") == means(slice(18, None))
    weighted = {row["system"]: row["weighted"] for row in call(client, "GET", f"{API}/leaderboard")["rows"]}
    assert weighted == pytest.approx({name: np.average(per_query(name, "map"), weights=range(36)) for name in RUNS})
    assert column(page(client, BOARD), "Weighted")[0] == f"{weighted[NAME]:.4f}"
    assert 'the column "note" is not used' in words(page(client, f"{BOARD}about/"))

    link = permanent_link(page(client, BOARD, segment="band=1"))
    assert "have changed since" not in words(page(client, link))
    send_queries(admin, "id,band\n" + "".join(f"q{n},{n % 2}\n" for n in range(36)))
    assert scores(client, "segment=band=1") == means(slice(1, None, 2))
    assert "have changed since" in words(page(client, link))
    assert 'no longer give segments or weights: "weight"' in words(page(client, f"{BOARD}about/"))


@pytest.mark.parametrize("first", ["a file", "an archive"])
def test_a_second_queries_file_without_columns_keeps_the_segments_and_says_so(task, admin, client, settings, first):
    owner = client_of(admin)
    if first == "a file":
        make_dataset(admin, task, "q1 0 a 1\nq2 0 a 1\n", queries="id,text,band\nq1,old,head\nq2,older,tail\n")
    else:
        queries = "".join(json.dumps({"_id": q, "text": "old", "metadata": {"band": q}}) + "\n" for q in ("q1", "q2"))
        files = {"queries.jsonl": queries, "qrels/test.tsv": "query-id\tcorpus-id\tscore\nq1\ta\t1\nq2\ta\t1\n"}
        make_dataset(admin, task, zipped(files), queries=None)
    upload_run(admin, Dataset.objects.get(), "one", '{"q1": ["x", "a"], "q2": ["a"]}')
    send_queries(admin, "id,text\nq1,new words\nq2,newer words\n")
    assert re.search(r'so those from \S+ stay: "band"', words(page(owner, f"{BOARD}about/")))
    assert "new words" in words(page(client, f"{BOARD}query/", id="q1"))
    assert len(page(client, BOARD).select("#segment option")) == 3
    shutil.rmtree(settings.MEDIA_ROOT / "texts")
    owner.post(f"/api/v1{API}/judgments", {"judgments": file("more", "q1 0 z 0\n"), "mode": "merge"})
    work()
    assert len(page(client, f"{BOARD}v2/").select("#segment option")) == 3


def test_participants_see_only_large_segments_and_only_if_allowed(task, admin):
    make_board(admin, task, "id,text,form,half\n" + "".join(f"q{n},t,{int(n > 0)},{n % 2}\n" for n in range(36)))
    call(client_of(admin), "PATCH", "/tasks/skills", hidden_judgments=True)

    def status(segment):
        return Client().get(f"/api/v1{API}/leaderboard", {"segment": segment}).status_code

    assert [status(name) for name in ("half=0", "form=0", "form=1")] == [422, 422, 422]
    assert Client().get(f"/api/v1{API}/segments").status_code == 403
    call(client_of(admin), "PATCH", "/tasks/skills", show_segments=True)
    # All queries minus the 35 of form=1 would leave one.
    assert [status(name) for name in ("half=0", "form=0", "form=1")] == [200, 422, 422]
    assert scores(Client(), "segment=half=0") == means(slice(0, None, 2))
    assert "form" not in words(page(Client(), f"{BOARD}segments/").select_one("#segments"))


def test_queries_from_an_earlier_release_get_their_segments(task, admin, client):
    make_board(admin, task)
    dataset = Dataset.objects.get()
    dataset.versions.update(query_columns="", segments_version=0)
    assert client.get(BOARD, KEYWORDS).status_code == 400
    SegmentsBackfill.objects.create(dataset=dataset)
    work()
    assert scores(client, "segment=form=keywords") == means(slice(6))
