"""`rankboard evaluate` and the library, against their peers.

Rankboard is installed with its bytecode compiled, and ranx's compiled code is warm. Each peer runs once. Except on
`large` itself, it is stopped when it is slower than another. The fastest then takes turns with Rankboard, since a
shared machine's speed drifts, and the ratio is the median over those pairs.
"""

import contextlib
import gzip
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.harness import PEERS, Bench, Row, Timed, TooSlowError, check_agreement, own_means, seconds_of

VARIANTS = {
    "with shuffled lines": ("large.qrels", "shuffled.run"),
    "with scores of two decimals": ("large.qrels", "ties.run"),
    "with 40-character ids": ("long-ids.qrels", "long-ids.run"),
    "as gzip": ("large.qrels", "large.run.gz"),
    "as nested JSON": ("large.qrels", "large.json"),
}


def _race(bench: Bench, qrels: str, run: str, *, finish_all: bool) -> tuple[str, dict[str, list[Timed]]]:
    """Each peer runs once, and is stopped when it has lost. Then the fastest takes turns with Rankboard."""
    bench.peer("ranx", "usual.qrels", "usual-0.run")  # Compiles its code, or finds it cached.
    ours, times = own_means(bench.rankboard(qrels, run).output), dict[str, list[Timed]]()
    for peer in PEERS if run.endswith(".run") else PEERS[1:]:
        patience = min((found[0].seconds for found in times.values() if not finish_all), default=3600)
        with contextlib.suppress(TooSlowError):
            times[peer] = [bench.peer(peer, qrels, run, patience=patience)]
            check_agreement(ours, peer, times[peer][0].output)
    fastest = min(times, key=lambda peer: times[peer][0].seconds)
    times["Rankboard"] = [bench.rankboard(qrels, run)]
    for _ in range(bench.repeats - 1):
        times[fastest].append(bench.peer(fastest, qrels, run))
        times["Rankboard"].append(bench.rankboard(qrels, run))
    return fastest, times


def _seconds(times: list[Timed]) -> float:
    return median(one.seconds for one in times)


def _speed_row(work: str, fastest: str, times: dict[str, list[Timed]], target: int, listed: list[str]) -> Row:
    ratio = median(
        theirs.seconds / ours.seconds for theirs, ours in zip(times[fastest], times["Rankboard"], strict=True)
    )
    measured = "; ".join(f"{name} {_seconds(times[name]):.1f} s" for name in ["Rankboard", *listed])
    return Row(work, measured, f"{ratio:.1f}x faster", f"{target}x", ratio >= target)


def large(bench: Bench) -> Iterator[Row]:
    bench.needs("large", "usual")
    fastest, times = _race(bench, "large.qrels", "large.run", finish_all=True)
    yield _speed_row("`large`", fastest, times, 6, list(PEERS))
    peaks = {name: _peak(times[name]) for name in ("Rankboard", *PEERS)}
    share = peaks["Rankboard"] / peaks["trec_eval"]
    measured = "; ".join(f"{name} {peak:,.0f} MiB" for name, peak in peaks.items())
    yield Row("Its peak memory", measured, f"{share:.2f} of trec_eval's", "under 1", share < 1)


def _against_earlier(bench: Bench, work: str, qrels: Path | str, run: Path | str, turns: int) -> Row:
    """The two take turns at going first."""
    times: dict[bool, list[Timed]] = {False: [], True: []}
    for turn in range(turns):
        for is_earlier in (bool(turn % 2), not turn % 2):
            times[is_earlier].append(bench.rankboard(qrels, run, earlier=is_earlier))
    now, before = times[False], times[True]
    if any(abs(a - b) > 1e-12 for a, b in zip(own_means(now[0].output), own_means(before[0].output), strict=True)):
        raise SystemExit(f"Rankboard has {now[0].output}, but the earlier one has {before[0].output}.")
    wall = median(old.seconds / new.seconds for old, new in zip(before, now, strict=True))
    cpu = median(old.cpu_seconds / new.cpu_seconds for old, new in zip(before, now, strict=True))
    measured = "; ".join(
        f"{name} {_seconds(found):.2f} s (best {min(one.seconds for one in found):.2f}) and {_peak(found):.0f} MiB"
        for name, found in (("Rankboard", now), ("earlier", before))
    )
    return Row(f"{work} against the earlier version", measured, f"{wall:.2f}x faster, {cpu:.2f}x in CPU time", "", None)


def _peak(times: list[Timed]) -> float:
    return max(one.mebibytes for one in times)


