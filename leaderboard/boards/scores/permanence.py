"""The moment and the segments that a permanent link names."""

from collections.abc import Sequence
from datetime import datetime

from django.db.models import Max

from leaderboard.boards.choices import BoardChoices
from leaderboard.boards.scores.scope import Scope
from leaderboard.jobs.models import Status
from leaderboard.runs.models import Scoring
from leaderboard.runs.selectors import sealed_runs, seals_any


def last_change(scopes: Sequence[Scope]) -> datetime:
    """When these boards last changed for their viewer. The clock would do too, but gives another link at each visit."""
    first, datasets = scopes[0], [scope.dataset for scope in scopes]
    scorings = Scoring.objects.filter(
        key__in=[key for scope in scopes for key in scope.judges.values()], status=Status.DONE
    )
    if seals_any(first.viewer, datasets):
        scorings = scorings.exclude(run__in=sealed_runs(first.viewer, datasets))
    moments = [
        *scorings.aggregate(Max("ended_at"), Max("run__past_states__until")).values(),
        *(key.shown_at for scope in scopes for key in scope.judges.values()),
        *(phase.published_at for dataset in datasets for phase in dataset.phases),
    ]
    return max(filter(None, moments))


def segments_version(scopes: Sequence[Scope], choices: BoardChoices) -> int | None:
    """A link that is already permanent keeps its own, and with it any warning."""
    return choices.segments_version or sum(scope.segments_version for scope in scopes) or None


def replaced_segments(scopes: Sequence[Scope], choices: BoardChoices) -> list[str]:
    """A warning if the link was made under another queries file."""
    if choices.segments_version in (None, sum(scope.segments_version for scope in scopes)):
        return []
    return [
        "The queries' further columns have changed since this link was made. Segments and weighted means follow the "
        "new ones, so their numbers may differ from those that the link first showed. Means over all queries are the "
        "same."
    ]
