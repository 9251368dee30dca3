"""Runs one Python peer in the peers' own environment: python peer.py NAME QRELS RUN. Prints five means as JSON."""

import gzip
import json
import sys
from pathlib import Path
from statistics import fmean


def with_pytrec_eval(qrels: Path, run: Path) -> list[float]:
    import pytrec_eval

    names = ["map", "ndcg_cut.10", "recip_rank", "recall.100", "success.10"]
    with qrels.open() as judged, gzip.open(run, "rt") if run.suffix == ".gz" else run.open() as ranked:
        evaluator = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(judged), set(names))
        scores = evaluator.evaluate(json.load(ranked) if run.suffix == ".json" else pytrec_eval.parse_run(ranked))
    return [fmean(query[name.replace(".", "_")] for query in scores.values()) for name in names]


def with_ir_measures(qrels: Path, run: Path) -> list[float]:
    import ir_measures

    measures = list(map(ir_measures.parse_measure, ["AP", "nDCG@10", "RR", "R@100", "Success@10"]))
    ranked = json.loads(run.read_text()) if run.suffix == ".json" else ir_measures.read_trec_run(str(run))
    means = ir_measures.calc_aggregate(measures, ir_measures.read_trec_qrels(str(qrels)), ranked)
    return [means[measure] for measure in measures]


def with_ranx(qrels: Path, run: Path) -> list[float]:
    from ranx import Qrels, Run, evaluate

    ranked = Run.from_file(str(run), kind={".json": "json", ".gz": "gz"}.get(run.suffix, "trec"))
    means = evaluate(
        Qrels.from_file(str(qrels), kind="trec"), ranked, ["map", "ndcg@10", "mrr", "recall@100", "hit_rate@10"]
    )
    return list(map(float, means.values()))


PEERS = {"pytrec_eval": with_pytrec_eval, "ir_measures": with_ir_measures, "ranx": with_ranx}

if __name__ == "__main__":
    print(json.dumps(PEERS[sys.argv[1]](Path(sys.argv[2]), Path(sys.argv[3]))))
