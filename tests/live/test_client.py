"""A live site, driven through the client and the commands alone."""

import json
import re
import subprocess
import sys
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from playwright.sync_api import expect

from rankboard import Client, RankboardError, RankingDataset
from tests.support.live import QUICK_TO_START, LiveSite
from tests.support.programs import free_port
from tests.support.samples import HEAD_AND_TAIL, QRELS, QUERIES, RUNS, trec_run
from tests.support.writers import zipped

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("client")]

ROOT = Path(__file__).parents[2]
GIT = "git -c user.name=test -c user.email=test@example.org -c commit.gpgsign=false"
# The site, the commands and the scripts all run in a folder that has a user's own metrics.py.
OWN_METRICS = 'raise AssertionError("Rankboard imported the metrics.py of the working folder")'


@pytest.fixture(scope="module")
def site(tmp_path_factory, sqlite_seed):
    folder = tmp_path_factory.mktemp("site")
    (folder / "metrics.py").write_text(OWN_METRICS)
    with LiveSite(folder, "--demo", seed=sqlite_seed, **QUICK_TO_START) as live:
        yield live


@pytest.fixture
def client(site):
    with Client(site.url, site.admin.token) as found:
        yield found


@pytest.fixture
def shell(site, tmp_path, write):
    files = {
        "qrels.txt": QRELS,
        "queries.tsv": QUERIES,
        "baseline.trec": RUNS["broad"],
        "candidate.trec": RUNS["sharp"],
        "metrics.py": OWN_METRICS,
    }
    for name, text in (files | {"poor.trec": RUNS["poor"], "bad.trec": "q1 Q0 a 1 nan s\n"}).items():
        write(name, text)
    environment = site.environment | {
        "RANKBOARD_URL": site.url,
        "RANKBOARD_TOKEN": site.admin.token,
    }

    def run(command, status=0):
        result = subprocess.run(
            command, shell=isinstance(command, str), cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert result.returncode == status, result.stderr
        return result.stdout + result.stderr if status else result.stdout

    return run


def test_the_manual_from_task_to_gate(site, shell, tmp_path):
    manual = (ROOT / "docs/tracking.md").read_text() + (ROOT / "docs/gate.md").read_text()
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", manual, re.DOTALL):
        shell([sys.executable, "-c", code] if language == "python" else f"set -e\n{code}")

    assert "### Cannot tell: poor" in shell("rankboard gate --board search/dev baseline poor.trec", status=4)
    (tmp_path / "worse.trec").write_text(trec_run(q1="dcba", q2="hgfe"))
    assert "### Regression: worse" in shell("rankboard gate --board search/dev baseline worse.trec", status=3)
    (tmp_path / "short.trec").write_text("q1 Q0 a 1 1 s\n")
    summary = shell("rankboard gate --board search/dev baseline short.trec", status=3)
    assert "**Check:** short: The run lacks 1 of the 2" in summary
    assert "A is <a" in site.signed_in().get(re.search(r"query by query\]\((.*)\)", summary)[1]).text
    assert "which has " in shell("rankboard gate --board search/dev basline poor.trec", status=1)
    assert "RANKBOARD_TOKEN" in shell("RANKBOARD_TOKEN= rankboard submit search/dev poor.trec", status=1)
    assert "bad.trec, line 1" in shell("rankboard gate --board search/dev baseline bad.trec", status=1)


def test_a_gate_on_a_board_sees_segments_parameters_and_unjudged_results(shell, client, write):
    files = {name: write(name, text) for name, text in HEAD_AND_TAIL.items()}
    client.create_task("bands", metrics=["mrr"])
    client.upload_dataset("bands/dev", files["bands.qrels"], queries=files["bands.csv"])
    client.submit("bands/dev", files["old"], system="base").wait()
    client.submit("bands/dev", files["new"], system="next", params={"cost": {"ms": 95}}).wait()
    client.submit("bands/dev", {f"q{n}": {"a": 0.9, "u": 0.2, "v": 0.1} for n in range(60)}, system="gaps").wait()
    gate = "rankboard gate --board bands/dev base"
    for options in ("--by band", "--by band --queries bands.csv"):
        assert "| band=tail | 20 | 1.0000 | 0.8250 | -0.1750 |" in shell(f"{gate} next {options}", status=3)
    assert "Choose one of: band, shop" in shell(f"{gate} new --by bnad", status=1)
    assert client.board("bands/dev").height == 3  # The file was not submitted.

    assert "holds: the run has 95" in shell(f"{gate} next --param 'cost.ms<=100'")
    report = shell(f"{gate} next --param 'cost.ms<=80' --param 'gpus!=8' --format json", status=3)
    assert [(bound["value"], bound["passed"]) for bound in json.loads(report)["params"]] == [(95, False), (None, False)]
    assert "needs a number" in shell(f"{gate} next --param 'cost.ms<=fast'", status=2)
    assert ", with many results unjudged\n\n**Check:** gaps (run" in shell(f"{gate} gaps")


def test_submit_records_parameters_and_the_commit(shell, client, write):
    shell("rankboard create-task cli -m map && rankboard upload-dataset cli/dev qrels.txt")
    write("params.toml", "[bm25]\nk1 = 0.9\nb = 0.4\n")
    commit = shell(
        f"git init -q && git add params.toml && {GIT} commit -qm x && echo >> params.toml && git rev-parse HEAD"
    ).strip()
    submit = "rankboard submit cli/dev --params params.toml --param bm25.b=0.75 --param id=007 --format json"
    assert (
        json.loads(shell(f"{submit} --dry-run poor.trec"))[0].items()
        >= {"system": "poor", "rows": 8, "commit": commit}.items()
    )
    assert "line 1" in shell(f"{submit} --dry-run bad.trec", status=1)
    assert "links: Each link must" in shell(f"{submit} --dry-run poor.trec --link wiki", status=1)
    assert client.request("GET", "/tasks/cli/datasets/dev/runs")["count"] == 0
    assert "bad.trec, line 1" in shell(f"{submit} --wait baseline.trec bad.trec", status=1)
    [row] = json.loads(shell("rankboard board cli/dev --format json"))
    assert row.items() >= {"map": 1, "params.bm25.k1": 0.9, "params.bm25.b": 0.75, "params.id": "007"}.items()
    assert client.request("GET", f"/runs/{row['run']}").items() >= {"commit": commit, "dirty": True}.items()
    shell("rankboard upload-dataset cli/test qrels.txt")
    assert "give TASK/DATASET" in shell("rankboard submit cli poor.trec --dry-run", status=1)


def test_submit_and_gate_take_a_run_from_standard_input(shell):
    shell("rankboard create-task piped -m map && rankboard upload-dataset piped/dev qrels.txt")
    [row] = json.loads(shell("cat baseline.trec | rankboard submit piped/dev - --system base --wait --format json"))
    assert (row["system"], row["map"]) == ("base", 1)
    assert "stdin" in shell("cat poor.trec | rankboard gate --board piped/dev base -", status=3)


def test_the_client_archives_and_deletes_what_a_filter_matches(client):
    client.create_task("sweeps")
    client.upload_dataset("sweeps/dev", {"q": {"a": 1}})
    ids = [client.submit("sweeps/dev", {"q": ["a", "b"]}, system="s", params={"k": k}).wait().id for k in range(3)]
    assert client.delete_runs("sweeps/dev", where="k>0", dry_run=True) == ids[1:]
    assert client.archive_runs("sweeps/dev", where="k>0") == ids[1:]
    assert client.delete_runs("sweeps/dev", where="k=2", archived=True) == ids[2:]
    assert client.board("sweeps/dev", all_runs=True)["run"].to_list() == ids[:1]
    with pytest.raises(RankboardError, match="Give a filter"):
        client.delete_runs("sweeps/dev")


def test_a_refusal_has_a_code_and_the_command_adds_its_hint(shell, client, write):
    client.create_task("codes")
    with pytest.raises(RankboardError) as raised:
        client.create_task("codes")
    assert (raised.value.code, raised.value.field) == ("slug_taken", "slug")
    write("two.csv", "query,doc,first_rating,final_rating\nq1,a,1,2\n")
    assert "--columns judgments.grade=final_rating" in shell("rankboard upload-dataset codes/dev two.csv", status=1)


def test_every_kind_of_run(client, write):
    client.create_task("kinds", metrics=["mrr"])
    client.upload_dataset("kinds/ids", {"1": {"7"}})
    columns = {"qid": [1, 1], "docno": ["7", "8"], "score": [0.1, 0.9]}
    pyterrier = pd.DataFrame(columns | {"docid": [3, 4], "rank": [1, 0], "query": "text", "features": [np.ones(2)] * 2})
    for run in (
        write("run.txt", "1 Q0 8 1 2 s\n1 Q0 7 2 1 s\n"),
        {np.int64(1): {7: np.float32(0.1), 8: 0.9}},
        pl.DataFrame(columns),
        pyterrier,
    ):
        scored = client.submit(
            "kinds/ids", run, system="s", params={"k": np.int64(3), "loss": np.nan}, tags=[2026]
        ).wait()
        assert (scored.scores, scored.params) == ({"mrr": 0.5}, {"k": 3, "loss": "nan"})
    client.upload_dataset("kinds/matrix", RankingDataset(["q"], [[0]], ["a", "b"]))
    run = client.submit("kinds/matrix", np.array([[0.1, 0.9]]), system="s").wait()
    assert client.per_query(run).rows() == [("0", 0.5)]
    assert client.board("kinds/ids", all_runs=True)["params.k"].to_list() == [3] * 4
    with pytest.raises(RankboardError, match="is 1 x 3"):
        client.submit("kinds/matrix", np.zeros((1, 3)), system="s").wait()


def test_an_upload_whose_answer_is_lost_is_retried_and_stored_once(client):
    client.create_task("retries")
    client.upload_dataset("retries/dev", {"q": {"a": 1}})
    lost = []

    def lose_the_first_answer(response):
        if not lost:
            lost.append(response.status_code)
            raise httpx.ReadError("connection reset")

    client._http.event_hooks["response"] = [lose_the_first_answer]
    assert client.submit("retries/dev", {"q": ["a"]}, system="s").wait().scores["map"] == 1
    assert (lost, client.request("GET", "/tasks/retries/datasets/dev/runs")["count"]) == ([202], 1)
    with pytest.raises(RankboardError, match="No answer"):
        Client(f"http://127.0.0.1:{free_port()}", retries=1).board("a/b")


def test_the_example_sweep_and_its_pages(shell, page):
    best, grouped, plotted = (
        line.split(": ", 1)[1] for line in shell([sys.executable, ROOT / "examples/sweep.py"]).splitlines()
    )
    assert "'dimensions': 8192" in best
    page.goto(grouped)
    expect(page.locator("#board tbody tr")).to_have_count(6)
    page.goto(plotted)
    expect(page.locator(".chart .scatterlayer .point")).to_have_count(12)
    page.get_by_role("textbox", name="Where").fill("n=3")
    page.get_by_label("seed", exact=True).check()
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("#board tbody tr")).to_have_count(6)
    page.get_by_role("link", name="History").click()
    expect(page.locator(".chart .scatterlayer .point")).to_have_count(27)  # The demo's too, and two drops.


