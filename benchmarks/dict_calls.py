"""Times one evaluator on dicts in memory: `python dict_calls.py TOOL QUERIES RESULTS`. Prints seconds and means."""

import json
import random
import sys
import time
from collections.abc import Callable
from statistics import fmean, median

Nested = dict[str, dict[str, float]]
Call = Callable[[Nested, Nested], list[float]]
NAMES = ["map", "ndcg@10", "mrr", "recall@100", "hit@10"]


def dicts(queries: int, results: int) -> tuple[Nested, Nested]:
    """Each query has ten judgments, half of them among its results. Those come best first, as from a retriever."""
    pick, judgments, run = random.Random(0), {}, {}
    for query in range(queries):
        docs = [f"d{number}" for number in pick.sample(range(8_000_000), results + 5)]
        judged = [*pick.sample(docs[:results], 5), *docs[results:]]
        judgments[f"q{query}"] = {doc: pick.randint(1, 3) if at else 0 for at, doc in enumerate(judged)}
        scores = sorted(pick.sample(range(1_000_000), results), reverse=True)  # Distinct in float32 too.
        run[f"q{query}"] = {doc: score / 1e6 for doc, score in zip(docs, scores, strict=False)}
    return judgments, run  # type: ignore[return-value]


def rankboard() -> Call:
    from rankboard import evaluate

    return lambda judgments, run: list(evaluate(judgments, run, NAMES, preset="trec_eval").means.values())


def pytrec_eval() -> Call:
    from pytrec_eval import RelevanceEvaluator

    names = ["map", "ndcg_cut.10", "recip_rank", "recall.100", "success.10"]

    def call(judgments: Nested, run: Nested) -> list[float]:
        found = RelevanceEvaluator(judgments, set(names)).evaluate(run).values()
        return [fmean([row[key] for row in found]) for key in (name.replace(".", "_") for name in names)]

    return call


def ir_measures() -> Call:
    from ir_measures import calc_aggregate, parse_measure

    measures = list(map(parse_measure, ["AP", "nDCG@10", "RR", "R@100", "Success@10"]))
    return lambda judgments, run: list(map(calc_aggregate(measures, judgments, run).get, measures))


def ranx() -> Call:
    from ranx import Qrels, Run, evaluate

    names = [*NAMES[:-1], "hit_rate@10"]
    return lambda judgments, run: list(map(float, evaluate(Qrels(judgments), Run(run), names).values()))


def main(tool: str, queries: str, results: str) -> None:
    call, given = globals()[tool](), dicts(int(queries), int(results))
    call(*dicts(2, 10))  # Imports and compilation are not timed.
    times: list[float] = []
    while sum(times) < 1.5:
        started = time.perf_counter()
        means = call(*given)
        times.append(time.perf_counter() - started)
    print(json.dumps({"seconds": median(times), "means": means}))


if __name__ == "__main__":
    main(*sys.argv[1:])
