"""Graded and binary ranking metrics. The names exported here are public, and `rankboard` has them too.

Submodules are internal. They import each other by relative imports, because `metrics` may be a user's own module.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from rankboard._metrics import install_alias

install_alias()  # Before the imports below, or each class would exist twice.

__all__ = [
    "Comparison",
    "Evaluation",
    "Evaluator",
    "InputError",
    "InputWarning",
    "RankingDataset",
    "calculate_ranking_metrics",
    "compare",
    "compute_average_precision",
    "compute_map",
    "evaluate",
    "fuse",
]

if TYPE_CHECKING:
    from .comparison import Comparison, compare
    from .convenience import calculate_ranking_metrics, compute_average_precision, compute_map
    from .evaluation import Evaluation, Evaluator, evaluate
    from .fusion import fuse
    from .model.notes import InputError, InputWarning
    from .model.ranking_dataset import RankingDataset
else:  # On first use, so that importing one submodule does not load them all.

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("rankboard"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
