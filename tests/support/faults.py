"""Holds a job in the middle, and checks what a site has stored after a fault."""

import re
from pathlib import Path

import boto3
import psutil
from django.apps import apps

from tests.support.programs import wait_for
from tests.support.samples import RUNS

MAP = {"broad": 1, "sharp": 0.5, "poor": 1 / 12}
LEASE_SECONDS = 3  # Short, so that recovery takes seconds.


def number(run):
    return run.rpartition("/")[2]


def with_barrier(folder):
    """The environment of a site in this folder whose jobs can be held."""
    (folder / "barrier").mkdir(exist_ok=True)
    return {"PYTHONPATH": str(Path(__file__).with_name("barrier")), "RANKBOARD_TESTS_BARRIER": str(folder / "barrier")}


def add_held_run(site, system, sample):
    """Uploads a run whose job stops at the barrier, on every attempt, until `let_go` is called."""
    (site.folder / "barrier" / f"{system}.txt").touch()
    return site.add_run(site.dataset, system, RUNS[sample])


def let_go(site):
    for barrier in (site.folder / "barrier").iterdir():
        barrier.unlink()


def process_at_barrier(site, run, attempt=1):
    def arrivals():
        return re.findall(rf"Run {number(run)} is at the barrier in process (\d+)", site.log)[attempt - 1 :]

    return psutil.Process(int(wait_for(arrivals)[0]))


def worker_on(site, run):
    """The process that began this run's first attempt."""
    pattern = rf"Run {number(run)} under key \d+: attempt 1 started in process (\d+)"
    return psutil.Process(int(wait_for(lambda: re.search(pattern, site.log))[1]))


def attempts(site):
    """How many attempts each run has had, by the run's path."""
    return {f"/runs/{run}": count for run, count in site.query("SELECT run_id, attempts FROM runs_scoring")}


def stored_runs(site):
    [(count,)] = site.query("SELECT count(*) FROM runs_run")
    return count


def files_in_rows(site):
    from leaderboard.jobs.new_files import file_fields

    selects = [
        f'SELECT "{field}" FROM {model._meta.db_table}' for model in apps.get_models() for field in file_fields(model)
    ]
    return {name for (name,) in site.query(" UNION ".join(selects)) if name}


def files_in_storage(site):
    environment = site.environment
    if "RANKBOARD_S3_BUCKET" not in environment:
        folder = site.folder / "data/files"
        return {path.relative_to(folder).as_posix() for path in folder.glob("*/*")}
    session = boto3.Session(environment["AWS_ACCESS_KEY_ID"], environment["AWS_SECRET_ACCESS_KEY"])
    s3 = session.resource("s3", environment["AWS_DEFAULT_REGION"], endpoint_url=environment["RANKBOARD_S3_ENDPOINT"])
    return {stored.key for stored in s3.Bucket(environment["RANKBOARD_S3_BUCKET"]).objects.all()}


def assert_scored_once(site, runs):
    """`runs` maps each accepted run to the name of its sample."""
    assert {run: site.ended(run)["scores"] for run in runs} == {run: {"map": MAP[name]} for run, name in runs.items()}
    board = site.api.get(f"{site.dataset}/leaderboard", params={"rows": "all", "limit": 1000}).json()
    assert sorted(f"/runs/{row['run']}" for row in board["rows"]) == sorted(runs)

    def times_done():
        log = site.log
        return {run: len(re.findall(rf"Run {number(run)} under key \d+: done", log)) for run in runs}

    wait_for(lambda: all(times_done().values()), 20)  # The line is written just after the result.
    assert times_done() == dict.fromkeys(runs, 1)
    assert_files_match_rows(site)


def assert_files_match_rows(site):
    """The sweep has half a minute to remove the files that no row refers to."""
    wait_for(lambda: files_in_storage(site) <= files_in_rows(site), 30)
    assert files_in_rows(site) - files_in_storage(site) == set()
