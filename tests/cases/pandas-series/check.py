"""A Series of scores for each query, indexed by document. Its printed form is no id. Needs pandas."""

import pandas as pd

import rankboard

run = {"q1": pd.Series({"a": 0.2, "b": 0.9}), "q2": pd.Series({"c": 0.7, "d": 0.1})}
got = rankboard.evaluate({"q1": {"a": 1}, "q2": {"c": 1}}, run, ["mrr"]).means["mrr"]
assert got == 0.75, got
