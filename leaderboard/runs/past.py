"""Keeps what a change to runs overwrites, for permanent links."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any

from django.db.models import Exists, F, OuterRef, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from leaderboard.catalog import keys
from leaderboard.catalog.models import Dataset
from leaderboard.runs.models import PastState, Run


def remember(runs: QuerySet[Run]) -> None:
    """Call this before changing a run's system, pin, baseline mark or archiving, and before lifting its hold."""
    states: Iterable[Any] = runs.values(
        "id",
        "system_id",
        "pinned",
        "archived",
        "baseline",
        system_name=F("system__name"),
        entrant=Coalesce("system__team__name", "system__owner__username"),
        held=Exists(Run.objects.filter(keys.with_current_scoring(held=True), id=OuterRef("id"))),
    )
    now = timezone.now()
    PastState.objects.bulk_create(PastState(run_id=state.pop("id"), until=now, values=state) for state in states)


def states_at(moment: datetime, datasets: Collection[Dataset]) -> dict[int, dict[str, Any]]:
    """By run id, for those that have changed since."""
    later = PastState.objects.filter(run__dataset__in=datasets, until__gt=moment)
    return dict(later.order_by("-until", "-id").values_list("run", "values"))
