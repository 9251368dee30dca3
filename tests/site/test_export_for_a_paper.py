import random
from dataclasses import replace

import pytest
from django.utils.datastructures import MultiValueDict

from leaderboard.boards.choices import DEFAULT_CHOICES
from leaderboard.boards.leaderboard import BoardOptions, read_full_leaderboard
from leaderboard.catalog.models import Benchmark
from rankboard.tables.exports import LatexChoices, export, latex_columns
from rankboard.tables.table import Cell, Column, table_of
from tests.support.campaign import TASK
from tests.support.latex import compile_tables
from tests.support.samples import trec_run
from tests.support.site import BOARD, form_data, make_dataset, page, upload_run, work


@pytest.mark.slow
def test_every_table_of_a_large_board_fits_an_article(client, task, alice, tmp_path):
    pick, pairs = random.Random(1), [(f"q{q}", f"d{d}") for q in range(43) for d in range(12)]
    grades = {pair: pick.randrange(4) for pair in pairs}
    qrels = "".join(f"{query} 0 {doc} {grade}\n" for (query, doc), grade in grades.items())
    queries = "".join(f"q{q}\twhat is the average weather in place number {q} in the spring\n" for q in range(43))
    datasets = [make_dataset(alice, task, qrels, slug, queries) for slug in ("en", "trec-deep-learning-2019")]
    ids = []
    for number in range(25):
        lines = [f"{q} Q0 {d} 1 {number / 20 * grade + 3 * pick.random()} s\n" for (q, d), grade in grades.items()]
        for dataset in datasets[: 1 + (number < 8)]:
            run = upload_run(
                alice, dataset, f"colbert_monoelectra-large-{number}", "".join(lines[12 * (number == 3) :])
            )
            ids += [run.id] * (dataset == datasets[0])
    work()
    Benchmark.objects.create(slug="all", name="All").tasks.add(task)
    baseline = "baseline=colbert_monoelectra-large-0"
    urls = [BOARD, f"{BOARD}?baseline={ids[0]}", f"{BOARD}thresholds/", f"{BOARD}queries/", f"/runs/{ids[3]}/"]
    urls += [f"{BOARD}compare/?runs={','.join(map(str, ids[:12]))}", f"{TASK}-/thresholds/"]
    urls += [TASK, f"{TASK}?{baseline}", f"/benchmarks/all/?{baseline}"]
    links = [link["href"] for url in urls for link in page(client, url).select('.exports a[href$="format=tex"]')]
    tables = [client.get(link).getvalue().decode() for link in links]
    assert len(tables) > len(urls)
    assert all(r"\begin{table}" in table for table in tables[:2]), "a board of 25 runs is one float"

    report = read_full_leaderboard(alice, datasets[0], DEFAULT_CHOICES, BoardOptions.parse(MultiValueDict()))
    thousand = replace(report.exported("board"), order=list(report.table.order) * 40)
    everything = LatexChoices([thousand.columns[at].name for at in thousand.shown_in("tex")], 6)
    tables.append("".join(export(thousand, report.subject, "tex", LatexChoices())))
    tables.append("".join(export(report.table, report.subject, "tex", everything)))
    assert tables[-2].count("large-24") == 40
    assert compile_tables(tmp_path, tables) == []


def test_the_form_chooses_columns_and_digits_and_keeps_the_pages_state(client, runs):
    data, _ = form_data(page(client, BOARD, threshold=2, sort="map"), "[name=digits]")
    assert client.get(BOARD, data).text == client.get(BOARD, {"threshold": 2, "sort": "map", "format": "tex"}).text
    latex = client.get(BOARD, data | {"column": ["map", "map_interval"], "digits": 2}).text
    assert "\nSystem & MAP & " in latex
    assert r"sharp & \textbf{1.00}\rlap{\textsuperscript{$\star$}} & 1.00 to 1.00 \\" in latex
    for wrong in ({"column": "nope"}, {"digits": "0"}, {"digits": "many"}):
        assert "Choose one of" in page(client, BOARD, 400, format="tex", **wrong).text


def test_the_caption_is_short_and_warnings_and_conventions_are_under_the_table(client, dataset, runs, alice):
    upload_run(alice, dataset, "short", "q1 Q0 a 1 1 s\n")
    work()
    above, _, under = client.get(BOARD, {"format": "tex", "column": "map"}).text.partition(r"\bottomrule")
    assert r"\caption{Skills, en: ranked by nDCG@10.}" in above
    assert r"short\textsuperscript{!} &" in above
    assert all(text in under for text in ("short: the run lacks queries", "Judgments version 1", "relevant at any"))


def test_a_difference_is_rounded_once():
    cells = [Cell(0.5, detail="-0.0150", detail_number=-0.01504), Cell(0.5, detail="± 0.0150", detail_number=0.01496)]
    [column] = latex_columns(table_of("t", "", [(Column("map", "MAP"), cells)]), LatexChoices(digits=2))
    assert [cell.detail for cell in column.cells] == ["\u22120.02", "± 0.01"]


def test_the_marks_of_significance_can_come_without_the_differences(client, task, alice):
    queries = [f"q{number}" for number in range(8)]
    dataset = make_dataset(alice, task, "".join(f"{query} 0 a 1\n" for query in queries))
    upload_run(alice, dataset, "new", trec_run(**dict.fromkeys(queries, "ab")))
    old = upload_run(alice, dataset, "old", trec_run(**dict.fromkeys(queries, "ba") | {"q0": "ab"}))
    work()
    assert not page(client, BOARD).select("[name=marks_only]")
    asked = form_data(page(client, BOARD, baseline=old.id), "[name=marks_only]")[0] | {"column": "mrr"}
    assert "+0.4375" in client.get(BOARD, asked).text
    text = " ".join(client.get(BOARD, asked | {"marks_only": "true"}).text.split())
    assert "0.4375" not in text
    assert r"\textsuperscript{{*}}" in text.partition("new & ")[2].partition("old & ")[0]
    assert "The baseline is old" in text
