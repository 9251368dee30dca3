"""Each row holds the targets' positions, best first. It is scored in that order, or refused."""

import numpy as np

import rankboard

judgments = rankboard.RankingDataset(["tea", "saw", "tent"], [[2], [0], [4]], ["v", "w", "x", "y", "z"])
run = np.array([[2, 0, 4, 1, 3], [3, 0, 1, 4, 2], [4, 1, 0, 3, 2]])
try:
    result = rankboard.evaluate(judgments, run, ["mrr"])
except rankboard.InputError:
    raise SystemExit(0) from None
assert abs(result.means["mrr"] - 0.833333) < 1e-5, result.means
