"""The main job on real input: TREC DL 2019 goes to a new site with default settings, whose worker scores it."""

import csv

from tests.support.live import LiveSite


def test_every_score_on_the_boards_is_the_expected_one(real_data, tmp_path):
    dl19 = real_data / "dl19"
    with (dl19 / "expected.tsv").open() as file:
        expected = {
            (row["preset"], row["threshold"], row["run"], row["metric"]): row["value"]
            for row in csv.DictReader(file, delimiter="\t")
        }
    metrics, found = sorted({metric for *_, metric in expected}), {}
    with LiveSite(tmp_path) as site:
        for preset in ("default", "trec_eval", "workrb"):
            dataset = site.add_dataset(preset, (dl19 / "qrels.txt").read_bytes(), metrics=metrics, preset=preset)
            runs = [site.add_run(dataset, path.name.split(".")[0], path.read_bytes()) for path in dl19.glob("runs/*")]
            assert [site.ended(run)["status"] for run in runs] == ["done"] * 25
            for threshold in "123":
                for row in site.api.get(f"{dataset}/leaderboard", params={"threshold": threshold}).json()["rows"]:
                    for metric, score in row["scores"].items():
                        found[preset, threshold, row["system"], metric] = f"{score:.4f}"
    assert len(expected) == 1950
    assert {where: found.get(where) for where in expected} == expected
