"""Time and memory to read each format, at a usual size and at ten times it.

`python -m benchmarks reading` runs it. It starts this module once to write each file, and again to read it.
Time is the processor's, over all threads and without Python's start-up. Memory is the process's peak, of which about
100 MiB is Python and its libraries.
"""

import gzip
import json
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Any, NamedTuple

from benchmarks.harness import Bench, Row, timed

if TYPE_CHECKING:  # Imported late, since a child's peak memory starts at its parent's.
    import polars as pl

DEPTH = 1000
MOST_GROWTH = 12


def _lists(run: "pl.DataFrame") -> "pl.DataFrame":
    return run.group_by("qid", maintain_order=True).agg(docids="docid", scores="score")


def _nested(run: "pl.DataFrame", path: Path, holder: Callable[[Any], object]) -> None:
    path.write_text(json.dumps({q: holder(zip(docs, scores, strict=True)) for q, docs, scores in _lists(run).rows()}))


def _trec(run: "pl.DataFrame") -> bytes:
    rows = run.with_columns(q0=0, rank=run["qid"].cum_count(), tag=1).select(
        "qid", "q0", "docid", "rank", "score", "tag"
    )
    return rows.write_csv(separator=" ", include_header=False).encode()


def _qrels(run: "pl.DataFrame", path: Path) -> None:
    rows = run.with_columns(iteration=0, grade=run["score"].cast(int) % 4).select("qid", "iteration", "docid", "grade")
    rows.write_csv(path, separator=" ", include_header=False)


def _list_cells(run: "pl.DataFrame", path: Path) -> None:
    lists = _lists(run)
    lists.select("qid", lists["docids"].list.join(";")).write_csv(path)


def _hits(run: "pl.DataFrame", path: Path) -> None:
    import polars as pl

    run.group_by("qid", maintain_order=True).agg(hits=pl.struct(id="docid", score="score")).write_ndjson(path)


def _xlsx(run: "pl.DataFrame", path: Path) -> None:
    import openpyxl

    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    for row in (run.columns, *run.rows()):
        sheet.append(row)
    workbook.save(path)


def _matrix(run: "pl.DataFrame", path: Path, saver: str) -> None:
    import numpy as np

    scores = run["score"].to_numpy().reshape(-1, DEPTH)
    with path.open("wb") as file:
        getattr(np, saver)(file, scores) if saver else file.write(json.dumps(scores.tolist()).encode())


def _texts(run: "pl.DataFrame") -> "pl.DataFrame":
    return run.select(id=run["qid"] + run["docid"], text="the text of document " + run["docid"])


def _topics(run: "pl.DataFrame", path: Path) -> None:
    topics = (f'<topic number="{key}"><query>{text}</query></topic>' for key, text in _texts(run).rows())
    path.write_text(f"<topics>{''.join(topics)}</topics>")


class Format(NamedTuple):
    write: Callable[["pl.DataFrame", Path], object]
    kind: str = "run"
    queries: int = 200  # At the usual size. Each has DEPTH rows.


FORMATS = {
    "TREC run": Format(lambda run, path: path.write_bytes(_trec(run))),
    "TREC run, gzip": Format(lambda run, path: path.write_bytes(gzip.compress(_trec(run), 1))),
    "TREC qrels": Format(_qrels, "judgments", 50),
    "CSV": Format(lambda run, path: run.write_csv(path)),
    "CSV, quoted": Format(lambda run, path: run.write_csv(path, quote_style="always")),
    "CSV, lists in cells": Format(_list_cells),
    "Parquet": Format(lambda run, path: run.write_parquet(path)),
    "Parquet, list columns": Format(lambda run, path: _lists(run).write_parquet(path)),
    "JSON Lines": Format(lambda run, path: run.write_ndjson(path)),
    "JSON Lines, lists of hits": Format(_hits),
    "JSON records": Format(lambda run, path: run.write_json(path), queries=100),
    "Nested JSON, scores": Format(lambda run, path: _nested(run, path, dict)),
    "Nested JSON, lists of pairs": Format(lambda run, path: _nested(run, path, list)),
    "Excel": Format(_xlsx, queries=5),
    "Matrix, JSON": Format(lambda run, path: _matrix(run, path, ""), "matrix", 500),
    "Matrix, .npy": Format(lambda run, path: _matrix(run, path, "save"), "matrix", 500),
    "Matrix, .npz": Format(lambda run, path: _matrix(run, path, "savez_compressed"), "matrix", 500),
    "Texts, TSV": Format(lambda run, path: _texts(run).write_csv(path, separator="\t"), "texts", 100),
    "Texts, TREC topics": Format(_topics, "texts", 5),
}


