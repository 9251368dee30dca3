"""A real site on loopback: uploads, re-scoring, pages and workers.

A web process remembers significance tests until a board's runs change, so a page's slowest load is given beside the
median. The 1,000 runs are 20 files uploaded 50 times each, and trec_eval's time is scaled from those 20. The run files
are deleted before the re-scoring, so that none can be read. The part `workers` needs PostgreSQL and Redis.
"""

import os
import re
import shutil
import signal
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import Any

import psutil

from benchmarks.harness import METRICS, Bench, Row, check_agreement, seconds_of
from benchmarks.workloads import USUAL_SYSTEMS
from tests.support.live import LiveSite
from tests.support.programs import Postgres, Redis

MANY, FEW, SMALL_JOBS, PAGE_LOADS = 1000, 10, 200, 40


@contextmanager
def _site(bench: Bench, *options: str, **environment: str) -> Iterator[Any]:
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        site = LiveSite(Path(folder), *options, RANKBOARD_UPLOADS_PER_HOUR="100000", **environment)
        try:
            yield site.__enter__()
        finally:
            site.kill()


def _until(condition: Callable[..., object], pause: float = 0.01) -> None:
    deadline = time.monotonic() + 1200
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit("The site did not finish its work.")
        time.sleep(pause)


def _dataset(bench: Bench, site: Any, task: str, qrels: str) -> str:
    dataset = site.add_dataset(task, (bench.folder / qrels).read_bytes(), metrics=METRICS, preset="trec_eval")
    site.ended(dataset)
    return dataset


def _board(site: Any, dataset: str) -> dict[str, Any]:
    return site.api.get(f"{dataset}/leaderboard", params={"limit": 1}).json()


def _fill(bench: Bench, site: Any, dataset: str, count: int) -> None:
    for number in range(count):
        site.add_run(dataset, f"system {number}", (bench.folder / f"usual-{number % USUAL_SYSTEMS}.run").read_bytes())
    _until(lambda: _board(site, dataset)["count"] == count, 0.5)


def _page_times(site: Any, *paths: str) -> list[list[float]]:
    """In milliseconds, with the pages taking turns."""

    def load(path: str) -> float:
        return 1000 * seconds_of(lambda: site.http.get(path).raise_for_status())

    return [list(times) for times in zip(*([load(path) for path in paths] for _ in range(PAGE_LOADS)), strict=True)]


def first_start(bench: Bench) -> Iterator[Row]:
    """From the command to its first page, beside replaying the migrations, which a new site does without."""
    bench.needs("usual")
    files = [str(bench.folder / name) for name in ("usual.qrels", "usual-0.run", "usual-1.run")]

    def seconds_with_new_site(work: Callable[[Any], object]) -> float:
        with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
            site = LiveSite(Path(folder), TMPDIR=folder)
            try:
                return seconds_of(lambda: work(site))
            finally:
                site.kill()

    def first_page(arguments: list[str], site: Any) -> None:
        site.spawn(*arguments, "--port", str(site.port))
        _until(lambda: site.url in site.log)
        address = re.findall(r"http://\S+", site.log)[0]
        site.http.get(address).raise_for_status()

    for arguments in (["serve"], ["view", *files]):
        works = (partial(first_page, arguments), lambda site: site.command("manage", "migrate"))
        pairs = [[seconds_with_new_site(work) for work in works] for _ in range(bench.repeats)]
        own, replay = map(median, zip(*pairs, strict=True))
        work, measured = f"A first `rankboard {arguments[0]}`", f"{own:.1f} s; `manage migrate` alone {replay:.1f} s"
        yield Row(work, measured, f"{own / replay:.2f}x the time", "6 s", own < 6)


def upload(bench: Bench) -> Iterator[Row]:
    bench.needs("usual")
    with _site(bench) as site:
        dataset, pairs = _dataset(bench, site, "t", "usual.qrels"), []
        _fill(bench, site, dataset, 4)
        for count in range(5, 5 + 3 * bench.repeats):
            run = site.add_run(dataset, f"timed {count}", (bench.folder / "usual-0.run").read_bytes())
            ours = seconds_of(lambda count=count: _until(lambda: _board(site, dataset)["count"] == count))
            theirs = bench.peer("ir_measures", "usual.qrels", "usual-0.run")
            check_agreement(list(site.api.get(run).json()["scores"].values()), "ir_measures", theirs.output)
            pairs.append((ours, theirs.seconds))
    ratio, (own, peer) = median(peer / own for own, peer in pairs), map(median, zip(*pairs, strict=True))
    measured = f"Rankboard {own:.2f} s; ir_measures {peer:.2f} s"
    yield Row("`usual`, from accepted to on the board", measured, f"{ratio:.1f}x faster", "1x", ratio > 1)


