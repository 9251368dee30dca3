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
