import re
import resource
from pathlib import Path

import polars as pl
import psutil
import pytest

from tests.library import expanding as files
from tests.support.faults import attempts, worker_on
from tests.support.samples import RUNS

CAP = 2 << 30


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_worker_with_capped_memory_scores_or_refuses_each_costly_file(start):
    site = start(RANKBOARD_JOB_LEASE_SECONDS="30")
    first = site.add_run(site.dataset, "broad", RUNS["broad"])
    child = worker_on(site, first)
    site.ended(first)
    child.rlimit(psutil.RLIMIT_DATA, (CAP, CAP))
    dataset = site.add_dataset("costly", "1 0 d1 1\n", metrics=["mrr"])
    site.ended(dataset)

    for content, reason in [
        (files.long_ids(3000), "RANKBOARD_MAX_EXPANSION"),
        (files.long_ids(30_000, pl.Categorical), "RANKBOARD_MAX_EXPANSION"),
        (files.constant_rows(9_000_000), "RANKBOARD_MAX_EXPANSION"),
        (files.wide_row(), "16,384 cells"),
        (files.shared_text(30_000), "RANKBOARD_MAX_EXPANSION"),
        (files.long_query(30_000), "RANKBOARD_MAX_EXPANSION"),
    ]:
        assert reason in site.ended(site.add_run(dataset, "costly", content))["error"]
    records = files.json_records(1_700_000)
    assert len(records) > 80e6
    assert site.ended(site.add_run(dataset, "records", records))["scores"] == {"mrr": 0.5}

    assert set(attempts(site).values()) == {1}
    assert set(re.findall(r"Run .* started in process (\d+)", site.log)) == {str(child.pid)}
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text())[1]) << 10
    assert peak < 500e6
