import json
import subprocess
import sys

import pytest
from scipy import stats

from rankboard import evaluate
from tests.support.cli import rankboard
from tests.support.samples import QRELS, RUNS, trec_run


@pytest.fixture
def gate(write):
    """The baseline finds each of 200 queries' one document first; the run finds it second on some."""

    def run_gate(worse, *options, swapped=False):
        qrels = write("qrels", "".join(f"q{n} 0 a 1\n" for n in range(200)))
        runs = [
            write(f"{name}|x", trec_run(**{f"q{n}": "xa" if n < count else "ax" for n in range(200)}))
            for name, count in (("base", 0), ("new", worse))
        ]
        return rankboard("gate", qrels, *runs[:: -1 if swapped else 1], "-m", "mrr", *options)

    return run_gate


@pytest.mark.parametrize(
    ("worse", "options", "status", "text"),
    [
        (0, [], 0, "passes"),
        (2, [], 0, "-0.0050"),
        (2, ["--margin", "0.005"], 0, "passes"),
        (2, ["--margin", "0.004"], 3, "worse by more than the margin"),
        (10, ["--margin", "0.1"], 3, "significantly worse"),
        (10, ["--margin", "0.1", "--alpha", "0"], 0, "passes"),
    ],
)
def test_the_gate(gate, worse, options, status, text):
    result = gate(worse, *options)
    assert (result.exit_code, text in result.stdout) == (status, True)
    assert result.stdout.startswith(f"### {'Regression' if status else 'Passed'}: new\\|x against base\\|x")


def test_an_improvement_passes_and_an_error_is_no_regression(gate):
    assert gate(100, swapped=True).exit_code == 0
    assert [gate(100, *options).exit_code for options in (["-m", "nonsense"], ["-t", "9"], ["extra"])] == [1, 1, 2]


def test_compare_gives_tests_and_holms_correction(write):
    files = [write(name, text) for name, text in ({"qrels": QRELS} | RUNS).items()]
    sharp, poor = json.loads(rankboard("compare", *files, "-m", "map", "-t", "3", "--format", "json").stdout)
    assert (sharp["run"], sharp["wins"], sharp["ties"], poor["losses"]) == ("sharp", 1, 1, 1)
    assert (sharp["difference"], sharp["p"]) == pytest.approx((1 / 3, stats.ttest_rel([1, 0], [1 / 3, 0]).pvalue))
    assert sharp["p_holm"] == pytest.approx(2 * sharp["p"])


def test_several_runs_and_thresholds_give_the_threshold_table(write):
    files = [write(name, text) for name, text in ({"qrels": QRELS} | RUNS).items()]
    lines = [
        " ".join(line.split()) for line in rankboard("evaluate", *files, "-mmap", "-t1", "-t2").stdout.splitlines()
    ]
    assert lines[:3] == ["map threshold 1 threshold 2", "broad 1.0000 (1) 0.3333 (2)", "sharp 0.5000 (2) 1.0000 (1)"]


def test_the_client_loads_no_django():
    code = (
        "import sys, rankboard.client; print([name for name in ('httpx', 'django', 'polars') if name in sys.modules])"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "['httpx']"


def test_the_summary_names_the_queries_that_dropped_and_those_that_are_missing(write):
    files = {"qrels": QRELS, "base": RUNS["broad"], "new": trec_run(q1="bcad")}
    summary = rankboard("gate", *(write(name, text) for name, text in files.items()), "-m", "map").stdout
    assert "**Check:** new: the run lacks 1 of the 2 judged queries" in summary
    assert summary.endswith("dropped most:\n\n- q2: 1.0000 to 0.0000\n")


def test_a_gate_and_evaluate_warn_of_a_poorly_judged_run_and_of_judgments_as_a_run(write):
    qrels, baseline = write("qrels.txt", QRELS), write("baseline.trec", RUNS["broad"])
    gaps = write("gaps.trec", trec_run(q1="awxyz", q2="ewxyz"))
    summary = rankboard("gate", qrels, baseline, gaps).stdout
    assert "**Check:** gaps: the score may be too low" in summary
    assert "baseline: the score" not in summary
    grades = {"q1": {"a": 3, "b": 1}, "q2": {"e": 2}}
    copied = evaluate(grades, grades, "map")
    assert (copied.means, "what the judgments list" in copied.notes[0]) == ({"map": 1}, True)
    assert evaluate(grades, {"q1": {"a": 0.9, "b": 0.1}, "q2": {"e": 2}}, "map").notes == []


def test_a_drop_past_the_margin_is_named_before_a_verdict_that_is_too_close_to_call(gate):
    reason, verdict = gate(2, "--margin", "0.004").stdout.split("\n\n")[1:3]
    assert reason == "mrr is worse by 0.0050, which is more than the margin of 0.004."
    assert verdict.startswith("Too close to call")
