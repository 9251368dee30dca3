import pytest

from tests.support.samples import RUNS, trec_run
from tests.support.site import BOARD, column, file, follow, form_data, make_dataset, page, rows, upload_run, words, work

COMPARE = f"{BOARD}compare/"


def test_a_pair_and_the_matrix(client, runs):
    soup = page(client, COMPARE, runs=[run.id for run in runs.values()], metric="map", threshold=3)
    assert "sharp leads broad by 0.3333" in words(soup.select_one("#verdict"))
    assert [column(soup, label, "pair")[1] for label in ("Difference", "Paired t", "Wins", "Ties", "Losses")] == [
        "-0.3333",
        "0.5000",
        "0",
        "1",
        "1",
    ]
    assert rows(soup, "per-query")[0] == ["q1", "data engineer", "1", "-0.6667", "0.3333", "1.0000", "0.2500"]
    assert rows(soup, "matrix")[1][3:] == ["+0.3333", "", "+0.3750"]
    assert "sharp leads poor by 0.3750" in words(follow(client, soup, "+0.3750"))


def test_a_baseline_is_chosen_from_the_rows(client, runs):
    board = page(client, BOARD, sort="map")
    offered = {words(option): option["value"] for option in board.select("[name=baseline] option")}
    assert list(offered) == ["None", "broad", "sharp", "poor"]
    soup = page(client, BOARD, **form_data(board, "[name=baseline]")[0] | {"baseline": offered["broad"]})
    assert form_data(soup, "[name=baseline]")[0]["baseline"] == [offered["broad"]]
    assert column(soup, "MAP") == ["1.0000 baseline", "0.5000 -0.5000", "0.0833 -0.9167"]


def test_without_two_runs_the_page_offers_a_choice(client, runs):
    soup = page(client, COMPARE, runs=runs["poor"].id)
    assert [(words(box.parent), box.has_attr("checked")) for box in soup.select(".choices input")] == [
        ("sharp", False),
        ("broad", False),
        ("poor", True),
    ]


@pytest.mark.parametrize("parameter", ["compare/?runs", "?baseline", "query/?id=q1&runs"])
def test_a_run_of_another_dataset_is_refused(client, task, alice, runs, parameter):
    other = upload_run(alice, make_dataset(alice, task, slug="other"), "elsewhere", RUNS["poor"])
    work()
    assert "has no scores on this dataset" in words(page(client, f"{BOARD}{parameter}={other.id}", 400))
    assert "not the number of a run" in words(page(client, f"{BOARD}{parameter}=x", 400))


def test_one_query_opened(client, task, alice):
    dataset = make_dataset(alice, task, documents=file("docs.tsv", "a\tSQL\nc\tExcel\n"))
    ids = [upload_run(alice, dataset, name, RUNS[name]).id for name in ("broad", "sharp")]
    work()
    soup = follow(client, page(client, COMPARE, runs=ids), "q1")
    assert rows(soup, "results")[0] == ["1", "b", "1 (nice to have)", "+3", "SQL a", "3 (essential)", "+2"]
    assert rows(soup, "results")[2][4:] == ["x", "unjudged", "new"]
    assert rows(soup, "missed") == [["Excel c", "1 (nice to have)", "2", "not in top 100"]]
    assert "No relevant document was missed" in words(follow(client, soup, "2 (secondary)"))


def test_the_hardest_queries_and_the_most_disputed(client, task, alice):
    dataset = make_dataset(alice, task, "easy 0 a 1\nhard 0 a 1\nsplit 0 a 1\nvoid 0 a 0\n")
    upload_run(alice, dataset, "one", '{"easy": ["a"], "hard": ["x"], "split": ["a"]}')
    upload_run(alice, dataset, "two", '{"easy": ["a"], "hard": ["x"], "split": ["x"]}')
    work()
    soup = page(client, f"{BOARD}queries/")
    assert column(soup, "Query", "queries") == ["hard", "split", "easy", "void"]
    assert rows(follow(client, soup, "Most disagreement first"), "queries")[0][-5:] == [
        "0.5000",
        "0.5000",
        "0.0000",
        "1.0000",
        "one!",
    ]


@pytest.mark.parametrize(
    ("pair", "finding"),
    [
        (
            ("broad", "sharp"),
            "broad is ahead at threshold 1 (nice to have), and sharp at thresholds 2 (secondary) and 3 (essential)",
        ),
        (("poor", "sharp"), "By MAP, sharp is ahead at every threshold, and significantly so at none."),
    ],
)
def test_a_pair_is_tested_at_every_threshold(client, runs, pair, finding):
    soup = page(client, f"{BOARD}compare/", runs=[runs[name].id for name in pair])
    assert finding in words(soup.select_one("#verdict"))
    assert column(soup, "B", "pair-thresholds") == ["0.5000", "1.0000", "0.5000"]
    at_three = page(client, f"{BOARD}compare/", runs=[runs[name].id for name in pair], threshold=3)
    assert column(soup, "Paired t", "pair-thresholds")[2] == column(at_three, "Paired t", "pair")[1]


def test_a_lead_that_comes_from_depth_alone_is_said_to(client, dataset, alice):
    texts = {"deep": trec_run(q1="dabc", q2="hefg"), "shallow": trec_run(q1="a", q2="e")}
    ids = [upload_run(alice, dataset, name, text).id for name, text in texts.items()]
    work()
    verdict = words(page(client, f"{BOARD}compare/", runs=ids).select_one("#verdict"))
    assert "deep is ahead at threshold" in verdict
    assert "With both cut at 1, shallow is ahead at every threshold" in verdict
