import json
import runpy
from pathlib import Path

import pytest

from tests.support.cli import rankboard

CASES = sorted(path.parent for path in (Path(__file__).parents[1] / "cases").glob("*/expect.json"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case, monkeypatch):
    monkeypatch.chdir(case)
    expect = json.loads((case / "expect.json").read_text())
    metrics = [f"--metric={name}" for name in expect.get("values", [])]
    files = case / expect["judgments"], case / expect["run"]
    result = rankboard("evaluate", *files, *metrics, *expect.get("args", []), "--format=json")
    if "refused" in expect:
        assert (result.exit_code, result.stdout) == (1, "")
        assert [text for text in expect["refused"] if text not in result.stderr] == []
    elif result.exit_code and (allowed := expect.get("or_refused")):
        assert (result.exit_code, result.stdout) == (1, "")
        assert [text for text in allowed if text not in result.stderr] == []
    else:
        values = {row["metric"]: row["value"] for row in json.loads(result.stdout)}
        assert values == pytest.approx(expect["values"], abs=1e-6)
        assert "Note:" in result.stderr or not expect.get("note")


@pytest.mark.parametrize("script", sorted(CASES[0].parent.glob("*/check.py")), ids=lambda script: script.parent.name)
def test_case_for_the_library(script):
    try:
        runpy.run_path(str(script))  # It has assertions of its own.
    except SystemExit as end:
        assert end.code == 0  # noqa: PT017