def _write(name: str, path: Path, queries: int) -> None:
    from benchmarks.workloads import collection

    run = collection(queries, judged=1)[1]
    columns = {"qid": "q" + run["query"].cast(str), "docid": "d" + run["doc"].cast(str), "score": run["score"].round(6)}
    FORMATS[name].write(run.select(**columns), path)


def _read(name: str, path: Path, queries: int) -> None:
    """Print the processor time that reading takes, without Python's start-up."""
    from rankboard import RankingDataset
    from rankboard.metrics.model.runs import RunRows
    from rankboard.metrics.readers import ReadOptions, Source, read_judgments, read_run
    from rankboard.metrics.readers.texts import read_texts

    dataset = RankingDataset(list(map(str, range(queries))), [[0]] * queries, list(map(str, range(DEPTH))))
    judgments, kind = read_judgments(dataset, ReadOptions()).judgments, FORMATS[name].kind
    started = time.process_time()
    if kind == "judgments":
        count = len(read_judgments(path, ReadOptions()).judgments.doc)
    elif kind == "texts":
        count = sum(map(len, read_texts(Source.from_path(path), 500, documents=True)))
    else:
        run = read_run(path, judgments, ReadOptions()).run
        count = sum(map(len, run.batches())) if isinstance(run, RunRows) else run.scores.size
    if count != queries * DEPTH:
        raise SystemExit(f"{name}: read {count:,} rows of {queries * DEPTH:,}.")
    print(time.process_time() - started)


class Cost(NamedTuple):
    megabytes: float
    seconds: float
    mebibytes: float

    def __str__(self) -> str:
        return f"{self.megabytes:.1f} MB in {self.seconds:.2f} s and {self.mebibytes:,.0f} MiB"


def _cost(bench: Bench, name: str, queries: int) -> Cost:
    path = bench.folder / "reading"
    write, read = ([sys.executable, "-m", __name__, step, name, path, queries] for step in ("write", "read"))
    timed(write)
    reads = [timed(read) for _ in range(bench.repeats)]
    size = path.stat().st_size
    path.unlink()
    return Cost(size / 1e6, min(float(one.output) for one in reads), max(one.mebibytes for one in reads))


def _against_trec(bench: Bench, name: str) -> Row:
    """Two million results, scored by whole processes that take turns."""
    paths = {one: bench.folder / f"format-{at}" for at, one in enumerate((name, "TREC run", "TREC qrels"))}
    for one, path in paths.items():
        timed([sys.executable, "-m", __name__, "write", one, path, 2 if one == "TREC qrels" else 2000])
    command = [sys.executable, "-m", "rankboard", "evaluate", paths["TREC qrels"]]
    turns = [[timed([*command, paths[one]]).seconds for one in (name, "TREC run")] for _ in range(bench.repeats)]
    ratio, (own, trec) = median(own / trec for own, trec in turns), map(median, zip(*turns, strict=True))
    work = f"Two million results as {name}"
    return Row(work, f"{own:.2f} s; as a TREC run {trec:.2f} s", f"{ratio:.1f}x the time", "3x", ratio <= 3)


def formats(bench: Bench) -> Iterator[Row]:
    return (_against_trec(bench, name) for name in ("CSV, quoted", "JSON Lines", "JSON Lines, lists of hits"))


def reading(bench: Bench) -> Iterator[Row]:
    for name, (_, _, queries) in FORMATS.items():
        usual, tenfold = _cost(bench, name, queries), _cost(bench, name, 10 * queries)
        slower, larger = tenfold.seconds / usual.seconds, tenfold.mebibytes / usual.mebibytes
        ratio = f"{slower:.1f}x the time, {larger:.1f}x the memory"
        work = f"{name}, {queries * DEPTH:,} rows"
        yield Row(work, f"{usual}; {tenfold}", ratio, f"{MOST_GROWTH}x", max(slower, larger) <= MOST_GROWTH)


if __name__ == "__main__":
    step, name, path, queries = sys.argv[1:]
    {"write": _write, "read": _read}[step](name, Path(path), int(queries))
