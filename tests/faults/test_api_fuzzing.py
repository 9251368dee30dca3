import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.samples import RUNS
from tests.support.soak import IS_SOAK, examples

# Real names for most requests, so that they get past the 404.
CONFIG = """
[dictionaries.task]
values = ["skills"]
[dictionaries.dataset]
values = ["en"]
[dictionaries.number]
values = [1, 2]
[parameters]
"path.task" = { dictionary = "task", probability = 0.9 }
"path.dataset" = { dictionary = "dataset", probability = 0.9 }
"path.run_id" = { dictionary = "number", probability = 0.9 }
"path.version" = { dictionary = "number", probability = 0.9 }
"""


@pytest.mark.soak
def test_schemathesis_finds_no_server_error(start, postgres_seed, write, tmp_path):
    site = start(seed=postgres_seed, RANKBOARD_UPLOADS_PER_HOUR="100000", RANKBOARD_JOB_LEASE_SECONDS="30")
    for name, text in RUNS.items():
        site.ended(site.add_run(site.dataset, name, text))
    write("schemathesis.toml", CONFIG)
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{site.url}/api/v1/openapi.json",
        "--url",
        site.url,
    ]
    command += ["-H", f"Authorization: {site.api.headers['Authorization']}", "--checks", "not_a_server_error"]
    command += ["--phases", "coverage,fuzzing", "--max-examples", str(examples(25, short=3))]
    command += ["--suppress-health-check", "all", "--continue-on-failure"]
    if not IS_SOAK:
        command += ["--seed", "1"]
    for methods in (["GET"], ["POST", "PUT", "PATCH"], ["DELETE"]):  # What deletes the data comes last.
        selected = [option for method in methods for option in ("--include-method", method)]
        result = subprocess.run([*command, *selected], cwd=tmp_path, capture_output=True, text=True, timeout=900)
        print(result.stdout[-6000:], result.stderr[-2000:])
        assert result.returncode == 0
    assert "Traceback" not in site.log
