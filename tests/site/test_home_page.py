from leaderboard.accounts.models import SYSTEM
from leaderboard.catalog.services.tasks import edit_task
from leaderboard.runs.services.importing import import_files
from tests.support.campaign import add_phase, client_of, close, scored_run
from tests.support.samples import RUNS
from tests.support.site import BOARD, column, file, page, upload_run, words, work


def test_an_empty_site_shows_the_steps_to_a_first_board(admin):
    home = page(client_of(admin), "/")
    assert len(home.select("main ol li")) == 3
    assert home.select("main a[href='/tasks/-/start/']")


def standings(card):
    return [[words(cell) for cell in row.select("th, td")] for row in card.select(".standings tr")]


def test_a_task_has_the_top_of_its_board_with_its_warnings_and_its_size(runs, dataset, alice, client):
    upload_run(alice, dataset, "worst", "q1 Q0 d 1 1 s\nq2 Q0 h 1 1 s\n")
    work()
    card = page(client, "/").select_one(".task")
    names, scores = (column(page(client, BOARD), label) for label in ("System", "nDCG@10"))
    assert standings(card) == [["1", names[0], scores[0]], ["2", names[1], scores[1]], ["3", "poor!", scores[2]]]
    assert "! poor: on en, the judged share" in words(card)
    assert "4 runs" in words(card)


def test_those_who_share_the_last_place_are_counted(dataset, alice, client):
    for name in "abcde":
        upload_run(alice, dataset, name, RUNS["sharp"])
    work()
    card = page(client, "/").select_one(".task")
    assert [row[:2] for row in standings(card)] == [["1", "a"], ["1", "b"], ["1", "c"]]
    assert "2 more share the last of these places" in words(card)


def test_a_benchmark_has_the_top_of_its_board_unless_it_is_too_large(admin, client, monkeypatch):
    table = "system,task,dataset,metric,value\n" + "".join(
        f"{system},{place},map,{value}\n"
        for system, values in {"even": (0.5, 0.5, 0.5), "spiky": (0.25, 0.25, 0.875), "partial": (1,)}.items()
        for place, value in zip(("x,en", "x,de", "y,en"), values, strict=False)
    )
    import_files(admin, "Papers", [file("papers.csv", table)], {}, visibility="public")
    [card] = page(client, "/").select(".card")
    assert standings(card) == [["1", "spiky†", "0.5625"], ["2", "even†", "0.5000"]]
    assert column(page(client, "/benchmarks/papers/"), "Mean", "overall")[:2] == ["0.5625", "0.5000"]
    assert "† Reported scores" in words(card)
    monkeypatch.setattr("leaderboard.home.tasks.MOST_TASKS_OF_BENCHMARKS", 1)
    assert standings(page(client, "/")) == []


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
