import csv

import pytest

from metrics import evaluate
from tests.support.cli import evaluate_json


def test_every_expected_value_on_dl19(real_data):
    dl19 = real_data / "dl19"
    with (dl19 / "expected.tsv").open() as file:
        expected = list(csv.DictReader(file, delimiter="\t"))
    metrics = [f"-m{name}" for name in {row["metric"] for row in expected}]
    found = {
        (row["run"], preset, row["threshold"], row["metric"]): row["value"]
        for preset in ("default", "trec_eval", "workrb")
        for row in evaluate_json(
            dl19 / "qrels.txt", *dl19.glob("runs/*"), *metrics, "-t1", "-t2", "-t3", "--preset", preset
        )
    }
    values = [found[row["run"], row["preset"], float(row["threshold"]), row["metric"]] for row in expected]
    assert len(values) == 1950
    assert [f"{value:.4f}" for value in values] == [row["value"] for row in expected]


@pytest.mark.parametrize(
    ("run", "published"),
    [
        ("scifact/sparse.json.gz", {"ndcg@10": "0.65189", "map@100": "0.61318", "recall@100": "0.87306"}),
        ("scifact/dense.json", {"ndcg@10": "0.64508", "map@100": "0.60307", "recall@100": "0.925"}),
        ("msmarco/monobert.tsv.gz", {"mrr@10": "0.4026795", "mrr": "0.4108969", "p@1": "0.2761905"}),
        ("talentclef/baseline.trec", {"map": "0.2923", "mrr": "0.7609", "ndcg": "0.4296", "p@10": "0.5914"}),
    ],
)
def test_published_scores(real_data, run, published):
    means = evaluate((real_data / run).with_name("qrels.tsv"), real_data / run, published, preset="trec_eval").means
    assert {name: f"{means[name]:.{len(text) - 2}f}" for name, text in published.items()} == published
