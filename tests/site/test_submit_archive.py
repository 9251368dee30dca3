import pytest

from leaderboard.catalog.models import Dataset
from leaderboard.runs.models import Run
from leaderboard.runs.shared.archive_paths import match
from tests.support.campaign import TASK, client_of, submit
from tests.support.samples import RUNS
from tests.support.site import file, make_dataset, page, rows, words, work
from tests.support.writers import zipped


@pytest.fixture
def datasets(task, alice):
    return [make_dataset(alice, task, slug=slug) for slug in ("en", "es", "en-es")]


@pytest.mark.parametrize(
    ("path", "slugs"),
    [
        ("en.trec", ["en"]),
        ("out/EN.run.gz", ["en"]),
        ("run_en-es_bm25.trec", ["en-es"]),
        ("en_es.csv", ["en-es"]),
        ("Español.tsv", ["es"]),
        ("es/run.txt", ["es"]),
        ("es/model_en.txt", ["es"]),
        ("results_es/run.txt", ["es"]),
        ("es_then_en.txt", ["en", "es"]),
        ("french.txt", []),
    ],
)
def test_a_file_is_matched_by_whole_words_of_its_path(path, slugs):
    named = {"en": "English", "es": "Español", "en-es": "Cross"}
    datasets = [Dataset(id=at, slug=slug, name=name) for at, (slug, name) in enumerate(named.items())]
    assert [dataset.slug for dataset in match(path, datasets).datasets] == slugs


def test_the_user_is_told_what_matched_and_what_is_missing(datasets, bob):
    files = {"x/run_en.trec": RUNS["broad"], "x/en-es.trec": "q1 Q0 a 1 high s\n", "x/zh.trec": "", "__MACOSX/._es": ""}
    client = client_of(bob)
    url = client.post(f"{TASK}-/submit/", {"file": file("bm25.zip", zipped(files))}).url
    assert "queued" in words(page(client, url))
    work()
    soup = page(client, url)
    [english, cross] = rows(soup, "matched")
    assert (english[:2], cross[:2]) == (["en", "x/run_en.trec"], ["en-es", "x/en-es.trec"])
    assert english[2].startswith("done nDCG@10 0.")
    assert "is not a number" in cross[2]
    assert 'no file for "es"' in words(soup)
    assert '"x/zh.trec" was not used: its name fits no dataset' in words(soup)
    assert {run.system.name for run in Run.objects.all()} == {"bm25"}


def test_one_archive_makes_one_complete_system(client, datasets, bob):
    answer = submit(client_of(bob), {f"{dataset.slug}.txt": RUNS["sharp"] for dataset in datasets}, "mine")
    assert (answer["status"], answer["notes"], len(answer["runs"])) == ("done", [], 3)
    [row] = client.get("/api/v1/tasks/skills/leaderboard").json()["rows"]
    assert (row["rank"], row["system"], row["scores"]["map"]) == (1, "mine", 0.5)


def test_an_archive_of_one_file_is_matched_too(datasets, bob):
    assert list(submit(client_of(bob), {"es.txt": RUNS["sharp"]})["runs"]) == ["es"]


@pytest.mark.parametrize(
    ("paths", "error"),
    [(["a.txt", "b.txt"], 'name them after "en", "en-es", "es"'), (["a_en.txt", "b_en.txt", "es.txt"], "Keep one")],
)
def test_an_unclear_archive_makes_no_run(datasets, bob, paths, error):
    assert error in submit(client_of(bob), dict.fromkeys(paths, RUNS["sharp"]))["error"]
    assert not Run.objects.exists()


def test_a_repeated_request_is_one_submission_and_needs_no_allowance(datasets, bob, settings):
    settings.UPLOADS_PER_HOUR = 1
    client, content = client_of(bob), zipped({"en.txt": RUNS["sharp"]})
    ids = [
        client.post(
            "/api/v1/tasks/skills/submissions", {"file": file("a.zip", content)}, headers={"Idempotency-Key": "k"}
        ).json()["id"]
        for _ in range(2)
    ]
    assert ids[0] == ids[1]


def test_a_file_for_a_language_pair_that_the_task_lacks_is_not_used(datasets, bob):
    sent = submit(client_of(bob), dict.fromkeys(["run_en-zh.trec", "es-es.trec", "en-es.trec"], RUNS["broad"]))
    assert "en" not in sent["runs"]
    assert '"run_en-zh.trec" was not used: it is named after en-zh, which is not the dataset en.' in sent["warnings"]


def test_a_lone_run_needs_no_special_name_where_the_task_has_one_dataset(dataset, bob):
    client_of(bob).post("/api/v1/tasks/skills/submissions", {"file": file("splade.trec", RUNS["sharp"])})
    work()
    assert [(run.dataset, run.system.name) for run in Run.objects.all()] == [(dataset, "splade")]
