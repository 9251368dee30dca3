"""`rankboard trec-eval`. pytrec_eval is trec_eval 9, so what version 10 changed or added is worked out by hand."""

import gzip
import json
import random

import pytest
import pytrec_eval

from tests.support.cli import rankboard
from tests.support.samples import QRELS, RUNS, trec_run

NOT_IN_PYTREC_EVAL = {"runid", "num_q", "relstring", "gm_map", "gm_bpref", "iprec_at_recall", "11pt_avg"}


@pytest.fixture
def trec_eval(write):
    def run(*flags, qrels=QRELS, run=RUNS["sharp"], status=0):
        result = rankboard("trec-eval", *flags, write("qrels", qrels), write("run", run))
        assert result.exit_code == status, result.stderr
        return result

    return run


def values(result, query="all"):
    rows = (line.split("\t") for line in result.stdout.splitlines())
    return {name.strip(): value for name, found, value in rows if found == query}


def collection(seed):
    """With ties, negative grades, and queries that only one side has."""
    choose, docs = random.Random(seed), [f"d{number}" for number in range(40)]
    qrels, run = {}, {}
    for query in range(25):
        judged = choose.sample(docs, choose.randint(1, 30))
        qrels[f"q{query}"] = {doc: choose.choice([-2, -1, 0, 0, 0, 1, 1, 2, 3]) for doc in judged} | {"always": 0}
        returned = choose.sample(docs, choose.randint(1, 40))
        run[f"q{query + 2}"] = {doc: choose.randint(0, 40) / 4 for doc in [*returned, "always"]}
    return qrels, run


def as_trec(qrels, run):
    return {
        "qrels": "".join(f"{q} 0 {doc} {grade}\n" for q, grades in qrels.items() for doc, grade in grades.items()),
        "run": "".join(f"{q} Q0 {doc} 0 {score} tag\n" for q, scores in run.items() for doc, score in scores.items()),
    }


@pytest.mark.parametrize("level", [1, 2])
@pytest.mark.parametrize("judged_only", [False, True])
def test_each_query_has_pytrec_evals_values(trec_eval, level, judged_only):
    qrels, run = collection(level)
    measures = pytrec_eval.supported_nicknames["all_trec"] - NOT_IN_PYTREC_EVAL
    oracle = pytrec_eval.RelevanceEvaluator(qrels, measures, level, judged_docs_only_flag=judged_only).evaluate(run)
    result = trec_eval("-q", "-m", "all_trec", f"-l{level}", *["-J"] * judged_only, **as_trec(qrels, run))
    assert len(oracle) == 23
    for query, expected in oracle.items():
        found = values(result, query)
        assert {name: float(found[name]) for name in expected} == pytest.approx(expected, abs=5.1e-5)


def test_the_geometric_means_are_pytrec_evals(trec_eval):
    qrels, run = collection(3)
    oracle = pytrec_eval.RelevanceEvaluator(qrels, {"gm_map", "gm_bpref"}).evaluate(run).values()
    assert values(trec_eval("-mgm_bpref", "-mgm_map", **as_trec(qrels, run))) == {
        name: f"{pytrec_eval.compute_aggregated_measure(name, [one[name] for one in oracle]):.4f}"
        for name in ("gm_map", "gm_bpref")
    }


@pytest.mark.parametrize("name", ["ndcg", "ndcg_rel", "Rndcg", "G"])
def test_given_gains_score_as_those_grades_would(trec_eval, name):
    qrels, run = collection(4)
    regraded = {q: {doc: {1: 7, 2: 0}.get(g, g) for doc, g in grades.items()} for q, grades in qrels.items()}
    oracle = pytrec_eval.RelevanceEvaluator(regraded, {name}).evaluate(run)
    result = trec_eval("-q", "-m", f"{name}.1=7,2=0", **as_trec(qrels, run))
    found = {query: float(values(result, query)[f"{name}_1=7,2=0"]) for query in oracle}
    assert found == pytest.approx({query: one[name] for query, one in oracle.items()}, abs=5.1e-5)


def test_the_lines_have_trec_evals_order_and_padding(trec_eval):
    qrels, run = (
        "9 0 a 1\n10 0 a 12\n10 0 b -1\n10 0 c 0\n",
        trec_run(**{"9": "a", "10": "xbac"}) + "7 Q0 a 1 .5 last\n",
    )
    flags = ["-q", "-mP.10,2", "-mrelstring", "-mgm_map", "-mnum_ret", "-mnum_q", "-mrunid"]
    assert trec_eval(*flags, qrels=qrels, run=run).stdout == (
        "num_ret               \t10\t4\n"
        "P_2                   \t10\t0.0000\n"
        "P_10                  \t10\t0.1000\n"
        "relstring             \t10\t'-.>0'\n"
        "num_ret               \t9\t1\n"
        "P_2                   \t9\t0.5000\n"
        "P_10                  \t9\t0.1000\n"
        "relstring             \t9\t'1'\n"
        "runid                 \tall\tlast\n"
        "num_q                 \tall\t2\n"
        "num_ret               \tall\t5\n"
        "gm_map                \tall\t0.5774\n"
        "P_2                   \tall\t0.2500\n"
        "P_10                  \tall\t0.1000\n"
    )


