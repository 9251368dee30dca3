import csv
import io

import pytest

from leaderboard.accounts.models import SYSTEM
from leaderboard.catalog.models import Task
from leaderboard.catalog.services.tasks import edit_task
from tests.support.campaign import TASK, client_of
from tests.support.samples import QRELS, RUNS
from tests.support.site import column, make_dataset, page, rows, upload_run, words, work

# MAP at thresholds 1, 2 and 3: broad 1, 1/3, 1/6; sharp 1/2, 1, 1/2; poor 1/12, 1/4, 1/8.
ENTERED = {
    "steady": {"en": "sharp", "de": "sharp", "es": "sharp"},
    "spiky": {"en": "broad", "de": "broad", "es": "poor"},
    "last": {"en": "poor", "de": "poor", "es": "broad"},
    "partial": {"en": "broad"},
}


@pytest.fixture
def datasets(task, alice):
    task.metrics = ["map", "ndcg@10"]
    task.save()
    made = {slug: make_dataset(alice, task, slug=slug) for slug in ("en", "de", "es")}
    for system, files in ENTERED.items():
        for slug, name in files.items():
            upload_run(alice, made[slug], system, RUNS[name])
    work()
    return made


def ranked(soup):
    return [(row[0], row[1].split()[0].rstrip("!"), *row[2:4]) for row in rows(soup, "overall")]


def test_the_mean_is_over_datasets_and_an_incomplete_system_has_no_rank(client, datasets):
    soup = page(client, TASK)
    assert ranked(soup) == [
        ("1", "spiky", "0.6944", "1"),
        ("2", "steady", "0.5000", "2"),
        ("3", "last", "0.3889", "3"),
        ("", "partial", "", ""),
    ]
    assert "incomplete: lacks de and es" in words(soup)
    assert "macro average of MAP over de, en and es" in words(soup)
    for direction in ("asc", "desc"):
        assert ranked(page(client, TASK, sort="mean", dir=direction))[-1][1] == "partial"


def test_borda_counts_places_not_margins(client, datasets, alice):
    for slug, name in {"en": "sharp", "de": "sharp", "es": "poor"}.items():
        upload_run(alice, datasets[slug], "last", RUNS[name])
    work()
    exported = {row["system"]: row for row in client.get(TASK, {"format": "json"}).json()["rows"]}
    points = {name: row["borda_points"] for name, row in exported.items()}
    assert points == {"spiky": 4.5, "steady": 3, "last": 1.5, "partial": None}


def test_organisers_choose_what_counts_and_name_groups(client, datasets, admin, bob):
    choice = {"en-counts": "on", "en-groups": "Germanic", "de-groups": "Germanic, <b>", "es-groups": ""}
    assert client_of(bob).post(f"{TASK}-/datasets/", choice).status_code == 403
    client_of(admin).post(f"{TASK}-/datasets/", choice)
    soup = page(client, TASK)
    assert [row[:2] for row in ranked(soup)] == [("1", "partial"), ("1", "spiky"), ("3", "steady"), ("4", "last")]
    assert column(soup, "Germanic", "overall") == ["", "1.0000", "0.5000", "0.0833"]
    assert column(soup, "<b>", "overall") == column(soup, "de", "overall")
    assert [row[1] for row in ranked(page(client, TASK, group="Germanic"))] == ["spiky", "steady", "last", "partial"]
    page(client, TASK, 400, group="Romance")


def test_page_export_and_api_agree_at_another_threshold(client, datasets):
    shown = ranked(page(client, TASK, threshold=2))
    exported = list(csv.DictReader(io.StringIO(client.get(TASK, {"threshold": 2, "format": "csv"}).text)))
    answer = client.get("/api/v1/tasks/skills/leaderboard", {"threshold": 2}).json()["rows"]
    assert [row[1] for row in shown] == [row["system"] for row in exported] == [row["system"] for row in answer]
    assert (answer[0]["system"], answer[1]["mean"]) == ("steady", pytest.approx((1 / 3 + 1 / 3 + 1 / 4) / 3))
    assert float(exported[1]["mean"]) == answer[1]["mean"] == answer[1]["scores"]["map"]
    assert (answer[3]["rank"], answer[3]["missing"]) == (None, ["de", "es"])
    assert "steady" in client.get(TASK, {"format": "tex"}).text
    assert [row[:2] for row in ranked(page(client, TASK, q="last"))] == [("3", "last")]


