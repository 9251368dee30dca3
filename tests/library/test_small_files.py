"""The command scores small, clean TREC files without Polars, and gives what the general readers give."""

import gzip
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metrics.engine.matching import match_run
from metrics.model.run_filters import RunFilters
from metrics.readers import ReadOptions, read_judgments, read_run, small_trec
from metrics.small_files import match_small_files
from tests.support.soak import examples

QRELS = "q1 0 a 2\nq1 0 b 0\nq2 0 a 1\nq3 0 c 1\n"
RUN = "q1 Q0 a 1 2.5 t\nq1 Q0 b 2 2.5 t\nq2 Q0 c 1 9 t\nq2 Q0 a 2 -1e-3 t\nq4 Q0 a 1 1 t\n"

QUERIES = ["1", "2", "007", "0", "q", "qid:1", "query", "a", "1.0"]
DOCS = ["a", "B", "1", "2", "10", "0", "7.0", "1e+05", "a#1", "a#2", "B::1", "B_1", "doc", "NA", "q", "x/y@z=%~"]
GRADES = ["0", "1", "2", "3", "-1", "-2", "0.5", "+1", "-0", "1.000", "1e1"]
SCORES = [
    "0",
    "1",
    "2",
    "3",
    "-0.0",
    "1.",
    ".5",
    "+2",
    "1E-3",
    "1.000",
    "0.1",
    "0.10000000000000002",
    "1e308",
    "5e-324",
]
DAMAGE = [*" \t\n\r#,;|\"'[{_-.e0x\0é", "\n\n", "\r\n", "nan", "inf", "1e999", "Q0", "::", ""]


@st.composite
def clean_lines(draw, *, is_run):
    lines, second = [], draw(st.sampled_from(["0", "Q0"]))
    for query in ["1", *draw(st.lists(st.sampled_from(QUERIES[1:]), unique=True, max_size=4))]:
        docs = draw(st.lists(st.sampled_from(DOCS), unique=True, min_size=1, max_size=6))
        values = [draw(st.sampled_from(SCORES if is_run else GRADES)) for _ in docs]
        if is_run:
            start, step = draw(st.integers(0, 1)), draw(st.integers(0, 2))
            values = [f"{start + step * n} {v} tag" for n, v in enumerate(sorted(values, key=float, reverse=True))]
        lines += [f"{query} {second} {doc} {value}" for doc, value in zip(docs, values, strict=True)]
    return lines


@st.composite
def contents(draw, *, is_run, damaged):
    lines = draw(clean_lines(is_run=is_run))
    harm = draw(st.sampled_from(["", "text", "text", "text", "shuffle", "repeat"])) if damaged else ""
    if harm == "repeat":
        lines.insert(draw(st.integers(0, len(lines))), draw(st.sampled_from(lines)))
    text = "\n".join(draw(st.permutations(lines)) if harm == "shuffle" else lines) + draw(st.sampled_from(["\n", ""]))
    text = text.replace(" ", draw(st.sampled_from(" \t")))
    if harm == "text":
        at = draw(st.integers(0, len(text)))
        text = text[:at] + draw(st.sampled_from(DAMAGE)) + text[at + draw(st.integers(0, 2)) :]
    return draw(st.sampled_from([bytes, gzip.compress]))(text.encode())


def described(judgments, ranks, notes):
    arrays = (judgments.query, judgments.grade, ranks.query, ranks.rank, ranks.grade, ranks.returned)
    ids = judgments.query_list(), judgments.query_ids.to_list(), judgments.doc.to_list()
    return ids, list(map(np.ndarray.tolist, arrays)), judgments.graded, judgments.subtopics, notes


def general(qrels, run, ignore_identical_ids):
    read = read_judgments(qrels, ReadOptions())
    ranking = read_run(run, read.judgments, ReadOptions())
    matched = match_run(read.judgments, ranking.run, filters=RunFilters(ignore_identical_ids=ignore_identical_ids))
    return described(read.judgments, matched.ranks, read.notes + ranking.notes + matched.notes)


