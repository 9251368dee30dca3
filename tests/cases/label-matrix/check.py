"""Labels and scores as two arrays of one shape, as scikit-learn's ndcg_score takes them."""

import numpy as np

import rankboard

labels = np.array([[0, 2, 0, 1], [1, 0, 0, 0], [0, 0, 3, 1]])
scores = np.array([[0.7, 0.5, 0.1, 0.3], [0.9, 0.2, 0.4, 0.1], [0.3, 0.8, 0.6, 0.2]])
got = rankboard.evaluate(labels, scores, ["ndcg@10"], gain="linear").means["ndcg@10"]
assert abs(got - 0.769860) < 1e-5, got
