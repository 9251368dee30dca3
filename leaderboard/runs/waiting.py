"""Whether a task has work in the queue."""

from leaderboard.catalog.models import Judgments, ScoreKey, Task
from leaderboard.jobs.models import PENDING
from leaderboard.runs.models import Scoring


def is_settled(task: Task) -> bool:
    jobs = (
        Judgments.objects.filter(dataset__task=task),
        ScoreKey.objects.filter(judgments__dataset__task=task),
        Scoring.objects.filter(run__dataset__task=task),
    )
    return not any(rows.filter(status__in=PENDING).exists() for rows in jobs)