def boards(bench: Bench) -> Iterator[Row]:
    bench.needs("usual")
    with _site(bench) as site:
        few, many = (_dataset(bench, site, task, "usual.qrels") for task in ("few", "many"))
        _fill(bench, site, few, FEW)
        _fill(bench, site, many, MANY)
        for name, page in (("Board", ""), ("Threshold", "thresholds/")):
            small, big = _page_times(site, f"/tasks/few/en/{page}", f"/tasks/many/en/{page}")
            ratio = median(big) / median(small)
            measured = f"{median(big):.0f} ms (slowest {max(big):.0f}); {FEW} systems {median(small):.0f} ms"
            yield Row(f"{name} page, {MANY:,} systems", measured, f"{ratio:.1f}x the time", "3x", ratio <= 3)

        shutil.rmtree(site.folder / "data" / "files" / "uploads")  # So that no run file can be read.
        changes = {
            "A new threshold": {"binary_relevance_threshold": 2},
            "A new metric": {"metrics": [*METRICS, "bpref"]},
        }
        for name, change in changes.items():
            before, started = _board(site, many)["version"], time.perf_counter()
            site.api.patch("/tasks/many", json=change).raise_for_status()
            _until(lambda before=before: _board(site, many)["version"] != before, 0.25)
            own = time.perf_counter() - started
            if _board(site, many)["count"] != MANY:
                raise SystemExit("Some runs were lost in the re-scoring.")
            each = [bench.peer("trec_eval", "usual.qrels", f"usual-{n}.run", threshold=2) for n in range(USUAL_SYSTEMS)]
            check_agreement(
                list(site.api.get(f"/runs/{FEW + 1}").json()["scores"].values())[:5], "trec_eval", each[0].output
            )
            peer = MANY * fmean(one.seconds for one in each)
            measured = f"Rankboard {own:.1f} s; trec_eval {peer:.0f} s"
            yield Row(
                f"{name} for {MANY:,} `usual` runs", measured, f"{peer / own:.0f}x faster", "20x", peer / own >= 20
            )


def compare(bench: Bench) -> Iterator[Row]:
    bench.needs("large", "rival")
    with _site(bench) as site:
        dataset = _dataset(bench, site, "t", "large.qrels")
        for name in ("large", "rival"):
            site.ended(site.add_run(dataset, name, (bench.folder / f"{name}.run").read_bytes()))
        board, pair = _page_times(site, "/tasks/t/en/", "/tasks/t/en/compare/?runs=1,2")
    ratio = median(pair) / median(board)
    measured = f"{median(pair):.0f} ms (slowest {max(pair):.0f}); the board {median(board):.0f} ms"
    yield Row("Compare page, 6,980 queries", measured, f"{ratio:.1f}x the time", "5x", ratio <= 5)


def gigabyte(bench: Bench) -> Iterator[Row]:
    bench.needs("large", "usual")
    with (bench.folder / "gigabyte.run").open("w+b") as file, _site(bench, "--no-worker") as site:
        for _ in range(4):
            file.write((bench.folder / "large.run").read_bytes())
        dataset = site.add_dataset("t", (bench.folder / "large.qrels").read_bytes())
        for number in range(4):
            site.add_run(dataset, f"warm {number}", (bench.folder / "usual-0.run").read_bytes())
        _page_times(site, "/tasks/t/")
        processes = psutil.Process(site.server.pid).children(recursive=True)

        def memory() -> float:
            return sum(process.memory_info().rss for process in processes) / 2**20

        before, peaks, waits = memory(), [], []
        with ThreadPoolExecutor(1) as thread:
            sending = thread.submit(site.add_run, dataset, "big", file)
            while not sending.done():
                waits.append(1000 * seconds_of(lambda: site.http.get("/tasks/t/").raise_for_status()))
                peaks.append(memory())
            sending.result()
    growth = max(max(peaks) - before, 0)
    measured = f"pages meanwhile {median(waits):.0f} ms (slowest {max(waits):.0f})"
    yield Row("Uploading 1 GB", measured, f"the web server grows by {growth:.0f} MiB", "50 MiB", growth < 50)


def workers(bench: Bench) -> Iterator[Row]:
    bench.needs("usual")
    small = b"".join((bench.folder / "usual-0.run").read_bytes().splitlines(keepends=True)[::50])

    def clear_queue(site: Any, task: str, active: list[Any]) -> float:
        dataset = _dataset(bench, site, task, "usual.qrels")
        for worker in active:
            os.killpg(worker.pid, signal.SIGSTOP)
        for number in range(SMALL_JOBS):
            site.add_run(dataset, f"system {number}", small)
        for worker in active:
            os.killpg(worker.pid, signal.SIGCONT)
        return seconds_of(lambda: _until(lambda: _board(site, dataset)["count"] == SMALL_JOBS, 0.25))

    with Postgres() as postgres, Redis() as redis:
        servers = {"DATABASE_URL": postgres.new_database(), "REDIS_URL": redis.url}
        with _site(bench, "--no-worker", RANKBOARD_WORKER_PROCESSES="1", **servers) as site:
            active, times = [], []
            for count in (1, 2):
                active.append(site.spawn("worker"))
                _until(lambda count=count: site.log.count("The worker is ready") == count, 0.25)
                time.sleep(5)  # For its process to finish its imports.
                times.append(clear_queue(site, f"with-{count}", active))
    measured = f"one {times[0]:.1f} s; two {times[1]:.1f} s"
    yield Row(
        f"Two workers, {SMALL_JOBS} small jobs, PostgreSQL and Redis",
        measured,
        f"{times[0] / times[1]:.1f}x faster",
        "",
        None,
    )
