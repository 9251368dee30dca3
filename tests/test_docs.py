import re
from pathlib import Path

import pytest

from metrics.measures import MEASURES

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}


def test_the_metrics_table_is_what_the_code_says():
    rows = [f"| `{m.usage}` | {m.kind.value} | {m.description} |" for m in MEASURES.values()]
    assert "\n".join(rows) in PAGES["metrics.md"]


def test_every_setting_is_documented_and_every_documented_one_exists():
    source = "".join(
        path.read_text() for package in ("leaderboard", "metrics") for path in (ROOT / package).rglob("*.py")
    )
    in_code = set(re.findall(r'"(RANKBOARD_[A-Z0-9_]+|[A-Z]+_URL)"', source)) - {"RANKBOARD_BOUND_HOST"}
    assert in_code == set(re.findall(r"^\| `([A-Z0-9_]+)` \|", "".join(PAGES.values()), re.MULTILINE))


@pytest.mark.parametrize("code", re.findall(r"```python\n(.*?)```", "".join(PAGES.values()), re.DOTALL))
def test_python_examples_hold(code):
    assert "assert" in code
    exec(code, {})
