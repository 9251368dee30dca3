"""A small graded dataset on which the winner changes with the threshold."""

QRELS = "q1 0 a 3\nq1 0 b 1\nq1 0 c 1\nq1 0 d 0\nq2 0 e 2\nq2 0 f 1\nq2 0 g 1\nq2 0 h 0\n"
QUERIES = "q1\tdata engineer\nq2\tpastry chef\n"


def trec_run(**rankings):
    return "".join(
        f"{query} Q0 {doc} {rank} {100 - rank} tag\n"
        for query, docs in rankings.items()
        for rank, doc in enumerate(docs, 1)
    )


RUNS = {
    "broad": trec_run(q1="bcad", q2="fgeh"),  # MAP 1, 1/3 and 1/6 at thresholds 1, 2 and 3.
    "sharp": trec_run(q1="adxb", q2="ehyf"),  # MAP 1/2, 1 and 1/2.
    "poor": trec_run(q1="dxya", q2="hxye"),  # MAP 1/12, 1/4 and 1/8.
}

# By MRR, "new" gains on 10 of the 40 head queries, loses on 7 of the 20 tail queries, and so is ahead overall.
HEAD_AND_TAIL = {
    "bands.qrels": "".join(f"q{n} 0 a 1\nq{n} 0 x 0\n" for n in range(60)),
    "old": trec_run(**{f"q{n}": "xa" if n < 35 else "ax" for n in range(60)}),
    "new": trec_run(**{f"q{n}": "xa" if 10 <= n < 35 or 40 <= n < 47 else "ax" for n in range(60)}),
    "bands.csv": "query_id,query,band,shop,weight\n"
    + "".join(
        f"q{n},words,{'head' if n < 40 else 'tail'},{'a|b' if n in (46, 47) else 'c'},{10 if n < 40 else 1}\n"
        for n in range(60)
    ),
}
