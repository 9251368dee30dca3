"""Stores a small site as this release writes it: python -m tests.released VERSION"""

import json
import shutil
import sqlite3
import sys
import tempfile
from pathlib import Path

import httpx

from tests.support.live import LiveSite
from tests.support.programs import wait_for
from tests.support.receiver import receiver
from tests.support.samples import QRELS, QUERIES, RUNS, trec_run

TEAM = "/tasks/cup/-/team/"
NO_CREDENTIALS = """
    DELETE FROM accounts_token; DELETE FROM django_session; DELETE FROM rankboard_cache; DELETE FROM jobs_worker;
    UPDATE accounts_user SET password = '!';
"""


def hold_campaign(site):
    site.ended(site.add_dataset("cup", QRELS, files={"queries": QUERIES}, metrics=["map"], hidden_judgments=True))
    phase = {"name": "Test", "opens_at": "2020-01-01T00:00", "time_zone": "UTC", "official_runs": 1, "blind": "on"}
    site.post_form("/tasks/cup/-/phases/new/", **phase, total_quota=2)
    password = site.command("adduser", "bob").split()[-1]
    with httpx.Client(base_url=site.url, trust_env=False) as browser:
        browser.get("/accounts/login/")
        for path, data in {"/accounts/login/": {"login": "bob", "password": password}, TEAM: {"name": "Owls"}}.items():
            assert browser.post(path, data=data | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]}).is_redirect
    bob = {"Authorization": f"Bearer {site.command('token', 'bob').strip()}"}
    sent = site.api.post("/tasks/cup/submissions", files={"file": ("en.txt", RUNS["sharp"])}, headers=bob).json()
    site.ended(f"/runs/{site.ended('/submissions/' + str(sent['id']))['runs']['en']}")
    site.post_form("/tasks/cup/-/phases/1/", **phase, closes_at="2021-01-01T00:00")
    site.post_form("/tasks/cup/-/phases/1/extend/", entrant="Owls", closes_at="2021-02-01T00:00")
    site.post_form("/tasks/cup/-/phases/1/publish/")
    site.post_form("/tasks/cup/-/phases/1/publish/", comment="Checked again.")
    site.post_form("/benchmarks/-/new/", name="All", tasks=[1, 3])


def judge_and_segment(site):
    """With enough queries for the compact form of per-query scores."""
    queries = [f"q{number}" for number in range(600)]
    segments = "id,text,band\n" + "".join(
        f"{query},text,{'tail' if at % 3 else 'head'}\n" for at, query in enumerate(queries)
    )
    qrels = "".join(f"{query} 0 a 2\n{query} 0 b 0\n" for query in queries)
    path = site.add_dataset("wide", qrels, files={"queries": ("queries.csv", segments)}, metrics=["mrr"])
    run = trec_run(**{query: "ba" if at % 3 else "an" for at, query in enumerate(queries)})
    site.ended(site.add_run(path, "one", run))
    model = {"judgments": "".join(f"{query} 0 a 1\n{query} 0 b 1\n" for query in queries)}
    site.api.post(f"{path}/judges", data={"name": "lenient", "kind": "model"}, files=model)
    wait_for(lambda: site.api.get(f"{path}/leaderboard", params={"judge": "lenient"}).json().get("rows"))
    site.api.post(f"{path}/judging/queue", json={})
    wait_for(lambda: site.api.post(f"{path}/judging/next").json()["item"])


def import_scores(site):
    table = "system,task,metric,value,n_parameters\n" + "".join(
        f"{system},{task},ndcg@10,{value},1000\n"
        for system, value in (("small", 0.25), ("large", 0.5))
        for task in "xy"
    )
    options = {"benchmark": "Papers", "visibility": "public"}
    assert site.api.post("/imports", data=options, files={"files": ("papers.csv", table)}).is_success


def collect_and_announce(site):
    """A dataset that began with queries alone, a run with texts and latency, and a webhook that told of it."""
    assert site.api.post("/tasks", json={"slug": "search", "name": "search", "visibility": "public"}).is_success
    dataset = "/tasks/search/datasets/en"
    site.api.post("/tasks/search/datasets", data={"slug": "en"}, files={"queries": QUERIES})
    site.ended(dataset)
    results = [{"id": "b", "text": "About boats"}, {"id": "a", "text": "About SQL"}]
    run = json.dumps({"query_id": "q1", "query": "data engineer", "latency_ms": 12, "results": results})
    with receiver() as listening:
        site.post_form("/tasks/search/-/webhook/", url=listening.url)
        site.ended(site.add_run(dataset, "collected", run))
        site.api.post(f"{dataset}/judgments", data={"mode": "fill"}, files={"judgments": "q1 0 a 2\nq1 0 b 0\n"})
        wait_for(lambda: site.api.get(f"{dataset}/judgments/2").json()["shown"])
        wait_for(lambda: listening.messages)


target = Path(__file__).with_name(sys.argv[1])
with tempfile.TemporaryDirectory() as folder:
    with LiveSite(Path(folder)) as site:
        texts = {"queries": QUERIES, "documents": "a\tSQL\n"}
        dataset = site.add_dataset(
            "skills", QRELS, files=texts, metrics=["map", "ndcg@10"], grade_labels={"3": "essential"}
        )
        for name, text in (RUNS | {"bad": "q1 Q0 a 1 nan s\n"}).items():
            details = {"system": name, "params": '{"bm25": {"k1": 0.9}}', "tags": "sweep", "commit": "abc123"}
            site.ended(f"/runs/{site.api.post(f'{dataset}/runs', data=details, files={'file': text}).json()['id']}")
        site.api.post(f"{dataset}/judgments", data={"mode": "merge"}, files={"judgments": "q1 0 x 2\n"})
        wait_for(lambda: site.api.get(f"{dataset}/judgments/2").json()["shown"])
        labels = {
            "query_texts": ["q"],
            "target_space": list("aabc"),
            "target_indices": [[0]],
            "target_relevance": [[2]],
        }
        site.ended(site.add_run(site.add_dataset("matrices", json.dumps(labels)), "matrix", "[[1, 3, 2]]"))
        hold_campaign(site)
        judge_and_segment(site)
        import_scores(site)
        collect_and_announce(site)
        later = {"name": "en", "owner": "admin", "csrfmiddlewaretoken": site.signed_in().cookies["csrftoken"]}
        site.browser.post("/tasks/cup/en/edit/", data=later, files={"queries": "zz\tof another dataset\n"})
        wait_for(lambda: "not used" in site.browser.get("/tasks/cup/en/about/").text)
    database = sqlite3.connect(Path(folder, "data/rankboard.sqlite3"))
    database.executescript(NO_CREDENTIALS)
    shutil.copytree(Path(folder, "data/files"), target / "data/files")
    # A copy of the file would lack what is still in the write-ahead log.
    database.execute("VACUUM INTO ?", [str(target / "data/rankboard.sqlite3")])
    database.close()
    site.command("backup", str(target.resolve() / "backup.tar.gz"))
