"""The package as users get it: in an empty environment, and run from another folder."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.live.conftest import browser, new_page, page  # noqa: F401
from tests.support.live import LiveSite
from tests.support.programs import wait_for
from tests.support.samples import QRELS, RUNS

ROOT = Path(__file__).parents[2]
DEMO = "/tasks/job-to-skill-demo"


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(params=["wheel", "git"])
def site(request, tmp_path):
    if request.param == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
        [package] = tmp_path.glob("*.whl")
    elif (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this copy is not a git checkout")
    programs, elsewhere = tmp_path / "environment" / "bin", tmp_path / "elsewhere"
    run(sys.executable, "-m", "venv", programs.parent)
    run(programs / "pip", "install", "--no-compile", "--constraint", ROOT / "constraints.txt", package)
    elsewhere.mkdir()
    with LiveSite(
        elsewhere, "--demo", program=str(programs / "rankboard"), PYTHONPATH="", PYTHONDONTWRITEBYTECODE=""
    ) as live:
        yield live


def test_it_serves_the_demo_and_scores_an_upload(site, page):  # noqa: F811
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert site.command("--version").split()[-1] == version
    wait_for(lambda: site.api.get(f"{DEMO}/datasets/english/leaderboard").json()["count"] == 7)
    page.goto(f"{DEMO}/english/thresholds/")
    expect(page.locator("[data-chart=ranks] .annotation-text")).to_have_count(7)
    expect(page.locator("#verdict")).to_have_css("border-radius", "8px")
    assert site.ended(site.add_run(site.add_dataset("skills", QRELS), "broad", RUNS["broad"]))["scores"]["map"] == 1
