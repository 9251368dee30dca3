"""Moves runs to another system, for a new name or a new entrant."""

from collections.abc import Collection

from leaderboard.runs.models import Run, System
from leaderboard.runs.past import remember


def move_runs(run_ids: Collection[int], system: System) -> list[int]:
    """Pins go along, unless that system has its own on the dataset. Return the runs that lost theirs."""
    runs = Run.objects.filter(id__in=run_ids).exclude(system=system)
    remember(runs)
    taken = system.runs.filter(pinned=True).values("dataset")
    unpinned = list(runs.filter(pinned=True, dataset__in=taken).values_list("id", flat=True))
    runs.filter(id__in=unpinned).update(pinned=False)
    runs.update(system=system)
    return unpinned
