"""Warnings, filters, links and buttons on a board."""

import csv
import io
import re

import pytest

from leaderboard.campaigns.services.results import publish
from leaderboard.catalog.models import Benchmark, Dataset, Task
from leaderboard.catalog.services.datasets import add_dataset
from leaderboard.runs.services.uploads import RunUpload, add_runs
from tests.support.campaign import HOUR, add_phase, call, client_of, close, scored_run
from tests.support.samples import QRELS, RUNS, trec_run
from tests.support.site import (
    BOARD,
    TASK_FORM,
    column,
    file,
    follow,
    form_data,
    make_dataset,
    page,
    rows,
    soup_of,
    upload_run,
    words,
    work,
)

pytestmark = pytest.mark.slow

DATASET = "/tasks/skills/datasets/en"


def table_of_csv(client, url, **query):
    return list(csv.DictReader(io.StringIO(client.get(url, query | {"format": "csv"}).text.removeprefix("\ufeff"))))


def logged(user, dataset, name, text, **params):
    [run] = add_runs(user, dataset, [RunUpload(file("run", RUNS[text]), name, {"params": params})])
    work()
    return run


def act(client, action, *runs):
    call(client, "POST", f"{DATASET}/runs/actions", action=action, runs=[run.id for run in runs])


def test_the_pareto_front_is_over_every_run_on_the_systems_view_too(dataset, alice, client):
    better, _ = logged(alice, dataset, "s", "sharp", ms=1), logged(alice, dataset, "s", "poor", ms=2)
    assert [row["run"] for row in table_of_csv(client, BOARD, x="ms", table="pareto")] == [str(better.id)]


@pytest.fixture
def warned(runs, dataset, alice, admin):
    """Of two datasets that count. Little of "gaps" is judged, and "short" lacks a query."""
    other = make_dataset(admin, dataset.task, slug="de")
    Dataset.objects.update(counts=True)
    Benchmark.objects.create(slug="all", name="All").tasks.add(dataset.task)
    extra = {"gaps": trec_run(q1="awxyz", q2="ewxyz"), "short": trec_run(q1="abcd"), "full": RUNS["broad"]}
    found = {name: upload_run(alice, dataset, name, text) for name, text in extra.items()}
    for name in extra:
        upload_run(alice, other, name, RUNS["broad"])
    work()
    return found


def test_warnings_follow_a_run_into_every_view_and_export(warned, client):
    pair = f"runs={warned['gaps'].id},{warned['short'].id}"
    views = [f"{BOARD}{view}" for view in ("?", "thresholds/?", "history/?", "queries/?", "?group=(system)")]
    views += [f"{BOARD}compare/?{pair}", f"{BOARD}compare/?{pair}&table=per-query", f"{BOARD}query/?id=q1&{pair}"]
    views += ["/tasks/skills/?", "/tasks/skills/-/thresholds/?", "/benchmarks/all/?"]
    urls = [f"{view}&format={name}" for view in views for name in ("", "csv", "json", "md", "tex")]
    urls.remove(f"{BOARD}history/?&format=csv")  # Its rows are other runs.
    urls += [
        f"{BOARD}per-query.csv",
        *(f"/api/v1{DATASET}/{view}" for view in ("leaderboard", "thresholds", f"compare?{pair}")),
    ]
    silent = [
        url
        for url in urls
        if not all(
            text in client.get(url).getvalue().decode() for text in ("judged share of its top 10", "lacks queries")
        )
    ]
    assert silent == []
    marks = {
        words(cell.a): words(cell.sup) for cell in page(client, f"{BOARD}thresholds/").select("#thresholds th:has(sup)")
    }
    assert (marks["gaps"], marks["short"], "full" in marks) == ("!", "!", False)
    assert "too low" in call(client, "GET", f"/runs/{warned['gaps'].id}")["warnings"][0]  # Which `gate --board` prints.


def test_metric_threshold_and_columns_survive_every_tab_and_a_pin(dataset, alice):
    owner, run = client_of(alice), logged(alice, dataset, "s", "poor", k1=1)
    logged(alice, dataset, "t", "sharp", k1=2)
    for metric in ("mrr", "ndcg@10"):
        soup = page(owner, BOARD, sort=metric, threshold=2, metrics="map", col="k1")
        before = rows(soup), words(soup.select_one("[aria-sort]"))
        for tab in ("Thresholds", "Compare", "Data", "Queries", "Dataset", "Versions", "History", "Leaderboard"):
            soup = follow(owner, soup, tab)
        assert (rows(soup), words(soup.select_one("[aria-sort]"))) == before
    button = soup.select_one("button[name=back]")
    data = form_data(page(owner, button["formaction"], runs=run.id, back=button["value"]), "[name=runs]")[0]
    for action in ("pin", "archive"):
        assert owner.post(button["formaction"], data | {"action": action}).url == button["value"]
    assert "stays visible" in words(page(owner, BOARD))
    assert owner.post(button["formaction"], data | {"action": "pin", "back": "https://example.org/"}).url == BOARD


