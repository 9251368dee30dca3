"""The metrics straight from their definitions, one query at a time, sharing no code with the engine."""

import math


def ranking(scores):
    return sorted(scores, key=lambda doc: (scores[doc], doc.encode()), reverse=True)


def query_value(name, grades, ranked, threshold, preset):
    """None for a query that the preset leaves out."""
    measure, _, cutoff = name.partition("@")
    measure, _, inside = measure.rstrip(")").partition("(")
    given = dict(part.split("=") for part in inside.split(",") if part)
    threshold, p = float(given.get("rel", threshold)), float(given.get("p", 0))
    if "judged_only" in given:
        ranked = [doc for doc in ranked if grades.get(doc, -1) >= 0]
    k = int(cutoff) if cutoff.isdecimal() else None
    top = ranked[:k]
    if measure == "rbp_residual":
        return (1 - p) * sum(p**n for n, doc in enumerate(top) if doc not in grades) + p ** len(top)
    if measure == "judged":
        return sum(doc in grades for doc in top) / len(top) if top else 0.0
    nothing = None if preset == "workrb" else 0.0
    if measure == "err":
        most, reading, total = float(given["max"]), 1, 0
        for rank, doc in enumerate(top, 1):
            stops = (2 ** min(max(grades.get(doc, 0), 0), most) - 1) / 2**most
            reading, total = reading * (1 - stops), total + reading * stops / rank
        return total if max(grades.values(), default=0) > 0 else nothing
    if measure in ("ndcg", "dcg"):

        def dcg(values):
            gains = [max(g, 0) if preset == "trec_eval" else 2 ** max(g, 0) - 1 for g in values]
            return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains, 1))

        ideal = dcg(sorted(grades.values(), reverse=True)[:k])
        return dcg([grades.get(doc, 0) for doc in top]) / (ideal if measure == "ndcg" else 1) if ideal else nothing

    relevant = {doc for doc, grade in grades.items() if grade >= threshold}
    if not relevant:
        return 0.00001 if measure == "gmap" and nothing == 0 else nothing
    hits, r = [rank for rank, doc in enumerate(top, 1) if doc in relevant], len(relevant)
    if measure == "bpref":
        rejected = {doc for doc, grade in grades.items() if 0 <= grade < threshold}
        above = [len(rejected.intersection(top[:rank])) for rank in hits]
        return sum(1 - min(n, r) / min(len(rejected), r) if n else 1 for n in above) / r
    precisions = [n / rank for n, rank in enumerate(hits, 1)]

    def harmonic(precision):
        return 2 / (1 / precision + r / len(hits)) if hits else 0.0

    return {
        "gmap": lambda: max(sum(precisions) / r, 0.00001),
        "rbp": lambda: (1 - p) * sum(p ** (rank - 1) for rank in hits),
        "iprec": lambda: max(precisions[max(int(float(cutoff) * r + 0.5) - 1, 0) :], default=0),
        "f1": lambda: harmonic(len(hits) / k),
        "SetP": lambda: len(hits) / max(len(top), 1),
        "SetR": lambda: len(hits) / r,
        "SetF": lambda: harmonic(len(hits) / max(len(top), 1)),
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


def subtopic_values(relevant, ranked, k):
    """alpha-nDCG, ERR-IA and subtopic recall. `relevant` has the set of relevant documents of each subtopic."""
    topics = [docs for docs in relevant.values() if docs]
    if not topics:
        return [0, 0, 0]

    def gain(doc, before):
        return sum(0.5 ** len(docs.intersection(before)) for docs in topics if doc in docs)

    def discounted(order, discount):
        return sum(gain(doc, order[:n]) / discount(n + 1) for n, doc in enumerate(order[:k]))

    ideal, every = [], set().union(*topics)
    while len(ideal) < len(every):
        ideal.append(max(every.difference(ideal), key=lambda doc: (gain(doc, ideal), doc.encode())))
    found, best = (discounted(order, lambda rank: math.log2(rank + 1)) for order in (ranked, ideal))
    return [
        found / best,
        discounted(ranked, float) / sum(len(topics) * 0.5**n / (n + 1) for n in range(k)),
        sum(not docs.isdisjoint(ranked[:k]) for docs in topics) / len(topics),
    ]


def mean(values, name=""):
    if name == "gmap" and values:
        return math.prod(values.values()) ** (1 / len(values))
    return sum(values.values()) / len(values) if values else 0.0
