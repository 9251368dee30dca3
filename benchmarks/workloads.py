"""Writes synthetic runs and judgments, seeded: python -m benchmarks.workloads FOLDER NAME..."""

import gzip
import json
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

DEPTH = 1000
COLLECTION = 8_800_000
LARGE = {"queries": 6980, "judged": 8}  # As MS MARCO's dev set.
USUAL = {"queries": 200, "judged": 200}  # As a TREC track.
USUAL_SYSTEMS = 20


def collection(queries: int, judged: int, seed: int = 0) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Judgments, and a run in rank order whose judged documents are mostly near the top."""
    random = np.random.default_rng(seed)
    ids = seed * 200_000 + random.permutation(200_000)[:queries]
    docs = np.array([random.choice(COLLECTION, DEPTH, replace=False) for _ in ids])
    scores = np.sort(random.normal(12, 3.5, docs.shape))[:, ::-1]
    run = pl.DataFrame(
        {
            "query": ids.repeat(DEPTH),
            "q0": "Q0",
            "doc": docs.ravel(),
            "rank": np.arange(docs.size) % DEPTH + 1,
            "score": scores.ravel(),
            "tag": "bm25",
        }
    )
    places = (DEPTH * random.random(queries * judged) ** 4).astype(int) + np.arange(queries).repeat(judged) * DEPTH
    rows = run[np.unique(places)]
    return rows.select("query", iteration=0, doc="doc", grade=random.integers(0, 4, rows.height)), run


def _write(rows: pl.DataFrame, path: Path, decimals: int = 6) -> None:
    with path.open("ab") as file:
        rows.write_csv(file, separator=" ", include_header=False, float_precision=decimals)


def large(folder: Path) -> None:
    qrels, run = collection(**LARGE)
    _write(qrels, folder / "large.qrels")
    _write(run, folder / "large.run")


def variants(folder: Path) -> None:
    """Of `large`, which must be there."""
    qrels, run = collection(**LARGE)
    _write(run.sample(fraction=1, shuffle=True, seed=0), folder / "shuffled.run")
    _write(run, folder / "ties.run", decimals=2)
    padded = pl.col("doc").cast(pl.String).str.pad_start(40, "d")
    _write(qrels.with_columns(padded), folder / "long-ids.qrels")
    _write(run.with_columns(padded), folder / "long-ids.run")
    with (folder / "large.run").open("rb") as plain, gzip.open(folder / "large.run.gz", "wb", 6) as packed:
        shutil.copyfileobj(plain, packed)
    by_query = run.group_by("query", maintain_order=True).agg("doc", pl.col("score").round(6)).iter_rows()
    (folder / "large.json").write_text(json.dumps({q: dict(zip(d, s, strict=True)) for q, d, s in by_query}))


def tenfold(folder: Path) -> None:
    for seed in range(10):
        qrels, run = collection(**LARGE, seed=seed)
        _write(qrels, folder / "tenfold.qrels")
        _write(run, folder / "tenfold.run")


def _noisier(run: pl.DataFrame, noise: float, seed: int) -> pl.DataFrame:
    run = run.with_columns(score=run["score"] + np.random.default_rng(seed).normal(0, noise, run.height))
    return run.sort("query", "score", descending=[False, True]).with_columns(rank=pl.int_range(pl.len()) % DEPTH + 1)


def usual(folder: Path) -> None:
    qrels, run = collection(**USUAL)
    _write(qrels, folder / "usual.qrels")
    for system in range(USUAL_SYSTEMS):
        _write(_noisier(run, system / 10, system), folder / f"usual-{system}.run")


def rival(folder: Path) -> None:
    """A second run for `large`, which differs on nearly every query."""
    _write(_noisier(collection(**LARGE)[1], 1, 1), folder / "rival.run")


WORKLOADS: dict[str, Callable[[Path], None]] = {
    make.__name__: make for make in (large, variants, tenfold, usual, rival)
}

if __name__ == "__main__":
    for name in sys.argv[2:]:
        WORKLOADS[name](Path(sys.argv[1]))
