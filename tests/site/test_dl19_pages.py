"""Known facts about TREC DL 2019, read off the pages."""

import pytest

from leaderboard.catalog.models import Dataset
from leaderboard.catalog.services.datasets import edit_dataset
from leaderboard.runs.services.uploads import RunUpload, add_runs
from tests.support.campaign import call, client_of
from tests.support.site import BOARD, column, file, make_dataset, page, rows, words, work

pytestmark = pytest.mark.slow


@pytest.fixture
def ids(real_data, task, alice):
    dataset = make_dataset(alice, task, (real_data / "dl19/qrels.txt").read_bytes(), queries=None)
    paths = sorted(real_data.glob("dl19/runs/*"))
    runs = add_runs(alice, dataset, [RunUpload(file(p.name, p.read_bytes()), p.name.split(".")[0]) for p in paths])
    work()
    return {run.system.name: run.id for run in runs}


def test_the_threshold_lab(client, ids):
    lab, even = page(client, f"{BOARD}thresholds/"), page(client, f"{BOARD}thresholds/", depth=100)
    verdict, at_100 = words(lab.select_one("#verdict")), words(lab.select_one("#common-depth"))
    assert "the winner changes" in verdict
    assert [words(li).split(": ")[1].split()[0] for li in lab.select("#verdict li")[:3]] == [
        "mono-t5-3b",
        *["colbert_rankgpt4o"] * 2,
    ]
    assert "mono-t5-3b moves most: as the threshold rises it places 1st, 6th and 12th" in verdict
    assert "7 return up to 1,000 and 18 return up to 100" in at_100
    assert "By MAP@100, colbert_rankgpt4o wins at every threshold" in at_100
    assert "mono-t5-3b places 10th, 10th and 13th" in at_100
    for soup, expected in ((lab, [0.7333, 0.48, 0.6667]), (even, [0.9133, 0.6933, 0.7267])):
        taus = rows(soup, "agreement")
        assert [taus[0][2], taus[0][3], taus[1][3]] == [f"{tau:.2f}" for tau in expected]
    assert [row[1:3] for row in rows(lab, "judgments")] == [["4,102", "43"], ["2,501", "43"], ["697", "36"]]


def test_the_board_and_comparisons(client, ids):
    board = page(client, BOARD, sort="map", threshold=2)
    by_name = {row[1]: row for row in rows(board)}
    assert by_name["bm25"][3:5] == ["0.2864", "0.2075 to 0.3654"]
    assert len(board.select("#board .filled")) == 12
    assert "12 of 25" in words(page(client, BOARD, sort="map", threshold=2, q="bm25"))
    assert column(page(client, BOARD, sort="map", threshold=2, baseline=ids["bm25"]), "MAP")[0] == "0.5038 +0.2173*"
    for other, expected in {
        "bm25": ["+0.2173", "0.1227 to 0.3120", "3.465e-05", "35", "8"],
        "mono-t5-3b": ["+0.0178", "-0.0621 to 0.0978", "0.6552", "26", "17"],
    }.items():
        soup = page(client, f"{BOARD}compare/", runs=[ids["colbert_rankgpt4o"], ids[other]], threshold=2)
        assert [
            column(soup, label, "pair")[1] for label in ("Difference", "95% interval", "Paired t", "Wins", "Losses")
        ] == expected


def test_who_could_be_best(client, ids):
    board = page(client, BOARD, sort="map", threshold=2, show="rank_interval")
    ranks = dict(zip(column(board, "System"), column(board, "Rank interval"), strict=True))
    assert (ranks["colbert_rankgpt4o"], ranks["bm25"]) == ("1 to 14", "20 to 25")
    assert len(board.select("#board .filled")) == 12
    assert "Could be best by MAP: 12 of 25" in words(board)
    found = client.get("/api/v1/tasks/skills/datasets/en/leaderboard?sort=map&threshold=2").json()["rows"]
    assert {row["system"]: "{} to {}".format(*row["rank_interval"]) for row in found} == ranks
    assert sum(row["could_be_best"] for row in found) == 12


def test_segments(client, ids, real_data, admin):
    call(client_of(admin), "PATCH", "/tasks/skills", preset="trec_eval")
    segments = file("segments.tsv", (real_data / "dl19/segments.tsv").read_bytes())
    edit_dataset(admin, Dataset.objects.get(), {}, "", queries=segments)
    work()
    soup = page(client, f"{BOARD}segments/", by="form")
    assert [row[:4] for row in rows(soup, "winners")] == [
        ["form=keywords", "19", "colbert_set-encoder-large", "0.7388"],
        ["form=question", "24", "colbert_rankgpt4o", "0.8362"],
    ]
    for segment, expected in {"form=question": 0.4870, "form=keywords": 0.4701}.items():
        board = call(client, "GET", f"/tasks/skills/datasets/en/leaderboard?segment={segment}")["rows"]
        assert next(round(row["scores"]["ndcg@10"], 4) for row in board if row["system"] == "bm25") == expected
    assert "Could be best by nDCG@10: 20 of 25" in words(page(client, BOARD))


def test_judges(client, ids, real_data, admin):
    api, owner = "/tasks/skills/datasets/en", client_of(admin)
    call(owner, "PATCH", "/tasks/skills", preset="trec_eval", binary_relevance_threshold=2, metrics=["ndcg@10"])
    facts = {
        "gpt-4": ["9,260", "0.5552", "0.3385", "0.5123", "0.5797", "0.6533", "colbert_set-encoder-large", 0.6124],
        "reassessed-a": ["4,193", "0.3284", "0.1171", "0.2396", "0.1913", "0.6800", "colbert_rankgpt4o-full", 0.3291],
        "reassessed-b": ["4,193", "0.2981", "0.1092", "0.2357", "0.1076", "0.6933", "colbert_rankgpt4o-full", 0.3463],
    }

    def send(path, judge_file, **fields):
        content = next(real_data.glob(f"dl19/judges/{judge_file}.*")).read_bytes()
        assert owner.post(f"/api/v1{api}/{path}", {"judgments": file(judge_file, content), **fields}).status_code == 202

    def best_and_bm25(judge):
        board = call(client, "GET", f"{api}/leaderboard?judge={judge}")["rows"]
        return [board[0]["system"], next(round(r["scores"]["ndcg@10"], 4) for r in board if r["system"] == "bm25")]

    for name in facts:
        send("judges", name, name=name, kind="model" if name == "gpt-4" else "people")
    work()
    for name, expected in facts.items():
        assert rows(page(client, f"{BOARD}judges/", judge=name), "agreement")[0] + best_and_bm25(name) == expected
        assert f"{call(client, 'GET', f'{api}/agreement?judge={name}')['alpha']:.4f}" == expected[4]
    send("judgments", "gpt-4", mode="fill", judge="reassessed-a", kind="model")
    work()
    assert (call(client, "GET", f"{api}/judges/reassessed-a")["judgments"], best_and_bm25("reassessed-a")[1]) == (
        9260,
        0.4456,
    )
    call(owner, "POST", f"{api}/judging/queue")
    work()
    assert call(owner, "GET", f"{api}/judging")["queue"]["total"] == 242
