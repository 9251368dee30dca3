"""Graded and binary ranking metrics. The names exported here are the public library; submodules are internal."""

from metrics.convenience import calculate_ranking_metrics, compute_average_precision, compute_map
from metrics.evaluation import Evaluation, evaluate
from metrics.model.notes import InputError
from metrics.model.ranking_dataset import RankingDataset

__all__ = [
    "Evaluation",
    "InputError",
    "RankingDataset",
    "calculate_ranking_metrics",
    "compute_average_precision",
    "compute_map",
    "evaluate",
]
