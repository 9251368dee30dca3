import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from metrics.analysis.ordering import places
from metrics.analysis.statistics import estimate, holm, kendall_tau, paired_t, randomisation_p, separable

seeds = st.integers(0, 2**32)


@given(seeds, st.integers(2, 60))
def test_intervals_and_t_tests_agree_with_scipy(seed, queries):
    a, b = np.random.default_rng(seed).random((2, queries))
    left_out = np.append(a, np.nan)[None], np.append(b, np.nan)
    ours, theirs, mean = paired_t(*left_out), stats.ttest_rel(a, b), estimate(left_out[0])
    assert ours.p[0] == pytest.approx(theirs.pvalue)
    assert (ours.difference.low[0], ours.difference.high[0]) == pytest.approx(
        np.clip(theirs.confidence_interval(), -1, 1)
    )
    assert ours.effect[0] == pytest.approx(theirs.statistic / math.sqrt(queries))
    assert (ours.wins[0], ours.ties[0], ours.losses[0]) == ((a > b).sum(), 0, (a < b).sum())
    assert (mean.low[0], mean.high[0]) == pytest.approx(np.clip(stats.ttest_1samp(a, 0).confidence_interval(), 0, 1))


@pytest.mark.parametrize(("queries", "tolerance"), [(2, 1e-9), (7, 1e-9), (13, 1e-9), (17, 0.02)])
def test_the_randomisation_test_agrees_with_scipys_exact_one(queries, tolerance):
    a, b = np.random.default_rng(queries).integers(0, 50, (2, queries)) / 50
    exact = stats.permutation_test((a - b,), np.mean, permutation_type="samples", n_resamples=np.inf).pvalue
    assert randomisation_p(a, b) == pytest.approx(exact, abs=tolerance)
    assert randomisation_p(a, b) == randomisation_p(b, a)


@pytest.mark.parametrize("runs", [4, 25, 700])
def test_tau_b_agrees_with_scipy_on_ties(runs):
    scores = np.random.default_rng(runs).integers(0, 6, (3, runs)) / 10
    expected = [[stats.kendalltau(a, b).statistic for b in scores] for a in scores]
    assert kendall_tau(scores) == pytest.approx(np.array(expected))


def test_holm():
    assert holm(np.array([0.04, 0.01, 0.03, 0.9])) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_no_variance():
    scores = np.array([[0.1 + 0.2] * 6, [0.5] * 6])
    test = paired_t(scores, np.full(6, 0.3))
    assert (test.p.tolist(), test.ties.tolist()) == ([1, stats.binomtest(6, 6).pvalue], [6, 0])
    assert randomisation_p(scores[0], np.full(6, 0.3)) == 1
    assert places(np.array([0.1 + 0.2, 0.3, 0.5, 0.1])).tolist() == [2, 2, 1, 4]


def test_equal_systems_are_rarely_separated_from_the_best():
    boards = np.random.default_rng(0).normal(size=(400, 25, 43))
    wrong = [separable(paired_t(board, board[board.mean(axis=1).argmax()]).p, 25).any() for board in boards]
    assert np.mean(wrong) < 0.07
