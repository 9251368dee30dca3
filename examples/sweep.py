"""A parameter sweep that logs each run: character n-grams of several lengths and hash sizes, on the demo task.

With `make run` going, make a token on your profile page, then:

    RANKBOARD_TOKEN=... python examples/sweep.py
"""

import time
import zlib
from itertools import product

import numpy as np
from numpy.typing import NDArray

import rankboard
from leaderboard.demo.job_skills import load_job_skills

DATASET = "job-to-skill-demo/english"


def embed(texts: list[str], n: int, dimensions: int, seed: int) -> NDArray[np.float64]:
    vectors = np.zeros((len(texts), dimensions))
    for row, text in enumerate(f" {text.lower()} " for text in texts):
        for start in range(len(text) - n + 1):
            vectors[row, zlib.crc32(f"{text[start : start + n]}{seed}".encode()) % (dimensions - 1 - 2 * seed)] = 1
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1)


data, client, runs = load_job_skills(), rankboard.Client(), []
for n, dimensions, seed in product((3, 4), (256, 1024, 8192), (0, 1)):
    started = time.perf_counter()
    scores = embed(data.jobs, n, dimensions, seed) @ embed(data.skills, n, dimensions, seed).T
    params = {
        "n": n,
        "dimensions": dimensions,
        "seed": seed,
        "latency_ms": round(1000 * (time.perf_counter() - started), 1),
    }
    runs.append(client.submit(DATASET, scores, system=f"hashed {n}-grams, {dimensions}", params=params, tags=["sweep"]))

best = max((run.wait() for run in runs), key=lambda run: run.scores["ndcg@10"])
print(f"Best: {best.params}, with nDCG@10 {best.scores['ndcg@10']:.4f}")
print(f"Over seeds: {client.url}/tasks/{DATASET}/?tag=sweep&group=(system)")
print(f"Against size: {client.url}/tasks/{DATASET}/?tag=sweep&rows=all&x=dimensions")