def test_a_task_has_its_threshold_comparison(client, datasets):
    soup = page(client, f"{TASK}-/thresholds/")
    assert "the winner changes with the threshold" in words(soup)
    assert rows(soup, "thresholds")[0][:3] == ["spiky", "0.6944", "1"]
    findings = client.get("/api/v1/tasks/skills/thresholds").json()["findings"]
    assert "from grade 2 (secondary): steady wins with 1.0000" in findings[2]
    assert "partial" not in words(soup)


def test_datasets_with_other_grades_share_the_thresholds_that_they_can(client, datasets, task, alice):
    binary = make_dataset(alice, task, QRELS.replace(" 3", " 1").replace(" 2\n", " 1\n"), slug="fr")
    for system in ("steady", "spiky"):
        upload_run(alice, binary, system, RUNS["broad"])
    work()
    assert ranked(page(client, TASK))[0][0] == "1"
    soup = page(client, TASK, threshold=2)
    assert {row[0] + row[2] for row in ranked(soup)} == {""}
    assert "No document of fr reaches the threshold, so MAP has no mean" in words(soup)
    assert "no two thresholds in common" in words(page(client, f"{TASK}-/thresholds/"))


def test_scores_under_different_settings_are_never_averaged(client, datasets, task):
    edit_task(SYSTEM, task, {"binary_relevance_threshold": 2})
    work(limit=3 + 3)  # The three keys, then the runs of one dataset or nearly.
    work(limit=2)
    assert "being scored again" in words(page(client, TASK))
    assert client.get("/api/v1/tasks/skills/leaderboard").status_code == 409
    work()
    assert ranked(page(client, TASK))[0][1:3] == ("steady", "1.0000")


@pytest.fixture
def benchmark(datasets, admin, alice, task):
    other = Task.objects.create(
        slug="titles", name="Titles", visibility="public", metrics=["mrr"], binary_relevance_threshold=3
    )
    only = make_dataset(alice, other)
    for system, name in {"steady": "sharp", "spiky": "poor", "partial": "sharp"}.items():
        upload_run(alice, only, system, RUNS[name])
    work()
    return client_of(admin).post("/benchmarks/-/new/", {"name": "Work", "tasks": [task.id, other.id]}).url


def test_a_benchmark_averages_datasets_then_tasks_each_by_its_own_measure(client, benchmark):
    soup = page(client, benchmark)
    assert ranked(soup)[:2] == [("1", "steady", "0.5000", "1"), ("2", "spiky", f"{(25 / 36 + 1 / 8) / 2:.4f}", "1")]
    assert [row[0] for row in ranked(soup)[2:]] == ["", ""]
    assert "Titles by MRR, relevant from grade 3" in words(soup)
    shades = [cell["style"] for cell in soup.select("#heat-map tbody tr:nth-child(2) .heat")]
    assert shades == ["--heat: 1.00", "--heat: 1.00", "--heat: 0.00", "--heat: 0.00"]
    first = client.get("/api/v1/benchmarks/work/leaderboard").json()["rows"][0]
    assert (first["tasks"], first["datasets"]["titles/en"]) == ({"skills": 0.5, "titles": 0.5}, 0.5)
    assert "dataset.titles/en" in client.get(benchmark, {"format": "csv", "table": "heat-map"}).text


def test_a_benchmark_is_as_private_as_its_most_private_task(client, benchmark):
    Task.objects.filter(slug="titles").update(visibility="private")
    page(client, benchmark, 404)
    assert "Work" not in words(page(client, "/")) + words(page(client, TASK))
    assert client.get("/api/v1/benchmarks").json()["count"] == 0


def test_a_lab_with_one_dataset_sees_nothing_of_campaigns(runs, alice):
    soup = page(client_of(alice), TASK)
    assert not soup.select(".tabs")
    assert not {"campaign", "team", "phase", "quota", "overall"} & set(words(soup).lower().split())


def test_a_dataset_with_no_runs_is_named_as_why_nothing_has_a_rank(client, task, runs, alice):
    make_dataset(alice, task, slug="de")
    soup = page(client, "/tasks/skills/")
    assert "since there are no scores on de" in words(soup)
    assert [row[1] for row in ranked(soup)] == ["sharp", "broad", "poor"]
