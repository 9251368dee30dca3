"""Rankboard's public names: the library that scores runs, and the client that talks to a site.

Each name is imported on first use, so the client does not load NumPy and the library does not load httpx.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Client",
    "Comparison",
    "Evaluation",
    "Evaluator",
    "InputError",
    "InputWarning",
    "RankboardError",
    "RankingDataset",
    "Run",
    "calculate_ranking_metrics",
    "compare",
    "compute_average_precision",
    "compute_map",
    "evaluate",
    "fuse",
]

if TYPE_CHECKING:
    from leaderboard.client import Client, RankboardError, Run
    from metrics.comparison import Comparison, compare
    from metrics.convenience import calculate_ranking_metrics, compute_average_precision, compute_map
    from metrics.evaluation import Evaluation, Evaluator, evaluate
    from metrics.fusion import fuse
    from metrics.model.notes import InputError, InputWarning
    from metrics.model.ranking_dataset import RankingDataset
else:
    _MODULE_OF = {
        "Client": "leaderboard.client",
        "Comparison": "rankboard._metrics.comparison",
        "Evaluation": "rankboard._metrics.evaluation",
        "Evaluator": "rankboard._metrics.evaluation",
        "InputError": "rankboard._metrics.model.notes",
        "InputWarning": "rankboard._metrics.model.notes",
        "RankboardError": "leaderboard.client",
        "RankingDataset": "rankboard._metrics.model.ranking_dataset",
        "Run": "leaderboard.client",
        "calculate_ranking_metrics": "rankboard._metrics.convenience",
        "compare": "rankboard._metrics.comparison",
        "compute_average_precision": "rankboard._metrics.convenience",
        "compute_map": "rankboard._metrics.convenience",
        "evaluate": "rankboard._metrics.evaluation",
        "fuse": "rankboard._metrics.fusion",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(_MODULE_OF[name]), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
