import gzip
import hashlib

from leaderboard.runs.models import Run
from tests.support.samples import RUNS
from tests.support.site import BOARD, column, file, page, stored_files, words, work

UPLOAD = f"{BOARD}upload/"


def test_many_files_take_their_names_from_the_form_or_the_file(dataset, alice, sign_in):
    client = sign_in(alice)
    files = [file("a.trec", RUNS["sharp"]), file("bm25.v2.trec.gz", gzip.compress(RUNS["broad"].encode()))]
    assert client.post(UPLOAD, {"file": files, "system": ["Mine", ""]}).url == BOARD
    assert not page(client, BOARD).select("#board")
    work()
    assert column(page(client, BOARD), "System") == ["Mine", "bm25.v2"]


def test_a_bad_file_fails_alone_with_its_line_and_reason(dataset, alice, sign_in, client):
    owner = sign_in(alice)
    bad = file("bad.trec", "q1 Q0 a 1 2 s\nq1 Q0 b 2 oops s\n")
    owner.post(UPLOAD, {"file": [bad, file("empty.txt", ""), file("good.trec", RUNS["broad"])]})
    work()
    soup = page(owner, BOARD)
    assert column(soup, "System") == ["good"]
    assert 'bad.trec, line 2: the score "oops" is not a number' in words(soup.select_one("#failed"))
    assert "empty.txt: there are no rows" in words(soup.select_one("#failed"))
    assert not page(client, BOARD).select("#failed")


def test_an_upload_of_which_half_fails_is_not_called_a_success(dataset, alice, sign_in, monkeypatch):
    monkeypatch.setattr("leaderboard.boards.report.LISTED_UNRANKED", 1)
    owner, texts = sign_in(alice), [RUNS["broad"], RUNS["sharp"], "", "q1 Q0 b 2 oops s\n"]
    owner.post(UPLOAD, {"file": [file(f"{at}.trec", text) for at, text in enumerate(texts)]})
    work()
    soup = page(owner, BOARD)
    assert ("Received 4 files" in words(soup), soup.select(".success")) == (True, [])
    assert "2 runs could not be scored These are the latest 1." in words(soup.select_one("#failed"))


def test_the_original_file_comes_back_as_an_attachment(dataset, alice, sign_in, client):
    content = gzip.compress(RUNS["broad"].encode())
    sign_in(alice).post(UPLOAD, {"file": file("é;x.html", content)})
    work()
    run = Run.objects.get()
    response = client.get(f"/runs/{run.id}/file/")
    assert (response.getvalue(), run.sha256) == (content, hashlib.sha256(content).hexdigest())
    assert response["Content-Disposition"] == "attachment; filename*=utf-8''%C3%A9%3Bx.html"
    assert response["Content-Type"] == "application/octet-stream"


def test_an_upload_past_the_limit_is_refused(dataset, alice, sign_in, monkeypatch):
    monkeypatch.setenv("RANKBOARD_MAX_UPLOAD_BYTES", "1000")
    response = sign_in(alice).post(UPLOAD, {"file": file("big.trec", RUNS["broad"] * 10)})
    assert (response.status_code, Run.objects.count()) == (413, 0)
    assert "limit of 1,000 bytes" in response.text


def test_the_owner_renames_and_deletes(runs, alice, sign_in, settings, django_capture_on_commit_callbacks):
    client, before = sign_in(alice), stored_files(settings)
    client.post(f"/runs/{runs['poor'].id}/edit/", {"system": "modest"})
    with django_capture_on_commit_callbacks(execute=True):
        client.post(f"/runs/{runs['sharp'].id}/delete/")
    assert column(page(client, BOARD), "System") == ["broad", "modest"]
    assert len(stored_files(settings)) == len(before) - 3
