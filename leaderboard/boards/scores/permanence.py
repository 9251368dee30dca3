"""The moment that a permanent link names."""

from collections.abc import Sequence
from datetime import datetime

from django.db.models import Max

from leaderboard.boards.scores.scope import Scope
from leaderboard.jobs.models import Status
from leaderboard.runs.models import Scoring
from leaderboard.runs.selectors import sealed_runs, seals_any


def last_change(scopes: Sequence[Scope]) -> datetime:
    """When these boards last changed for their viewer. The clock would do too, but gives another link at each visit."""
    first, datasets = scopes[0], [scope.dataset for scope in scopes]
    scorings = Scoring.objects.filter(key__in=[scope.key for scope in scopes], status=Status.DONE)
    if seals_any(first.viewer, datasets):
        scorings = scorings.exclude(run__in=sealed_runs(first.viewer, datasets))
    moments = [
        *scorings.aggregate(Max("ended_at"), Max("run__past_states__until")).values(),
        *(scope.key.shown_at for scope in scopes),
        *(phase.published_at for dataset in datasets for phase in dataset.phases),
    ]
    return max(filter(None, moments))