def test_a_pin_comes_back_with_its_run_from_the_archive(dataset, alice):
    owner, (pinned, latest) = client_of(alice), (logged(alice, dataset, "s", text) for text in ("broad", "poor"))
    shown = []
    for action in ("pin", "archive", "restore"):
        act(owner, action, pinned)
        shown += [row["run"] for row in call(owner, "GET", f"{DATASET}/leaderboard")["rows"]]
    assert shown == [pinned.id, latest.id, pinned.id]


def test_renaming_keeps_a_pin_and_splits_a_system_only_when_told_to(dataset, alice):
    owner, (pinned, other) = client_of(alice), (logged(alice, dataset, "s", text) for text in ("broad", "poor"))
    act(owner, "pin", pinned)
    assert "Say whether" in owner.post(f"/runs/{other.id}/edit/", {"system": "t"}).text
    owner.post(f"/runs/{other.id}/edit/", {"system": "t", "rename": "system"})
    assert [(row["system"], row["run"]) for row in call(owner, "GET", f"{DATASET}/leaderboard")["rows"]] == [
        ("t", pinned.id)
    ]
    alone = call(owner, "PATCH", f"/runs/{pinned.id}", system="u")
    assert (alone["pinned"], "keep that name" in alone["warnings"][0]) == (True, True)
    act(owner, "pin", other)
    joined = call(owner, "PATCH", f"/runs/{pinned.id}", system="t", use_anyway=True)
    assert "no longer pinned" in joined["warnings"][0]


def test_history_has_every_parameter_that_varies(dataset, alice, client):
    for value in (1, 2):
        run = logged(alice, dataset, "s", "poor", **{f"p{number:02}": value for number in range(35)})
    soup = page(client, f"{BOARD}history/", system=run.system_id)
    assert column(soup, "p29", "history") == ["2", "1"]
    assert "5 more parameters vary" in words(soup)
    assert table_of_csv(client, f"{BOARD}history/", system=run.system_id)[0]["params.p34"] == "2"


def test_conditions_are_read_as_people_write_them(dataset, alice, client):
    logged(alice, dataset, "yes", "poor", w=0.9, model="E5", a=1, b=2, note="fast, and small", ks=[1, 2])
    logged(alice, dataset, "no", "poor", w=0.5, model="BM25", a=1, b=3)
    written = [
        "w=.9",
        "w=>0.7",
        "w>+.7",
        "w<>0.5",
        'model="E5"',
        "model = 'E5'",
        "a=1 and b=2",
        "a=1, b=2",
        "a=1 AND b=<2",
    ]
    written += ["a=1 && b=2,", "note=fast, and small", 'note="fast, and small" and a=1', "ks=[1, 2]"]
    found = {text: column(page(client, BOARD, where=text), "System") for text in written}
    assert found == {text: ["yes"] for text in written}
    assert "They have E5 and BM25." in words(page(client, BOARD, where="model=e5"))
    for text, fault in {"a=1 or b=2": '"or"', "w>0,7": "needs a number", "fast": "Write a condition"}.items():
        soup = page(client, BOARD, 400, where=text)
        assert fault in words(soup.select_one("#where-fault"))
        assert soup.select_one("[name=where][aria-invalid]")["value"] == text


def test_an_interval_stays_within_the_metrics_range(runs, client):
    listed = table_of_csv(client, BOARD, sort="map", threshold=3)
    assert (min(float(row["map_low"]) for row in listed), max(float(row["map_high"]) for row in listed)) == (0, 1)
    pair = table_of_csv(client, f"{BOARD}compare/", runs=f"{runs['sharp'].id},{runs['poor'].id}", threshold=3)
    assert {
        (float(row["difference_low"]), float(row["difference_high"])) for row in pair if row["metric"] == "MAP"
    } == {(-1, 1)}


@pytest.mark.parametrize("joint", [", ", ",", "; ", " ", "\n"])
def test_grade_labels_can_be_typed_on_one_line(admin, joint):
    labels = joint.join(["3 = essential", "1,5 = good, not great", "0 = top 10: no"])
    client_of(admin).post("/tasks/-/new/", TASK_FORM | {"grade_labels": labels})
    assert Task.objects.get().grade_labels == {"3": "essential", "1.5": "good, not great", "0": "top 10: no"}


