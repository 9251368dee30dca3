"""The measures, in a file for each family, and the parser of their names."""

# Importing a family registers its measures. Forms and docs list them in this order.
from . import graded, rank_based, top_k, unjudged, whole_run, with_subtopics  # noqa: F401
from .registry import MEASURES, Cutoff, Kind, Measure

__all__ = ["MEASURES", "Cutoff", "Kind", "Measure"]