def earlier(bench: Bench) -> Iterator[Row]:
    if bench.earlier:
        bench.needs("large")
        yield _against_earlier(bench, "`large`", "large.qrels", "large.run", 3 * bench.repeats)


def _unpacked(file: Path, target: Path) -> Path:
    target.write_bytes(gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes())
    return target


def small(bench: Bench) -> Iterator[Row]:
    if not bench.collection:
        return
    qrels, first = bench.collection / "qrels.txt", min((bench.collection / "runs").iterdir())
    run, work = _unpacked(first, bench.folder / "small.trec"), f"One run of {bench.collection.name}"
    pairs = [(bench.rankboard(qrels, run), bench.peer("trec_eval", qrels, run)) for _ in range(5 * bench.repeats)]
    check_agreement(own_means(pairs[0][0].output), "trec_eval", pairs[0][1].output)
    own, peer = (_seconds(list(times)) for times in zip(*pairs, strict=True))
    yield Row(work, f"Rankboard {own:.2f} s; trec_eval {peer:.2f} s", f"{own / peer:.1f}x the time", "0.3 s", own < 0.3)
    if bench.earlier:
        yield _against_earlier(bench, work, qrels, run, 5 * bench.repeats)


def variants(bench: Bench) -> Iterator[Row]:
    bench.needs("large", "usual", "variants")
    for name, files in VARIANTS.items():
        fastest, times = _race(bench, *files, finish_all=False)
        yield _speed_row(f"`large` {name}", fastest, times, 3, [fastest])


def tenfold(bench: Bench) -> Iterator[Row]:
    bench.needs("large", "tenfold")
    pairs = [
        [bench.rankboard(f"{name}.qrels", f"{name}.run") for name in ("large", "tenfold")] for _ in range(bench.repeats)
    ]
    ratio, peak = median(ten.seconds / one.seconds for one, ten in pairs), max(ten.mebibytes for _, ten in pairs)
    measured = f"{_seconds([ten for _, ten in pairs]):.1f} s and {peak:,.0f} MiB"
    yield Row("Ten times `large`", measured, f"{ratio:.1f}x the time", "12x, 2 GiB", ratio <= 12 and peak < 2048)
    (bench.folder / "tenfold.run").unlink()


def collection(bench: Bench) -> Iterator[Row]:
    if not bench.collection:
        return
    qrels, files = bench.collection / "qrels.txt", sorted((bench.collection / "runs").iterdir())
    runs = [_unpacked(file, bench.folder / f"{number}.trec") for number, file in enumerate(files)]
    pairs = []
    for _ in range(bench.repeats):
        ours, loop = bench.rankboard(qrels, *runs), 0.0
        for run, threshold in ((run, threshold) for run in runs for threshold in (1, 2, 3)):
            theirs = bench.peer("trec_eval", qrels, run, threshold=threshold)
            check_agreement(own_means(ours.output, run.stem, threshold), "trec_eval", theirs.output)
            loop += theirs.seconds
        pairs.append((ours.seconds, loop))
    ratio, (own, peer) = median(loop / own for own, loop in pairs), map(median, zip(*pairs, strict=True))
    work = f"{len(runs)} runs of {bench.collection.name} in one call"
    yield Row(work, f"Rankboard {own:.2f} s; a loop of trec_eval {peer:.2f} s", f"{ratio:.1f}x faster", "1x", ratio > 1)


def matrix(bench: Bench) -> Iterator[Row]:
    import numpy as np

    from rankboard import calculate_ranking_metrics

    random = np.random.default_rng(0)
    scores = random.random((2000, 14_000), np.float32)
    labels = [random.choice(14_000, 20, replace=False).tolist() for _ in scores]
    grades = random.integers(1, 4, (2000, 20)).tolist()
    names = ["ndcg", "map", "mrr", "recall@10", "hit@10", "rp@10", "p@10", "rprec", "bpref", "judged@10"]
    pairs = [
        (
            seconds_of(lambda: calculate_ranking_metrics(scores, labels, names, grades)),
            seconds_of(lambda: np.argsort(scores)),
        )
        for _ in range(bench.repeats)
    ]
    ratio, (own, sort) = median(sort / own for own, sort in pairs), map(median, zip(*pairs, strict=True))
    measured = f"Rankboard {own:.2f} s; `np.argsort` {sort:.2f} s"
    yield Row("A 2,000 x 14,000 matrix, all metrics", measured, f"{ratio:.1f}x faster", "1x", ratio > 1)