@pytest.mark.parametrize(
    ("url", "table"),
    [
        (f"{BOARD}?threshold=2", "board"),
        (f"{BOARD}thresholds/", "thresholds"),
        ("/tasks/skills/?metric=map", "overall"),
        ("/tasks/skills/-/thresholds/", "thresholds"),
        ("/benchmarks/all/", "overall"),
    ],
)
def test_a_permanent_link_shows_the_same_whatever_happens_later(
    warned, runs, dataset, alice, admin, client, url, table
):
    owner, organiser = client_of(alice), client_of(admin)
    held, soup = scored_run(owner, trec_run(q1="x", q2="x"), "held"), page(client, url)
    link = soup.find("a", string=re.compile("Permanent link"))["href"]
    earlier = logged(alice, dataset, "full", "poor")
    logged(alice, dataset, "new", "sharp")
    act(owner, "pin", earlier)
    act(owner, "archive", warned["gaps"])
    call(owner, "POST", f"/runs/{held['id']}/use-anyway")
    call(owner, "PATCH", f"/runs/{warned['short'].id}", system="renamed")
    call(organiser, "PATCH", "/tasks/skills/datasets/de", counts=False)
    make_dataset(admin, dataset.task, slug="fr")
    owner.post(f"/api/v1{DATASET}/judgments", {"judgments": file("more", "q1 0 x 3\n"), "mode": "merge"})
    work()
    assert rows(page(client, link), table) == rows(soup, table) != rows(page(client, url), table)
    assert "as it stood at" in words(page(client, link))
    assert "as it stood at" in client.get(f"{link.partition('#')[0]}&format=md").text


def test_a_permanent_link_does_not_gain_the_runs_of_a_phase_that_is_published_later(runs, dataset, bob, admin, client):
    development = add_phase(dataset.task, "Development")
    scored_run(client_of(bob), RUNS["poor"], "open")
    close(development)
    phase = add_phase(dataset.task, opens=0 * HOUR, blind=True)
    scored_run(client_of(bob), RUNS["broad"], "sealed")
    act(client_of(admin), "mark_baseline", runs["poor"])
    link = page(client, BOARD).find("a", string=re.compile("Permanent link"))["href"]
    close(phase)
    publish(admin, phase)
    assert sorted(column(page(client, link), "System")) == ["open", "poor"]


def test_exports_and_pages_use_words_and_not_internals(warned, runs, admin, client):
    [first, *_] = table_of_csv(client, BOARD)
    assert (first["threshold"], first["relevance"]) == ("1e-09", "at any grade above 0")
    assert list(first)[-2:] == ["relevance", "warnings"]  # After every column that a program may count on.
    assert "lacks de (Skills)" in words(page(client, "/benchmarks/all/"))
    assert ["skills/de"] in [row["missing"] for row in call(client, "GET", "/benchmarks/all/leaderboard")["rows"]]
    verdict = words(page(client, f"{BOARD}compare/", runs=f"{runs['sharp'].id},{runs['broad'].id}", metric="map"))
    assert (
        "sharp is ahead at thresholds 2 (secondary) and 3 (essential), and broad at threshold 1 (nice to have)"
        in verdict
    )
    organiser = client_of(admin)
    assert "already a task with the short name" in organiser.post("/tasks/-/new/", TASK_FORM).text
    call(organiser, "PATCH", "/tasks/skills", binary_relevance_threshold=2)
    log = words(page(organiser, "/tasks/skills/-/campaign/log/").select_one("#log dd"))
    assert log == "admin: Changed the threshold from any grade above 0 to grade 2."


def test_the_home_page_says_when_it_lists_only_some_datasets(task, admin, client):
    for number in range(14):
        add_dataset(admin, task, slug=f"d{number}", judgments=file("q", QRELS))
    assert "and 10 more datasets" in words(page(client, "/"))


def test_runs_are_deleted_in_bulk_after_one_question_and_only_ones_own(runs, dataset, alice, bob):
    owner, theirs, ids = client_of(alice), logged(bob, dataset, "theirs", "poor"), [runs["broad"].id, runs["poor"].id]
    url = f"{BOARD}organise/"
    chosen = page(owner, url, runs=[*ids, theirs.id], back=f"{BOARD}?baseline={ids[0]}&threshold=2")
    assert "Left out: 1 run that" in words(chosen)
    asked = soup_of(owner.post(url, form_data(chosen, "[name=runs]")[0] | {"action": "delete"}))
    assert (words(asked.h1), dataset.runs.count()) == ("Delete 2 runs?", 4)
    assert owner.post(url, form_data(asked, "[name=confirmed]")[0]).url == f"{BOARD}?threshold=2"
    call(owner, "POST", f"{DATASET}/runs/actions", 403, action="delete", runs=[runs["sharp"].id, theirs.id])
    assert set(dataset.runs.all()) == {runs["sharp"], theirs}
