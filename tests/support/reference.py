"""The metrics straight from their definitions, one query at a time, sharing no code with the engine."""

import math


def ranking(scores):
    return sorted(scores, key=lambda doc: (scores[doc], doc.encode()), reverse=True)


def query_value(name, grades, ranked, threshold, preset):
    """None for a query that the preset leaves out."""
    measure, _, cutoff = name.partition("@")
    k = int(cutoff) if cutoff else None
    top = ranked[:k]
    if measure == "judged":
        return sum(doc in grades for doc in top) / len(top) if top else 0.0
    nothing = None if preset == "workrb" else 0.0
    if measure == "ndcg":

        def dcg(values):
            gains = [max(g, 0) if preset == "trec_eval" else 2 ** max(g, 0) - 1 for g in values]
            return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains, 1))

        ideal = dcg(sorted(grades.values(), reverse=True)[:k])
        return dcg([grades.get(doc, 0) for doc in top]) / ideal if ideal else nothing

    relevant = {doc for doc, grade in grades.items() if grade >= threshold}
    if not relevant:
        return nothing
    hits, r = [rank for rank, doc in enumerate(top, 1) if doc in relevant], len(relevant)
    if measure == "bpref":
        rejected = {doc for doc, grade in grades.items() if 0 <= grade < threshold}
        above = [len(rejected.intersection(top[:rank])) for rank in hits]
        return sum(1 - min(n, r) / min(len(rejected), r) if n else 1 for n in above) / r
    return {
        "map": lambda: sum(n / rank for n, rank in enumerate(hits, 1)) / r,
        "mrr": lambda: 1 / hits[0] if hits else 0.0,
        "recall": lambda: len(hits) / r,
        "hit": lambda: float(bool(hits)),
        "rp": lambda: len(hits) / min(k, r),
        "p": lambda: len(hits) / k,
        "rprec": lambda: sum(rank <= r for rank in hits) / r,
    }[measure]()


def per_query(name, qrels, rankings, threshold=1e-9, preset="default"):
    values = {q: query_value(name, grades, rankings.get(q, []), threshold, preset) for q, grades in qrels.items()}
    return {query: value for query, value in values.items() if value is not None}


def mean(values):
    return sum(values.values()) / len(values) if values else 0.0
