import json
import re

import pytest

from leaderboard.catalog.models import Task
from tests.support.samples import QRELS, RUNS, trec_run
from tests.support.site import BOARD, follow, make_dataset, page, rows, upload_run, words, work

LAB = f"{BOARD}thresholds/"


def scored(user, task, qrels, **texts):
    dataset = make_dataset(user, task, qrels)
    runs = [upload_run(user, dataset, name, text) for name, text in texts.items()]
    work()
    return [run.id for run in runs]


def test_the_verdict_the_moves_and_tau(client, runs):
    soup = page(client, LAB)
    verdict = words(soup.select_one("#verdict"))
    assert verdict.startswith("Too close to call")
    assert "By MAP, the winner changes with the threshold." in verdict
    assert (
        "from grade 2 (secondary): sharp wins with 1.0000. Its lead of 0.6667 over broad is not significant" in verdict
    )
    assert rows(soup, "thresholds")[0][:9] == ["broad", "1.0000", "1", "0.3333", "2", "-1", "0.1667", "2", "-1"]
    assert rows(soup, "agreement")[0][1:] == ["1.00", "0.33", "0.33", "0.33"]
    assert [row[1:] for row in rows(soup, "judgments")] == [["6", "2", "0"], ["2", "2", "0"], ["1", "1", "1"]]
    assert not soup.select("#common-depth")


def test_two_thresholds_head_to_head(client, runs):
    soup = page(client, LAB, a=1, b=2)
    assert rows(soup, "winners")[0] == ["MAP", "broad", "sharp", "0.33"]
    assert rows(soup, "head-to-head")[0][:5] == ["broad", "1.0000", "0.3333", "1.0000", "0.3333"]


def test_a_lead_that_comes_from_depth_is_pointed_out(client, task, alice):
    scored(alice, task, QRELS, deep=trec_run(q1="xabc", q2="yefg"), shallow=trec_run(q1="a", q2="e"))
    soup = page(client, LAB)
    assert "deep wins with 0.6389" in words(soup.select_one("#verdict"))
    assert "By MAP@1, shallow wins at every threshold" in words(soup.select_one("#common-depth"))
    assert rows(follow(client, soup, "Top 1"), "thresholds")[1][:2] == ["deep", "0.0000"]
    assert not page(client, LAB, metric="recall@100").select("#common-depth")


def test_one_run_gives_the_worked_examples_table(client, task, alice):
    task.metrics = ["ndcg@5", "map", "mrr", "recall@5"]
    task.save()
    scored(alice, task, "q 0 0 3\nq 0 1 3\nq 0 2 2\nq 0 3 1\n", only=trec_run(q="30561724"))
    assert [row[1:] for row in rows(page(client, LAB), "means")[:2]] == [
        ["0.6087", "0.7929", "1.0000", "0.7500"],
        ["0.6087", "0.4429", "0.5000", "0.6667"],
    ]


@pytest.mark.parametrize("qrels", ["q1 0 a 1\nq1 0 b 0\n", '{"q1": ["a"]}'])
def test_binary_judgments_have_nothing_to_compare(client, task, alice, qrels):
    scored(alice, task, qrels, **RUNS)
    assert "These judgments are binary" in words(page(client, LAB))


def test_highlights_are_in_the_url(client, runs):
    soup = page(client, LAB, highlight=runs["poor"].id)
    assert json.loads(soup.select_one("#chart-data").string)["highlighted"] == [2]
    assert [box["value"] for box in soup.select("[name=highlight][checked]")] == [str(runs["poor"].id)]


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["default", "workrb"])
@pytest.mark.parametrize(
    ("qrels", "second", "sentence"),
    [
        ("q1 0 a 2\nq1 0 b 1\n", trec_run(q1="xa"), "One query is too few"),
        (QRELS, RUNS["sharp"], "same nDCG@10 on every query"),
        ("q1 0 a 2\nq2 0 e 1\n", trec_run(q1="xa", q2="xe"), "The gap is the same on every query"),
        ("q1 0 a 0\nq2 0 e -1\n", RUNS["poor"], "Cannot tell"),
        (
            "".join(f"q{n % 2 + 1} 0 {doc} {n / 7}\n" for n, doc in enumerate("abcdefghijklmnop")),
            RUNS["poor"],
            r"\(p = ",
        ),
    ],
    ids=["one query", "identical runs", "no variance", "nothing relevant", "continuous grades"],
)
def test_thin_evidence_gives_a_sentence_and_never_nan(client, task, alice, preset, qrels, second, sentence):
    Task.objects.update(preset=preset)
    ids = scored(alice, Task.objects.get(), qrels, first=RUNS["sharp"], second=second, third=second)
    assert re.search(sentence, words(page(client, f"{BOARD}compare/", runs=ids).select_one("#verdict")))
    for part in ("", f"?baseline={ids[0]}&", "thresholds/", "compare/", "queries/", "query/?id=q1&"):
        for state in ("", "threshold=99&sort=map&metric=map"):
            url = f"{BOARD}{part}{'' if '?' in part else '?'}runs={ids[0]},{ids[1]},{ids[2]}&{state}"
            soup = page(client, url)
            exports = [client.get(link["href"]).text for link in soup.select(".exports a") if link.text == "JSON"]
            assert exports
            assert not re.search(r"\b(nan|inf|infinity)\b", " ".join([str(soup), *exports]), re.IGNORECASE), url


def test_a_run_with_many_unjudged_results_is_flagged(client, task, alice):
    scored(
        alice,
        task,
        QRELS,
        one=RUNS["broad"],
        two=RUNS["broad"],
        novel=trec_run(q1="uvwa", q2="uvwe"),
        half=trec_run(q1="abcd"),
    )
    soup = page(client, BOARD)
    assert {words(name) for name in soup.select("#board tbody th")} == {"one", "two", "novel!", "half!"}
    assert "novel: the judged share of its top 10 is 0.25, well below the board's median of 0.75" in words(soup)


def test_no_such_flag_where_only_relevant_documents_were_judged(client, task, alice):
    scored(alice, task, "q1 0 a 1\n", one=trec_run(q1="a"), two=trec_run(q1="a"), novel=trec_run(q1="uvwa"))
    assert [words(name) for name in page(client, BOARD).select("#board tbody th")] == ["one", "two", "novel"]
