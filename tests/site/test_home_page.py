from leaderboard.accounts.models import SYSTEM
from leaderboard.catalog.services.tasks import edit_task
from tests.support.campaign import add_phase, client_of, close, scored_run
from tests.support.samples import RUNS
from tests.support.site import BOARD, column, page, upload_run, words, work


def test_an_empty_site_shows_the_steps_to_a_first_board(admin):
    home = page(client_of(admin), "/")
    assert len(home.select("main ol li")) == 3
    assert home.select("main a[href='/tasks/-/start/']")


def test_a_task_has_the_leader_of_its_board_and_its_size(runs, client):
    board, line = page(client, BOARD), words(page(client, "/").select_one(".task"))
    assert f"Leader {column(board, 'System')[0]} {column(board, 'nDCG@10')[0]} nDCG@10" in line
    assert "3 runs" in line


def test_a_private_task_and_a_blind_score_stay_off_it(task, dataset, bob, client, admin):
    phase = add_phase(task, blind=True)
    scored_run(client_of(bob), RUNS["sharp"], "entry")
    assert "entry" not in words(page(client, "/"))
    own = words(page(client_of(bob), "/"))
    assert "entry" in own
    assert "nDCG" not in own
    close(phase)
    assert "its results are not published" in words(page(client_of(admin), "/").select_one("#needs"))
    edit_task(SYSTEM, task, {"visibility": "private"})
    assert "Skills" not in words(page(client, "/"))


def test_a_user_sees_their_own_runs_and_the_one_that_needs_them(runs, dataset, alice, bob):
    upload_run(alice, dataset, "broken", "q1 Q0 a 1 nan s\n")
    work()
    home = page(client_of(alice), "/")
    assert len(home.select("#own-runs a")) == 4
    assert "Your run broken" in words(home.select_one("#needs"))
    assert not page(client_of(bob), "/").select("#own-runs, #needs")