def test_the_api_docs_load_from_the_site_itself(page):
    page.goto("/api/v1/docs")
    expect(page.get_by_text("Upload Run", exact=True)).to_be_visible()


def test_archives_and_reruns_cannot_slip_past(shell, client, write):
    shell("rankboard create-task strict && rankboard upload-dataset strict/dev qrels.txt")
    write("two.zip", zipped({"good.trec": RUNS["broad"], "wrong.trec": "zz Q0 a 1 1 s\n"}))
    assert "none of the run's queries" in shell("rankboard submit strict/dev two.zip --wait", status=1)
    assert "not a zip file" in shell("rankboard gate --board strict/dev good two.zip", status=1)
    assert "a second try would pass" in shell(
        "rankboard gate --board strict/dev good poor.trec --system good", status=1
    )
    assert "are both run" in shell("rankboard gate --board strict/dev good good", status=1)
    [row] = client.request("GET", "/tasks/strict/datasets/dev/leaderboard?threshold=2")["rows"]
    assert (row["scores"]["map"], client.request("GET", f"/runs/{row['run']}/file")) == (1 / 3, RUNS["broad"].encode())


def test_the_command_submits_an_archive_to_a_whole_task(site, write):
    site.add_dataset("whole", ("q", QRELS))
    archive = write("all.zip", zipped({"run_en.txt": RUNS["broad"], "zh.txt": ""}))
    server = ["--url", site.url, "--token", site.admin.token]
    [record] = json.loads(
        site.command("submit", "whole", str(archive), "--wait", "--param", "k=1", "--format", "json", *server)
    )
    assert (record["system"], record["map"]) == ("all", 1)
    assert site.api.get(f"/runs/{record['run']}").json()["params"] == {"k": 1}


