"""A worker's peak memory, and the disk that a site uses, with a recommender's runs of 100 items for each user."""

import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.harness import Bench, Row, Timed, timed

USERS = 100_000
MOST_MEMORY, MOST_DISK = 700, 25  # In MB, at that size.


def _megabytes(process: Timed) -> float:
    return process.mebibytes * 2**20 / 1e6


def _stored_megabytes(site: Path) -> float:
    """The stored files, and the database's pages that are in use."""
    [database] = site.glob("*.sqlite3")
    with closing(sqlite3.connect(database)) as connection:
        pages, free, size = (
            connection.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "freelist_count", "page_size")
        )
    return ((pages - free) * size + sum(path.stat().st_size for path in site.glob("files/*/*"))) / 1e6


def recommender(bench: Bench) -> Iterator[Row]:
    """The targets grow with `bench.users`, as the judgments and the per-query scores do."""
    growth = max(bench.users / USERS, 1)
    with tempfile.TemporaryDirectory(dir=bench.folder) as name:
        folder, site = Path(name), Path(name) / "site"
        subprocess.run([sys.executable, "-m", "benchmarks.recommender_files", folder, str(bench.users)], check=True)
        peer = bench.rankboard(folder / "liked.qrels", folder / "recommended-1.csv")
        unset = (f"--unset={variable}" for variable in ("DATABASE_URL", "REDIS_URL", "RANKBOARD_S3_BUCKET"))
        data = f"RANKBOARD_DATA_DIR={site}"
        # The parents of a fusion count together against the limits of one upload, which larger runs would pass.
        limits = [f"RANKBOARD_MAX_UPLOAD_BYTES={growth * 2**31:.0f}", f"RANKBOARD_MAX_ROWS={growth * 10**8:.0f}"]
        command = ["env", *unset, data, *limits, sys.executable, "-m", "benchmarks.recommender_site", folder]

        def worked(*step: object) -> Timed:
            timed([*command, *step])
            return timed([*command, "work"])

        def row(work: str, worker: Timed) -> Row:
            own, theirs = _megabytes(worker), _megabytes(peer)
            return Row(
                f"{work}, {bench.users:,} users",
                f"{own:,.0f} MB in {worker.seconds:.1f} s; `evaluate` {theirs:,.0f} MB in {peer.seconds:.1f} s",
                f"{own / theirs:.1f}x the memory",
                f"{MOST_MEMORY * growth:,.0f} MB",
                own <= MOST_MEMORY * growth,
            )

        worked("dataset")
        yield row("Scoring a run", worked("upload", 1))
        before = _stored_megabytes(site)
        yield row("Scoring it after one added judgment", worked("correct"))
        added, most = _stored_megabytes(site) - before, MOST_DISK * growth
        yield Row("Disk for that judgment", f"{added:.1f} MB", "", f"{most:,.0f} MB", added <= most)
        worked("upload", 2)
        worked("upload", 3)
        for depth in (10, 100):
            yield row(f"A judging queue over the top {depth} of three runs", worked("queue", depth))
        for count in (2, 3):
            yield row(f"Fusing {count} runs and scoring the result", worked("fuse", count))
