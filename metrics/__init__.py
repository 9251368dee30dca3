"""Graded and binary ranking metrics. The names exported here are public, and `rankboard` has them too.

Submodules are internal. They import each other by relative imports, because `metrics` may be a user's own module.
"""

from rankboard._metrics import install_alias

install_alias()  # Before the imports below, or each class would exist twice.

from .convenience import calculate_ranking_metrics, compute_average_precision, compute_map  # noqa: E402
from .evaluation import Evaluation, evaluate  # noqa: E402
from .fusion import fuse  # noqa: E402
from .model.notes import InputError  # noqa: E402
from .model.ranking_dataset import RankingDataset  # noqa: E402

__all__ = [
    "Evaluation",
    "InputError",
    "RankingDataset",
    "calculate_ranking_metrics",
    "compute_average_precision",
    "compute_map",
    "evaluate",
    "fuse",
]
