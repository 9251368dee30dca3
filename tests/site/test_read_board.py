import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from leaderboard.runs.models import Run
from leaderboard.web import presenting
from tests.support.samples import RUNS, trec_run
from tests.support.site import BOARD, column, follow, make_dataset, page, rows, upload_run, words, work


def test_the_threshold_switch_changes_binary_columns_and_leaves_ndcg_alone(client, runs):
    lenient = page(client, BOARD)
    strict = follow(client, lenient, "2 (secondary)")
    assert column(lenient, "System") == column(strict, "System") == ["sharp", "broad", "poor"]
    assert column(lenient, "nDCG@10") == column(strict, "nDCG@10")
    assert column(lenient, "MAP") == ["0.5000", "1.0000", "0.0833"]
    assert column(strict, "MAP") == ["1.0000", "0.3333", "0.2500"]
    assert words(lenient.select_one(".groups")) == "Graded Binary: relevant at any grade above 0"
    assert "relevant from grade 2 (secondary)" in words(strict.select_one(".groups"))
    assert "gain is 2^grade - 1" in words(strict)
    assert "1e-09" not in str(lenient)


def test_a_threshold_between_or_above_the_grades(client, runs):
    assert rows(page(client, BOARD, threshold="1.5")) == rows(page(client, BOARD, threshold="2"))
    above = page(client, BOARD, threshold="4")
    assert column(above, "MAP") == ["0.0000"] * 3
    assert "the top grade is 3" in words(above)


@pytest.mark.parametrize("threshold", ["0", "-1", "nan", "two"])
def test_a_bad_threshold_is_explained(client, runs, threshold):
    assert "must be a number above 0" in words(page(client, BOARD, 400, threshold=threshold))


@pytest.mark.slow
def test_every_column_sorts_both_ways_by_its_link(client, runs):
    by_map = follow(client, page(client, BOARD), "MAP")
    assert [row[:2] for row in rows(by_map)] == [["1", "broad"], ["2", "sharp"], ["3", "poor"]]
    assert [row[:2] for row in rows(follow(client, by_map, "MAP"))] == [["3", "poor"], ["2", "sharp"], ["1", "broad"]]
    assert [row[:2] for row in rows(follow(client, by_map, "System"))] == [
        ["1", "broad"],
        ["3", "poor"],
        ["2", "sharp"],
    ]
    for label in [words(link) for link in by_map.select("#board thead a")]:
        once = follow(client, by_map, label)
        marked = [soup.select_one("th[aria-sort]") for soup in (once, follow(client, once, label))]
        assert {(words(th.a), th["aria-sort"]) for th in marked} == {(label, "ascending"), (label, "descending")}


def test_equal_scores_share_a_rank_and_the_best_are_bold(client, runs, dataset, bob):
    upload_run(bob, dataset, "twin", RUNS["broad"])
    work()
    soup = page(client, BOARD, sort="map")
    assert column(soup, "Rank") == ["1", "1", "3", "4"]
    assert [words(cell) for cell in soup.select("td.sorted b")] == ["1.0000", "1.0000"]


def test_a_system_is_its_latest_finished_run_or_its_pinned_one(client, runs, dataset, alice):
    upload_run(alice, dataset, "broad", RUNS["poor"])
    upload_run(alice, dataset, "broad", "not a run")
    work()
    upload_run(alice, dataset, "queued", RUNS["sharp"])
    soup = page(client, BOARD, sort="map")
    assert column(soup, "MAP") == ["0.5000", "0.0833", "0.0833"]
    assert "queued queued" in words(soup.select_one("#waiting"))
    assert len(rows(follow(client, soup, "All runs"))) == 4
    Run.objects.filter(id=runs["broad"].id).update(pinned=True)
    assert column(page(client, BOARD, sort="map"), "MAP") == ["1.0000", "0.5000", "0.0833"]


def test_search_and_paging_keep_the_ranks(client, runs, monkeypatch):
    assert [row[:2] for row in rows(page(client, BOARD, q="POO"))] == [["3", "poor"]]
    monkeypatch.setattr(presenting, "PAGE_SIZE", 2)
    assert [row[:2] for row in rows(follow(client, page(client, BOARD), "Next"))] == [["3", "poor"]]


@pytest.mark.slow
@pytest.mark.parametrize("url", [BOARD, f"{BOARD}thresholds/", "/tasks/skills/", "/"])
def test_more_runs_take_no_more_queries(client, runs, dataset, alice, url):
    with CaptureQueriesContext(connection) as few:
        page(client, url)
    count = len(few)
    for number in range(8):
        upload_run(alice, dataset, f"more {number}", RUNS["poor"])
    work()
    with CaptureQueriesContext(connection) as many:
        page(client, url)
    assert len(many) <= count


def test_names_stay_text(client, dataset, alice):
    run = upload_run(alice, dataset, "<script>alert(1)</script>", RUNS["broad"])
    work()
    for url in (BOARD, f"{BOARD}thresholds/", "/tasks/skills/", run.get_absolute_url()):
        soup = page(client, url)
        assert "<script>alert(1)</script>" in words(soup.main)
        assert not [script for script in soup.select("script:not([type])") if script.string]


def test_continuous_grades_offer_a_grid_and_refuse_the_rest(client, task, alice):
    dataset = make_dataset(alice, task, "".join(f"q1 0 d{n} {n / 20}\n" for n in range(1, 21)), use_anyway=True)
    upload_run(alice, dataset, "one", trec_run(q1=["d9", "d10"]))
    work()
    assert column(page(client, BOARD, threshold="0.5"), "MRR") == ["0.5000"]
    assert "0.4, 0.5, 0.6" in words(page(client, BOARD, 400, threshold="0.45"))


def test_the_run_page_has_every_threshold_and_every_query(client, runs):
    soup = page(client, runs["broad"].get_absolute_url(), threshold="3")
    assert column(soup, "MAP", "means") == ["1.0000", "0.3333", "0.1667"]
    assert column(soup, "Text", "per-query") == ["data engineer", "pastry chef"]
    assert column(soup, "MAP", "per-query") == ["0.3333", "0.0000"]
