import csv
import io

import pytest

from leaderboard.accounts.models import SYSTEM
from leaderboard.catalog.models import Task
from leaderboard.catalog.services.tasks import edit_task
from tests.support.campaign import TASK, client_of
from tests.support.samples import QRELS, RUNS
from tests.support.site import column, follow, make_dataset, page, permanent_link, rows, upload_run, words, work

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
    soup = page(client, TASK, show="borda_rank")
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
    soup = page(client, benchmark, show="borda_rank")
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


def test_two_uploaders_systems_can_be_one_and_part_again(client, datasets, benchmark, admin, alice, bob):
    for slug in ("de", "es"):
        theirs = upload_run(bob, datasets[slug], "partial", RUNS["broad"]).system_id
    work()
    ours, path, organiser = alice.systems.get(name="partial").id, f"{benchmark}systems/", client_of(admin)
    link = permanent_link(page(client, benchmark))
    assert client_of(bob).post(path, {"system": theirs, "same_as": ours}).status_code == 403
    for _ in range(2):
        organiser.post(path, {"system": theirs, "same_as": ours})
    assert "one system already" in organiser.post(path, {"system": ours, "same_as": theirs}).text
    for address, mean in ((TASK, "1.0000"), (benchmark, "0.7500")):
        soup = page(client, address)
        assert (ranked(soup)[0][:3], column(soup, "Owner", "overall")[0]) == (("1", "partial", mean), "alice, bob")
    assert [row[0] for row in ranked(page(client, link)) if row[1] == "partial"] == ["", ""]
    organiser.post(path, {"separate": theirs})
    assert [row[0] for row in ranked(page(client, TASK)) if row[1] == "partial"] == ["", ""]


def test_five_datasets_give_a_verdict_and_a_forest_with_a_row_for_each(client, datasets, task, alice):
    assert "A test over datasets needs at least 5" in words(page(client, TASK).select_one("#verdict"))
    for number in range(12):
        dataset = make_dataset(alice, task, slug=f"more{number}")
        for system, name in {"steady": "sharp", "spiky": "broad", "last": "poor"}.items():
            upload_run(alice, dataset, system, RUNS[name])
    work()
    soup = page(client, TASK)
    assert words(soup.select_one("#verdict h2")).startswith("It depends on the threshold")
    assert column(soup, "Rank interval", "overall") == ["1 to 1", "2 to 2", "3 to 3", ""]
    pair = follow(client, soup, "Compare them on each dataset")
    assert "spiky is ahead on 14 and steady on 1" in words(pair)
    assert len(pair.select("#choices tbody")[1].select("svg")) == 15
    assert rows(pair, "pair")[-1][:4] == ["es", "0.0833", "0.5000", "-0.4167"]
    answer = client.get("/api/v1/tasks/skills/compare", {"systems": ["last", "partial"]}).json()
    assert (answer["verdict"], answer["tables"]["pair"]["count"]) == (None, 1)
    Task.objects.update(hidden_judgments=True)
    hidden = client.get("/api/v1/tasks/skills/compare").json()
    assert {(row["difference_low"], row["p_holm"]) for row in hidden["tables"]["pair"]["rows"]} == {(None, None)}


def test_a_wide_board_shows_some_columns_and_exports_all(client, datasets, monkeypatch):
    monkeypatch.setattr("leaderboard.web.presenting.PAGED_COLUMNS", 2)

    def shown(soup):
        return [name for name in map(words, soup.select("#overall thead th")) if name in datasets]

    soup = page(client, TASK)
    assert (shown(soup), shown(follow(client, soup, "Next columns"))) == (["de", "en"], ["es"])
    assert shown(page(client, TASK, sort="dataset.es")) == ["es"]
    assert "dataset.de,dataset.en,dataset.es" in client.get(TASK, {"format": "csv"}).text