@pytest.mark.parametrize("damaged", ["", "qrels", "run"])
@settings(max_examples=examples(80))
@given(data=st.data(), ignore=st.booleans(), piece_bytes=st.sampled_from([1, 50, 1 << 16]))
def test_both_ways_give_the_same_ranks_and_notes(tmp_path_factory, damaged, data, ignore, piece_bytes):
    qrels, run = (tmp_path_factory.getbasetemp() / f"small-{name}" for name in ("qrels", "run"))
    qrels.write_bytes(data.draw(contents(is_run=False, damaged=damaged == "qrels")))
    run.write_bytes(data.draw(contents(is_run=True, damaged=damaged == "run")))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(small_trec, "PIECE_BYTES", piece_bytes)
        small = match_small_files(qrels, [run], ignore_identical_ids=ignore)
    if small:
        assert described(small[0], *small[1][0]) == general(qrels, run, ignore)


@pytest.mark.parametrize(
    ("qrels", "run"),
    [
        (QRELS + "q3 0 c 0\n", RUN),
        (QRELS + "q3 1 d 0\n", RUN),
        (QRELS + "q3 0 d good\n", RUN),
        (QRELS + "#q3 0 d 1\n", RUN),
        ("".join(f"q1 0 d{n} 0.{n}1\n" for n in range(20)), RUN),
        (QRELS, RUN + "q4 Q0 a 2 0 t\n"),
        (QRELS, RUN + "q1 Q0 c 3 0 t\n"),
        (QRELS, RUN + "q4 Q0 b 2 0 other\n"),
        (QRELS, RUN + "q4 Q0 b 2 5 t\n"),
        (QRELS, RUN + "q4 Q0 b 0 0 t\n"),
        (QRELS, RUN + "q4 Q0 b 2 0_0 t\n"),
        (QRELS, RUN + "q4 Q0 b 2 nan t\n"),
        (QRELS, RUN + "q4 Q0  2 0 t\n"),
        (QRELS, "other Q0 a 1 1 t\n"),
        (QRELS, ""),
        (RUN, QRELS),
    ],
)
def test_a_file_that_needs_a_note_or_a_refusal_is_left_to_the_general_readers(write, qrels, run):
    assert match_small_files(write("clean.qrels", QRELS), [write("clean.run", RUN)])
    assert match_small_files(write("qrels", qrels), [write("run", run)]) is None


def test_large_files_and_changed_limits_are_left_to_the_general_readers(write, monkeypatch):
    qrels, run = write("qrels", QRELS), write("run", gzip.compress(RUN.replace(" t\n", f" {'t' * 99}\n").encode()))
    assert match_small_files(qrels, [run])
    for name, most in (("MOST_BYTES", 400), ("MOST_LINES", 8)):
        with monkeypatch.context() as patch:
            patch.setattr(small_trec, name, most)
            assert match_small_files(qrels, [run]) is None
    monkeypatch.setenv("RANKBOARD_MAX_ROWS", "3")
    assert match_small_files(qrels, [run]) is None


@pytest.mark.parametrize("options", [[], ["--per-query", "-t1", "-t2", "--format=csv"]])
def test_the_command_loads_no_polars_and_prints_the_same_as_from_a_pipe(write, options):
    script = "import sys; from leaderboard.cli import main; main(standalone_mode=False); print('polars' in sys.modules)"

    def evaluate(qrels, piped=None):
        command = [sys.executable, "-c", script, "evaluate", qrels, write("a", RUN), write("b", RUN), *options]
        done = subprocess.run(command, input=piped, capture_output=True, text=True, check=True)
        *printed, has_polars = done.stdout.splitlines()
        return has_polars, (printed, done.stderr)

    small, piped = evaluate(write("stdin", QRELS)), evaluate("/dev/stdin", QRELS)
    assert (small[0], piped[0]) == ("False", "True")
    assert small[1] == piped[1]
    assert "the run lacks 1 of the 3 judged queries" in small[1][1]
