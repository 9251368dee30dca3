"""Two recommenders on made-up ratings, scored with and without the items that each user had in training.

A model ranks what it was trained on highest, and none of that is in the test set. `exclude` takes those items out.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

import rankboard

USERS, ITEMS, TRAINING, TEST = 300, 200, 20, 5


def pairs(items: NDArray[np.intp]) -> pl.DataFrame:
    return pl.DataFrame({"user_id": np.repeat(np.arange(USERS), items.shape[1]), "item_id": items.ravel()})


random = np.random.default_rng(0)
taste = random.normal(size=(USERS, 4)) @ random.normal(size=(4, ITEMS)) + random.gumbel(size=(USERS, ITEMS))
chosen = random.permuted(np.argsort(-taste)[:, : TRAINING + TEST], axis=1)
train = pairs(chosen[:, :TRAINING])
test = pairs(chosen[:, TRAINING:]).with_columns(rating=random.integers(1, 6, USERS * TEST))

seen = np.zeros((USERS, ITEMS))
np.put_along_axis(seen, chosen[:, :TRAINING], 1, axis=1)
models = {"popularity": np.tile(seen.sum(axis=0), (USERS, 1)), "item to item": seen @ (seen.T @ seen)}

for name, scores in models.items():
    run = pairs(np.tile(np.arange(ITEMS), (USERS, 1))).with_columns(score=scores.ravel())
    with_seen, without = (
        rankboard.evaluate(test, run, ["recall@10"], threshold=4, exclude=exclude).means["recall@10"]
        for exclude in (None, train)
    )
    print(f"{name}: Recall@10 of the items rated 4 or 5 is {without:.4f}, or {with_seen:.4f} with seen items left in")
