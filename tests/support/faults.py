import gzip
import json
import re

import psutil

from tests.support.programs import wait_for
from tests.support.samples import RUNS

MAP = {"broad": 1, "sharp": 0.5, "poor": 1 / 12}

AUDIT = """
import json
from django.apps import apps
from django.core.files.storage import default_storage as storage
from leaderboard.jobs.new_files import file_fields
from leaderboard.runs.models import Run, Scoring
wanted = {n for m in apps.get_models() for f in file_fields(m) for n in m.objects.values_list(f, flat=True) if n}
stored = {f"{folder}/{name}" for folder in storage.listdir("")[0] for name in storage.listdir(folder)[1]}
print(json.dumps({
    "orphaned": sorted(stored - wanted), "missing": sorted(wanted - stored), "runs": Run.objects.count(),
    "attempts": dict(Scoring.objects.values_list("run", "attempts")),
}))
"""


def slow_run(name, millions=3):
    """A run that takes some seconds to read, since it is mostly comments."""
    return gzip.compress(RUNS[name].encode()) + gzip.compress(b"# padding\n" * 1_000_000) * millions


def number(run):
    return run.rpartition("/")[2]


def worker_on(site, run, attempt=1):
    """The process that has just begun this attempt."""
    pattern = rf"Run {number(run)} under key \d+: attempt {attempt} started in process (\d+)"
    return psutil.Process(int(wait_for(lambda: re.search(pattern, site.log))[1]))


def audit(site):
    return json.loads(site.command("manage", "shell", "-v0", "-c", AUDIT))


def assert_scored_once(site, runs):
    """`runs` maps each accepted run to the name of its sample."""
    assert {run: site.ended(run)["scores"] for run in runs} == {run: {"map": MAP[name]} for run, name in runs.items()}
    board = site.api.get(f"{site.dataset}/leaderboard", params={"rows": "all", "limit": 1000}).json()
    assert sorted(f"/runs/{row['run']}" for row in board["rows"]) == sorted(runs)
    assert all(len(re.findall(rf"Run {number(run)} under key \d+: done", site.log)) <= 1 for run in runs)
    assert_files_match_rows(site)


def assert_files_match_rows(site):
    assert wait_for(lambda: not (found := audit(site))["orphaned"] and found, 30)["missing"] == []