def test_the_groups_have_trec_evals_lines(trec_eval):
    official, every = list(values(trec_eval())), list(values(trec_eval("-m", "all_trec")))
    assert (len(official), len(every), every[:30]) == (30, 99, official)
    assert every[-7:] == ["set_F", "num_nonrel_judged_ret", "rbp", "rbp_resid", "unj_5", "unj_10", "unj_20"]
    assert list(values(trec_eval("-m", "set")))[5:] == [
        *("utility", "set_P", "set_relative_P", "set_recall", "set_map", "set_F")
    ]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        # Three are relevant, at ranks 1 and 5. A recall of 0.4 is 1.2 documents, and so 1; 0.5 is 1.5, and so 2.
        ("-m iprec_at_recall.0.5,.4", {"iprec_at_recall_0.40": "1.0000", "iprec_at_recall_0.50": "0.4000"}),
        ("-m 11pt_avg", {"11pt_avg": f"{(5 * 1 + 4 * 0.4) / 11:.4f}"}),
        ("-m 11pt_avg.1,.4", {"11pt_avg_1,.4": "0.5000"}),
        ("-m rbp.p=0.5", {"rbp_p=0.5": f"{1 / 2 + 1 / 32:.4f}"}),
        ("-m rbp -l 2", {"rbp": "0.1000"}),
        ("-m rbp_resid.p=0.5", {"rbp_resid_p=0.5": f"{1 / 4 + 1 / 8 + 1 / 32:.4f}"}),
        ("-m rbp_resid -M 1", {"rbp_resid": "0.0000"}),
        ("-m unj.2,10", {"unj_2": "0.5000", "unj_10": "0.2000"}),
        ("-m utility.2,-1,-3,0.5 -N 100", {"utility_2,-1,-3,0.5": f"{4 - 3 - 3 + 47:.4f}"}),
        ("-m set_F.2", {"set_F_2": f"{6 / 11:.4f}"}),
        ("-m Rprec_mult.1.5", {"Rprec_mult_1.50": "0.4000"}),
        ("-m yaap", {"yaap": "-0.0800"}),
        ("-m ndcg.0=-1,1=0", {"ndcg_0=-1,1=0": "0.8564"}),  # (3 - 1 / log2(5)) / 3
        ("-m num_ret -m num_rel_ret -J -M 4", {"num_ret": "2", "num_rel_ret": "1"}),
        ("-m num_rel -l 0", {"num_rel": "4"}),
        ("-m iprec_at_recall.0 -m set_P -M 0", {"iprec_at_recall_0.00": "0.0000", "set_P": "0.0000"}),
    ],
)
def test_cases_worked_by_hand(trec_eval, flags, expected):
    qrels = "q 0 a 3\nq 0 b 1\nq 0 c 1\nq 0 d 0\nq 0 p -2\n"
    assert values(trec_eval(*flags.split(), qrels=qrels, run=trec_run(q="axpdb"))) == expected


def test_a_missing_query_counts_only_with_c(trec_eval):
    flags, run = ["-q", "-mall_trec", "-l2"], trec_run(q1="a", other="a")
    partial, complete = trec_eval(*flags, run=run), trec_eval(*flags, "-c", run=run)
    assert [[values(one)[name] for name in ("num_q", "num_rel", "map")] for one in (partial, complete)] == [
        ["1", "1", "1.0000"],
        ["2", "2", "0.5000"],
    ]
    assert values(partial, "q2") == {}
    assert {n: v for n, v in values(complete, "q2").items() if v not in ("0", "0.0000")} == {
        "num_rel": "1",
        "relstring": "''",
    }
    assert "the means leave those out" in partial.stderr
    assert "each scores 0" in complete.stderr


def test_a_run_with_no_judged_query_fails_unless_c_is_given(trec_eval):
    assert trec_eval(run=trec_run(z="a"), status=7).stdout == ""
    result = trec_eval("-c", "-mmap", "-mnum_q", run=trec_run(z="a"))
    assert values(result) == {"num_q": "2", "map": "0.0000"}
    assert "another dataset" in result.stderr


