import csv
import io

import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

from leaderboard.web import presenting
from tests.support.samples import RUNS
from tests.support.site import BOARD, page, rows, upload_run, work

NAMES = {
    "=1+1": "=1+1",
    "a_b & 100%": r"a\_b \& 100\%",
    "a|b": r"a\textbar{}b",
    "<script>": r"\textless{}script\textgreater{}",
    r"[x](y) *\input{é}*": r"{[}x{]}(y) {*}\textbackslash{}input\{é\}{*}",
}


@pytest.fixture
def odd_runs(dataset, alice):
    found = [upload_run(alice, dataset, name, RUNS["broad"]) for name in NAMES]
    work()
    return found


def read_csv(response):
    return list(csv.DictReader(io.StringIO(response.getvalue().decode("utf-8-sig"))))


def test_an_export_has_all_rows_in_order_with_the_conventions(client, runs, monkeypatch):
    monkeypatch.setattr(presenting, "PAGE_SIZE", 1)
    state = {"sort": "map", "dir": "asc", "threshold": 2}
    table = read_csv(client.get(BOARD, state | {"format": "csv"}))
    assert [(row["rank"], row["system"], float(row["map"])) for row in table] == [
        ("3", "poor", 0.25),
        ("2", "broad", 1 / 3),
        ("1", "sharp", 1),
    ]
    assert table[0].items() >= {"threshold": "2.0", "judgments_version": "1", "gain": "exponential"}.items()
    document = client.get(BOARD, state | {"format": "json"}).json()
    assert [row["map"] for row in document["rows"]] == [0.25, 1 / 3, 1]
    latex = client.get(BOARD, state | {"format": "tex"}).text
    for expected in (
        r"\toprule",
        r"\textbf{1.0000}",
        r"0.3333\rlap{\textsuperscript{$\star$}}",
        "Judgments version 1",
        "from grade 2",
    ):
        assert expected in latex


def test_names_stay_text(client, odd_runs):
    def export(ending):
        return client.get(BOARD, {"format": ending})

    assert {row["system"] for row in export("json").json()["rows"]} == set(NAMES)
    assert {row["system"] for row in read_csv(export("csv"))} == set(NAMES) - {"=1+1"} | {"'=1+1"}
    rendered = BeautifulSoup(MarkdownIt("commonmark").enable("table").render(export("md").text), "html.parser")
    assert {row.select("td")[1].get_text() for row in rendered.select("tbody tr")} == set(NAMES)
    assert not rendered.select("script, a, em")
    assert all(f"& {escaped} &" in export("tex").text for escaped in NAMES.values())


@pytest.mark.slow
def test_every_table_on_every_page_exports_its_own_rows(client, odd_runs):
    ids = ",".join(str(run.id) for run in odd_runs)
    urls = [
        BOARD + part for part in ("", "thresholds/", f"compare/?runs={ids}", "queries/", f"query/?id=q1&runs={ids}")
    ]
    for url in [*urls, odd_runs[0].get_absolute_url()]:
        soup = page(client, url)
        for block in soup.select(".table"):
            shown = rows(soup, block.table["id"])
            responses = {
                link.text: client.get(link["href"])
                for link in soup.select(f'.export[data-table="{block.table["id"]}"] a')
            }
            table = read_csv(responses["CSV"])
            assert len(table) == len(responses["JSON"].json()["rows"]) == len(shown)
            assert not [cell for row in table for cell in [*row, *row.values()] if cell.startswith("=")]
            assert "<script>" not in responses["Markdown"].text + responses["LaTeX"].text


def test_every_systems_score_on_every_query(client, runs):
    table = read_csv(client.get(f"{BOARD}per-query.csv", {"threshold": 3}))
    assert [(row["system"], row["query"], row["mrr"]) for row in table[2:4]] == [
        ("sharp", "q1", "1.0"),
        ("sharp", "q2", "0.0"),
    ]
    assert len(table) == 6
