import csv
import io
import random

import pytest
from scipy import stats

import rankboard
from leaderboard.catalog.models import Benchmark, Task
from tests.support.campaign import TASK, client_of
from tests.support.samples import trec_run
from tests.support.site import column, form_data, make_dataset, page, upload_run, words, work

API = "/api/v1/tasks/skills/leaderboard"
QUERIES = [f"q{n}" for n in range(20)]
QRELS = "".join(f"{query} 0 a 1\n" for query in QUERIES)
PICK = random.Random(2)
ORDERS = {
    name: {query: PICK.choice(orders) for query in QUERIES}
    for name, orders in {"weak": ["xya", "xa"], "alike": ["xya", "xa"], "strong": ["a", "a", "xa"]}.items()
}
ENTERED = {
    "bm25": {"en": "weak", "de": "weak"},
    "dense": {"en": "strong", "de": "alike", "es": "weak"},
    "sparse": {"en": "alike", "de": "strong", "es": "strong"},
}


@pytest.fixture(autouse=True)
def datasets(task, alice):
    task.metrics = ["mrr"]
    task.save()
    made = {slug: make_dataset(alice, task, QRELS, slug, None) for slug in ("en", "de", "es")}
    for system, files in ENTERED.items():
        for slug, name in files.items():
            upload_run(alice, made[slug], system, trec_run(**ORDERS[name]))
    work()
    return made


def per_query(name):
    run = {query: list(order) for query, order in ORDERS[name].items()}
    return list(rankboard.evaluate({query: {"a": 1} for query in QUERIES}, run, "mrr").per_query["mrr"].values())


def test_each_dataset_is_tested_on_the_page_in_the_api_and_in_every_export(client):
    form, _ = form_data(soup := page(client, TASK), "[name=baseline]")
    form["baseline"] = soup.find("option", string=lambda text: text.strip() == "bm25")["value"]
    soup = page(client, TASK, **form)
    assert ["*" in cell for cell in column(soup, "en", "overall")] == [False, True, False]
    assert column(soup, "de", "overall")[2].endswith("baseline")
    assert "No test on es, where bm25 has no run." in words(soup)

    p = 2 * stats.ttest_rel(per_query("strong"), per_query("weak")).pvalue
    answer = client.get(API, {"baseline": "bm25", "q": "dense"}).json()
    tests = answer["rows"][0]["against_baseline"]
    assert {slug: test["significant"] for slug, test in tests.items()} == {"en": True, "de": False}
    assert (answer["baseline"], tests["en"]["p_holm"]) == ("bm25", pytest.approx(p))
    assert tests["en"]["difference"] == pytest.approx((sum(per_query("strong")) - sum(per_query("weak"))) / 20)

    exports = {name: client.get(TASK, form | {"format": name}) for name in ("csv", "json", "md", "tex")}
    for row in (list(csv.DictReader(io.StringIO(exports["csv"].text)))[1], exports["json"].json()["rows"][1]):
        assert (row["system"], row["baseline"], float(row["p_holm.en"])) == ("dense", "bm25", pytest.approx(p))
    assert exports["md"].text.count(r"\* |") == exports["tex"].text.count(r"\textsuperscript{{*}}") == 2
    assert all("Significantly different from bm25" in exports[name].text for name in ("json", "md", "tex"))


def test_a_wrong_or_ambiguous_baseline_is_refused(client, datasets, bob):
    assert "is not on this board" in page(client, TASK, 400, baseline="bm26").text
    assert client.get(API, {"baseline": "bm26"}).json()["field"] == "baseline"
    other = upload_run(bob, datasets["en"], "bm25", trec_run(**ORDERS["weak"]))
    work()
    assert "Give one by its id" in client.get(API, {"baseline": "bm25"}).json()["detail"]
    assert client.get(API, {"baseline": other.system_id}).json()["baseline"] == "bm25 (bob)"


def test_hidden_judgments_give_no_test(client, admin):
    Task.objects.update(hidden_judgments=True)
    assert not page(client, TASK).select("[name=baseline]")
    for url, more in ((TASK, {}), (TASK, {"format": "csv"}), (API, {})):
        assert client.get(url, {"baseline": "bm25"} | more).status_code in (302, 401, 403)
    assert client_of(admin).get(API, {"baseline": "bm25"}).json()["rows"][0]["against_baseline"]


def test_a_benchmark_tests_only_the_datasets_whose_judgments_are_open(client, task, alice):
    hidden = Task.objects.create(slug="secret", name="Secret", visibility="public", metrics=["mrr"])
    only = make_dataset(alice, hidden, QRELS, "en", None)
    for system, name in {"bm25": "weak", "dense": "strong"}.items():
        upload_run(alice, only, system, trec_run(**ORDERS[name]))
    work()
    Task.objects.filter(id=hidden.id).update(hidden_judgments=True)
    Benchmark.objects.create(slug="all", name="All").tasks.add(task, hidden)
    soup = page(client, "/benchmarks/all/", baseline="bm25")
    assert [words(mark) for mark in soup.select("#heat-map sup")] == ["*", "*"]
    assert "No test on en (Secret), where the judgments are hidden." in words(soup)
    first = client.get("/api/v1/benchmarks/all/leaderboard", {"baseline": "bm25"}).json()["rows"][0]
    assert (first["system"], set(first["against_baseline"])) == ("dense", {"skills/en", "skills/de"})