def test_the_overall_board_and_a_board_in_the_order_of_a_parameter(shell, client):
    client.create_task("paper", metrics=["mrr"])
    queries = [f"q{n}" for n in range(8)]
    for slug in ("en", "de"):
        client.upload_dataset(f"paper/{slug}", {query: {"a": 1, "b": 0} for query in queries})
        for system, order, ms in (("bm25", "xba", 5), ("dense", "ab" if slug == "en" else "xba", 40)):
            run = {query: list(order) for query in queries}
            client.submit(f"paper/{slug}", run, system=system, params={"ms": ms}).wait()
    frame = client.board("paper", baseline="bm25").select("system", "dataset.en", "significant.en", "significant.de")
    assert frame.rows() == [("dense", 1, True, False), ("bm25", 1 / 3, None, None)]
    printed = shell("rankboard board paper --baseline bm25 --judged-only 2>&1")
    assert all(text in printed for text in (" 1.0000*", " 0.5000 ", "different from bm25", "Note: Judged only"))
    assert client.board("paper/de", judged_only=True)["mrr"].to_list() == [0.5, 0.5]
    assert client.board("paper/en", sort="ms").select("rank", "system").rows() == [(2, "bm25"), (1, "dense")]
    assert json.loads(shell("rankboard board paper/en --sort ms --descending --format json"))[0]["params.ms"] == 40
    for name, wrong in (("paper", {"tags": "old"}), ("paper/en", {"baseline": "bm25"}), ("paper", {"baseline": "x"})):
        with pytest.raises(RankboardError, match=r"overall board|not on this board"):
            client.board(name, **wrong)
