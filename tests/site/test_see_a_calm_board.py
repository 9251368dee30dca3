"""What a board's page draws, hides and groups. Its exports keep everything."""

import pytest

from leaderboard.accounts.models import SYSTEM
from leaderboard.catalog.services.tasks import edit_task
from tests.support.campaign import client_of
from tests.support.samples import RUNS, trec_run
from tests.support.site import (
    BOARD,
    column,
    follow,
    headings,
    make_dataset,
    page,
    same_in_every_row,
    upload_run,
    words,
    work,
)

API = "/api/v1/tasks/skills/datasets/en/leaderboard"


def test_each_bar_is_its_rows_interval_on_one_axis(client, runs):
    board, rows = page(client, BOARD), client.get(BOARD, {"format": "json"}).json()["rows"]
    low, high = min(row["ndcg@10_low"] for row in rows), max(row["ndcg@10_high"] for row in rows)
    for row, bar in zip(rows, board.select("#board .interval"), strict=True):
        drawn = [float(place.rstrip("%")) for place in (bar.line["x1"], bar.circle["cx"], bar.line["x2"])]
        expected = [100 * (row[name] - low) / (high - low) for name in ("ndcg@10_low", "ndcg@10", "ndcg@10_high")]
        assert drawn == pytest.approx(expected, abs=0.05)
        assert ("filled" in bar.circle["class"]) == ("could be best" in bar["aria-label"]) == row["could_be_best"]
    assert words(board.select_one(".axis")) == f"{low:.2f} ● could be best {high:.2f}"
    assert "★" not in words(board)
    assert "★" in client.get(BOARD, {"format": "md"}).text


def test_a_column_that_is_the_same_in_every_row_is_named_under_the_table(client, runs, dataset, bob):
    board = page(client, BOARD)
    assert same_in_every_row(board).items() >= {"Owner": "alice", "Hit@10": "1.0000"}.items()
    assert not {"Owner", "Hit@10"} & set(headings(board))
    assert "Hit@10" in headings(page(client, BOARD, sort="hit@10"))
    assert "Owner" in headings(page(client, BOARD, q="sharp"))
    assert "owner" in client.get(BOARD, {"format": "csv"}).text.splitlines()[0]
    upload_run(bob, dataset, "other", RUNS["poor"])
    work()
    assert "Owner" in headings(page(client, BOARD))


def test_a_row_on_a_later_page_keeps_a_column(client, runs, dataset, bob, monkeypatch):
    monkeypatch.setattr("leaderboard.web.presenting.PAGE_SIZE", 2)
    upload_run(bob, dataset, "z", RUNS["poor"])
    work()
    assert column(page(client, BOARD), "Owner") == ["alice", "alice"]
    assert "Owner" in headings(page(client, BOARD))


def test_the_rank_interval_is_a_click_away(client, runs):
    board = page(client, BOARD, threshold=2)
    assert "Rank interval" not in headings(board)
    shown = follow(client, board, "Show the column “Rank interval”")
    told = client.get(API, {"threshold": 2}).json()["rows"]
    assert column(shown, "Rank interval") == ["{} to {}".format(*row["rank_interval"]) for row in told]
    hidden = follow(client, follow(client, shown, "Rank interval"), "Hide the column “Rank interval”")
    assert headings(hidden) == headings(board)


def test_a_mark_is_explained_at_the_head_of_its_table(client, runs):
    assert words(page(client, BOARD).select_one("#board .mark-key")) == "! has a warning in the notes"
    assert not page(client, BOARD, q="sharp").select(".mark-key")


def test_tabs_group_the_pages_about_the_data(runs, alice):
    def labels(soup, selector):
        return [words(link) for link in soup.select(f"{selector} a")]

    owner = client_of(alice)
    board = page(owner, BOARD)
    assert labels(board, ".tabs") == ["Leaderboard", "Compare", "Thresholds", "History", "Data", "Judging"]
    assert labels(board, ".subtabs") == []
    queries = page(owner, f"{BOARD}queries/")
    assert labels(queries, ".subtabs") == ["Dataset", "Queries", "Versions"]
    assert [words(link) for link in queries.select("#tabs [aria-current]")] == ["Data", "Queries"]


def test_the_conventions_name_the_gain_and_say_how_to_get_trec_evals(runs, task, client, admin):
    line = page(client, BOARD).select_one(".conventions")
    assert "unlike trec_eval's" in words(line.summary)
    assert not line.a
    assert page(client_of(admin), BOARD).select_one(".conventions a")["href"] == "/tasks/skills/-/edit/"
    preset, metric = (code.text for code in line.select("code"))
    edit_task(SYSTEM, task, {"metrics": ["ndcg@10", metric]})
    work()
    beside = [list(row["scores"].values()) for row in client.get(API).json()["rows"]]
    assert all(usual != linear for usual, linear in beside)
    edit_task(SYSTEM, task, {"preset": preset})
    work()
    assert words(page(client, BOARD).select_one(".conventions summary")) == "nDCG's gain is the grade, as in trec_eval"
    assert sorted(row["scores"]["ndcg@10"] for row in client.get(API).json()["rows"]) == sorted(b for _, b in beside)


def test_a_board_explains_a_second_that_cannot_be_best_though_it_is_too_close_to_call(task, alice, client):
    queries = [f"q{number}" for number in range(8)]
    dataset = make_dataset(alice, task, "".join(f"{query} 0 a 1\n{query} 0 b 0\n" for query in queries))
    upload_run(alice, dataset, "new", trec_run(**dict.fromkeys(queries, "ab")))
    upload_run(alice, dataset, "old", trec_run(**dict.fromkeys(queries, "ab") | dict.fromkeys(queries[:3], "ba")))
    work()
    board = page(client, BOARD)  # Three wins and five ties give p = 0.08.
    assert (words(board.select_one("#verdict h2")), len(board.select("#board .filled"))) == ("Too close to call", 1)
    assert "old is not among those that could be best, since that test is one-sided" in words(board)
