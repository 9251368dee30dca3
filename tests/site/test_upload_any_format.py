import json

from leaderboard.accounts.services import issue_token
from leaderboard.runs.models import Run
from tests.support.samples import QRELS, RUNS
from tests.support.site import BOARD, column, file, make_dataset, page, rows, stored_files, upload_run, words, work
from tests.support.writers import xlsx, zipped

RATERS = "query,docid,first_rating,final_rating\nq1,a,0,3\nq1,b,3,0\n"


def choose(client, url, **labels):
    form = page(client, url).select_one("#columns")
    options = {name: form.select(f"[name={name}] option") for name in labels}
    client.post(
        form["action"],
        {name: next(o["value"] for o in options[name] if o.text.startswith(label)) for name, label in labels.items()},
    )
    work()
    return page(client, url)


def test_the_sheet_and_the_grade_are_chosen_without_uploading_again(task, alice, bob, sign_in):
    table = [line.split(",") for line in RATERS.splitlines()]
    dataset, url = make_dataset(alice, task, xlsx(May=table[:2], June=table)), f"{BOARD}about/"
    assert not page(sign_in(bob), url).select("#columns, .sample")
    assert sign_in(bob).post(f"{BOARD}retry/", {"part": "May"}).status_code == 403
    assert "which column is the grade" in words(choose(sign_in(alice), url, part="June"))
    soup = choose(sign_in(alice), url, grade="final_rating")
    assert 'As Excel (the sheet "June"): 2 rows' in words(soup)
    assert [words(th) for th in soup.select(".sample th")] == [
        "query id query",
        "document id docid",
        "first_rating, unused",
        "grade final_rating",
    ]
    upload_run(alice, dataset, "sharp", RUNS["sharp"])
    work()
    assert column(page(sign_in(alice), BOARD), "MAP") == ["1.0000"]


def test_ranks_or_scores_are_chosen_on_the_runs_page(dataset, alice, sign_in):
    url = upload_run(alice, dataset, "unclear", "q1 d 2\nq1 a 1\nq1 x 3\n").get_absolute_url()
    work()
    assert column(choose(sign_in(alice), url, rank="3"), "MRR", "per-query") == ["1.0000", "0.0000"]


def test_the_api_takes_columns(task, alice, client):
    api, client.defaults["HTTP_AUTHORIZATION"] = "/api/v1/tasks/skills/datasets", f"Bearer {issue_token(alice, alice)}"
    for columns, status in (("rank=3", 422), ("nonsense", 422), (json.dumps({"grade": "first_rating"}), 202)):
        assert (
            client.post(api, {"slug": "en", "judgments": file("r", RATERS), "columns": columns}).status_code == status
        )
    run = client.post(f"{api}/en/runs", {"file": file("r", "q1 b 2\nq1 a 1\nq1 x 3\n"), "columns": "score=3"}).json()
    work()
    assert client.get(f"/api/v1/runs/{run['id']}").json()["scores"]["mrr"] == 0.5


def test_a_beir_folder_and_an_archive_of_runs(task, alice, client, settings, django_capture_on_commit_callbacks):
    folder = {
        "set/qrels/test.tsv": QRELS,
        "set/queries.jsonl": '{"_id": "q1", "text": "data engineer"}\n{"_id": "unjudged", "text": "other"}\n',
        "set/corpus.jsonl": '{"_id": "a", "title": "SQL", "text": "A language."}\n{"_id": "z", "text": "Z"}\n',
    }
    dataset = make_dataset(alice, task, zipped(folder), queries=None)
    before = len(stored_files(settings))
    archive = upload_run(
        alice, dataset, "runs", zipped({f"{name}.trec": text for name, text in RUNS.items()} | {"z.txt": "oops"})
    )
    with django_capture_on_commit_callbacks(execute=True):
        work()
    assert column(page(client, BOARD), "System") == ["runs/sharp", "runs/broad", "runs/poor"]
    assert "which made 4 runs" in words(page(client, archive.get_absolute_url()))
    assert client.get(f"/runs/{archive.id}/file/").getvalue().decode() == RUNS["broad"]
    assert len(stored_files(settings)) == before + 3 * 3 + 1
    soup = page(client, f"{BOARD}query/", id="q1")
    assert (words(soup.h2), rows(soup, "results")[0][1]) == ("data engineer query q1", "SQL: A language. a")


def test_a_damaged_archive_makes_no_runs(dataset, alice, sign_in, settings):
    data = bytearray(zipped(RUNS))
    data[data.index(b"poor") + 20] ^= 0xFF
    run = upload_run(alice, dataset, "runs", bytes(data))
    before = stored_files(settings)
    work()
    assert "cut off or damaged" in words(page(sign_in(alice), run.get_absolute_url()))
    assert (Run.objects.count(), stored_files(settings)) == (1, before)