def test_a_repeated_document_fails_unless_it_is_cut_off_or_resolved(trec_eval):
    run = trec_run(q1="abca", q2="e")
    for flags in ([], ["-M4"]):
        assert 'document "a" of query "q1" is on both line 1 and line 4' in trec_eval(*flags, run=run, status=4).stderr
    assert values(trec_eval("-M3", run=run))["num_ret"] == "4"
    assert values(trec_eval("--duplicates=resolve", run=run))["num_ret"] == "4"
    assert "--duplicates resolve" in trec_eval(qrels=QRELS + "q1 0 a 0\n", status=4).stderr


def test_long_flags_may_be_shortened_and_follow_the_files(trec_eval, write):
    long = "--query --nosummary --complete_rel_info_wanted --level_for_rel=2 --Judged_docs_only --Max 3 --measure map"
    result = rankboard("trec-eval", write("qrels", QRELS), write("run", RUNS["sharp"]), *long.split())
    short = trec_eval("-qncl2", "-JM", "3", "-mmap", "-R", "qrels", "-T", "trec_results", "-D0")
    assert result.stdout == short.stdout == f"{'map':22}\tq1\t1.0000\n{'map':22}\tq2\t1.0000\n"


def test_a_measure_takes_its_first_parameters_and_says_so(trec_eval):
    result = trec_eval("-mP", "-mP.5", "-mP.10", "-mmap.3")
    assert list(values(result)) == ["map", "P_5"]
    assert '"P.10" is ignored after P.5' in result.stderr
    assert '"map.3" is just map' in result.stderr


@pytest.mark.parametrize(
    ("flags", "status", "named"),
    [
        ("-x", 1, "-x"),
        ("third-file", 1, "two files"),
        ("-Z means", 1, "--Zscore"),
        ("--Debug_level 2", 1, "-D"),
        ("-R prefs", 2, "-R prefs"),
        ("-T other", 2, "-T other"),
        ("-m all_prefs", 1, "all_prefs"),
        ("-m map_avgjg", 1, "map_avgjg"),
        ("-m P_10", 1, '"P_10"'),
        ("-m P.", 1, '"P."'),
        ("-l -1", 1, "-l takes"),
        ("-M many", 1, "-M takes"),
        *((f"-m {text}", 2, text.partition(".")[2]) for text in ("P.5,5", "P.0", "utility.1", "rbp.1=2", "ndcg.-1=2")),
        *((f"-m {text}", 2, text.partition(".")[2]) for text in ("set_F.nan", "iprec_at_recall.2", "G.1", "rbp.p=1")),
    ],
)
def test_what_it_cannot_do_is_refused_by_name(trec_eval, flags, status, named):
    result = trec_eval(*flags.split(), status=status)
    assert named in result.stderr
    assert result.stdout == ""


def test_a_bad_file_exits_with_2(trec_eval):
    assert "run, line 9" in trec_eval(run=RUNS["sharp"] + "q2 Q0 z\n", status=2).stderr


def test_other_formats_give_the_same_lines(trec_eval):
    qrels, run = collection(5)
    expected = values(trec_eval("-mall_trec", **as_trec(qrels, run)))
    table = "topic,item,mark,other\n" + "".join(f"{q},{d},{g},1\n" for q in qrels for d, g in qrels[q].items())
    columns = "--columns=judgments.query=topic,judgments.doc=item,grade=mark"
    assert values(trec_eval("-mall_trec", columns, qrels=table, run=json.dumps(run))) == expected | {"runid": "run"}


def test_a_packed_run_on_standard_input_is_named_by_its_last_tag(write):
    packed = gzip.compress(f"{RUNS['sharp']}q3 Q0 a 1 1.5 last\n\n# The end\n".encode())
    result = rankboard("trec-eval", "-mmap", "-mrunid", write("qrels", QRELS), "-", stdin=packed)
    assert values(result) == {"runid": "last", "map": "0.5000"}


def test_help_and_version_need_no_files():
    assert "--level_for_rel" in rankboard("trec-eval", "-h").stdout
    assert rankboard("trec-eval", "--version").stderr.startswith("trec_eval version 10.0")


@pytest.mark.parametrize(
    ("level", "expected"), [(1, "0.2138 0.3661 0.3700 0.1346"), (2, "0.1472 0.2920 0.2864 0.0899")]
)
def test_trec_eval_10s_values_on_dl19(real_data, level, expected):
    files = real_data / "dl19/qrels.txt", real_data / "dl19/runs/bm25.trec.gz"
    result = rankboard("trec-eval", f"-cl{level}", "-mgm_map", "-miprec_at_recall.0.5", "-minfAP", "-mset_F", *files)
    assert " ".join(values(result).values()) == expected
