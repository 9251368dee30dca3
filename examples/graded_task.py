"""A graded task, scored with graded and binary metrics in one call, at two thresholds.

Run it with: python examples/graded_task.py
"""

import rankboard

# 3 is an essential skill, 2 a secondary one and 1 nice to have. Skills that are not listed have grade 0.
task = rankboard.RankingDataset(
    query_texts=["data engineer"],
    target_space=["SQL", "Python", "Airflow", "Excel", "Sales", "Welding", "Nursing", "Law"],
    target_indices=[[0, 1, 2, 3]],
    target_relevance=[[3, 3, 2, 1]],
)

# A score for each skill. This system puts Excel first, which is only nice to have.
predictions = [[7, 4, 2, 8, 1, 6, 5, 3]]

for threshold in (1e-9, 2.0):
    scores = rankboard.calculate_ranking_metrics(
        predictions,
        task.target_indices,
        ["ndcg@5", "map", "mrr", "recall@5"],
        pos_label_relevance=task.target_relevance,
        binary_relevance_threshold=threshold,
    )
    print(f"threshold {threshold:<6}", "  ".join(f"{name} {value:.4f}" for name, value in scores.items()))

print("nDCG uses the grades, so it stays. At 2.0 Excel is no longer relevant, so every binary metric moves.")
