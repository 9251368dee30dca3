import shutil

from leaderboard.catalog.models import Exclusions
from leaderboard.ops.check import faults, stored_files
from rankboard import evaluate
from tests.support.campaign import TASK, call, client_of, scored_run
from tests.support.samples import QRELS, RUNS, trec_run
from tests.support.site import BOARD, column, file, form_data, make_dataset, page, rows, words, work

READING = "/tasks/skills/datasets/en/reading"
CHUNKS = trec_run(q1=["q1#0", "d#1", "d#2", "a#7", "b#1"], q2=["h#0", "e#1"])


def maps(client, url=BOARD):
    return [float(text) for text in column(page(client, url, sort="map"), "MAP")]


def send(client, status=202, **fields):
    response = client.post(f"/api/v1{READING}", fields)
    assert response.status_code == status, response.text
    work()
    return response.json()


def test_a_dataset_with_every_option_scores_as_the_library_and_says_so(task, admin, client, tmp_path):
    options = {"grades": "3=1,1=3", "chunk_separator": "#", "ignore_identical_ids": True}
    texts = {"judgments": QRELS, "exclude": "q1 0 d 1\n", "run": CHUNKS}
    files = {name: file(name, texts[name]) for name in ("judgments", "exclude")}
    assert client_of(admin).post("/api/v1/tasks/skills/datasets", {"slug": "en", **files, **options}).status_code == 202
    scores = scored_run(client_of(admin), CHUNKS)["scores"]
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    expected = evaluate(tmp_path / "judgments", tmp_path / "run", exclude=tmp_path / "exclude", **options).means
    assert scores == expected
    assert scores["mrr"] == 0.75
    make_dataset(admin, task, slug="de")
    for url in (BOARD, TASK):
        for export in ({}, *({"format": name} for name in ("csv", "json", "md", "tex"))):
            text = " ".join(client.get(url, export).text.lower().split())
            assert all(part in text for part in ("3=1, 1=3", "best chunk", "is left out", "excluded pairs")), export


def test_one_click_scores_a_run_of_chunks_and_the_old_version_stays(runs, alice, bob, client):
    before, owner = maps(client), client_of(alice)
    run = scored_run(client_of(bob), CHUNKS, "rag")
    assert run["error_code"] == "ids_like_chunks"
    url = f"/runs/{run['id']}/"
    assert not page(client_of(bob), url).select(".offer")
    assert "Only the dataset's owner, alice" in words(page(client_of(bob), url))
    assert "q1#0" not in words(page(owner, url))
    for option in ("chunk_separator", "ignore_identical_ids"):
        data, action = form_data(page(owner, url), f".offer [value={option}]")
        for _ in range(2):
            assert owner.post(action, data).status_code == 302
        work()
    assert "rag" in [row[1] for row in rows(page(client, BOARD))]
    assert call(client, "GET", url.rstrip("/"))["scores"]["mrr"] == 0.5
    assert call(owner, "GET", READING).items() >= {"version": 3, "chunk_separator": "#"}.items()
    assert maps(client, f"{BOARD}v1/") == before
    assert not page(owner, url).select(".offer")


def test_chunks_on_another_users_dataset_ask_its_owner_and_tell_the_uploader_what_to_do(runs, alice, bob):
    owner, uploader = client_of(alice), client_of(bob)
    run = scored_run(uploader, CHUNKS, "rag")
    for told in (run["error"], words(page(uploader, BOARD).select_one("#failed"))):
        assert all(part in told for part in ("Only the dataset's owner, alice", "Or replace the file"))
    assert "rag needs a choice" in words(page(owner, BOARD).select_one("#failed"))
    need = page(owner, "/").select_one("#needs a")
    assert words(need) == "1 run on en cannot be scored until you choose how ids are read"
    data, action = form_data(page(owner, need["href"]), ".offer button")
    owner.post(action, data)
    work()
    assert not page(owner, "/").select("#needs")
    assert "(--ignore-identical-ids). Only the dataset's owner" in words(page(uploader, need["href"]))


def test_options_pass_to_later_versions_and_can_be_taken_back(runs, alice, client, settings):
    owner, before = client_of(alice), maps(client)
    send(owner, exclude=file("seen.csv", "user_id,item_id\nq1,a\n"))
    assert (excluded := maps(client)) != before
    assert send(owner, exclude=file("again.csv", "user_id,item_id\nq1,a\n"))["version"] == 2
    shutil.rmtree(settings.MEDIA_ROOT / "texts")
    owner.post("/api/v1/tasks/skills/datasets/en/judgments", {"judgments": file("q", "q1 0 d 0\n"), "mode": "merge"})
    work()
    assert (maps(client), call(owner, "GET", READING)["version"]) == (excluded, 3)
    assert send(owner, 409, grades="1=2")["field"] == "grades"
    data, _ = form_data(page(owner, f"{BOARD}reading/"), "[name=keep_excluded]")
    del data["keep_excluded"]
    owner.post(f"{BOARD}reading/", data)
    work()
    assert maps(client) == before
    for version in (2, 3):
        call(owner, "DELETE", f"/tasks/skills/datasets/en/judgments/{version}")
    assert not Exclusions.objects.exists()
    assert not [found for found, _ in faults(stored_files()) if found.is_upload]


def test_a_wrong_or_stale_change_leaves_the_board_as_it_was(runs, alice, client):
    owner, before = client_of(alice), maps(client)
    seen = call(owner, "GET", READING)["revision"]
    assert send(owner, 422, encoding="klingon")["field"] == "encoding"
    send(owner, grades="9=1")
    assert "none of the grades to be changed" in words(page(owner, f"{BOARD}versions/"))
    assert (maps(client), call(owner, "GET", READING)["grades"]) == (before, "")
    send(owner, ignore_identical_ids="true")
    assert send(owner, 409, chunk_separator="#", revision=seen)["code"] == "stale"


def test_an_option_makes_a_refused_dataset_readable_without_another_upload(task, alice):
    assert not make_dataset(alice, task, "query,doc,grade\nq1,a,splendid\n").has_board
    assert page(client_of(alice), f"{BOARD}about/").select(f'a[href="{BOARD}reading/"]')
    assert send(client_of(alice), grades="splendid=2")["version"] == 1
    assert scored_run(client_of(alice), RUNS["broad"])["scores"]["map"] > 0


def test_texts_are_read_in_the_datasets_code_page(task, admin):
    owner, texts = client_of(admin), {"queries": "q1,инженер\nq2,повар\n", "documents": "a,база данных\n"}
    files = {name: file(f"{name}.csv", text.encode("cp1251")) for name, text in texts.items()}
    owner.post("/api/v1/tasks/skills/datasets", {"slug": "en", "judgments": file("qrels", QRELS), **files})
    run = scored_run(owner, RUNS["sharp"])
    assert words(page(owner, f"{BOARD}about/")).count("not Unicode, and was read as") == 2
    send(owner, encoding="cp1251")
    shown = words(page(owner, f"{BOARD}query/", id="q1", runs=run["id"]))
    assert ("инженер" in shown, "база данных" in shown) == (True, True)
    owner.post("/api/v1/tasks/skills/datasets/en/texts", {"queries": file("new.csv", "q1,врач\n".encode("cp1251"))})
    work()
    assert "врач" in words(page(owner, f"{BOARD}query/", id="q1", runs=run["id"]))
    assert "queries.csv" not in words(page(owner, f"{BOARD}about/"))
