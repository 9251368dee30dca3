"""Scores that are arrays of no dimensions, as one gets by looping over a tensor."""

import numpy as np

import rankboard

run = {"q1": {"a": np.array(0.2), "b": np.array(0.9)}, "q2": {"c": np.array(0.7), "d": np.array(0.1)}}
got = rankboard.evaluate({"q1": {"a": 1}, "q2": {"c": 1}}, run, ["mrr"]).means["mrr"]
assert got == 0.75, got
