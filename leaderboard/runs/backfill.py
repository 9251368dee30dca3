"""The job that gives an earlier release's scorings their judged-only scores, under the keys that they have."""

from leaderboard.catalog.locks import lock_dataset
from leaderboard.catalog.stored import judgment_arrays
from leaderboard.jobs.attempts import Attempt, reset_fields
from leaderboard.jobs.models import Status
from leaderboard.jobs.wake import wake_on_commit
from leaderboard.runs.measuring import Measured, measure
from leaderboard.runs.models import Backfill, QueryScores, Scoring, StoredRanks
from leaderboard.runs.reducing import ranks_on_demand
from leaderboard.runs.scoring import MOST_AT_ONCE, QUERIES_AT_ONCE


def backfill(job: Backfill, attempt: Attempt) -> None:
    """Takes a few runs at a time, and queues itself again."""
    key, measured = job.key, dict[Scoring, Measured]()
    judgments, lacking = judgment_arrays(key.judgments), key.scorings.filter(status=Status.DONE, judged_means={})
    for scoring in lacking[: max(min(MOST_AT_ONCE, QUERIES_AT_ONCE // judgments.query_count), 1)]:
        stored = StoredRanks.objects.get(run=scoring.run_id, judgments=key.judgments_id)
        measured[scoring] = measure(key, judgments, ranks_on_demand(stored), scoring)
    with attempt.finishing([], lock=lambda: lock_dataset(key.judgments.dataset_id)):
        for scoring, found in measured.items():
            if lacking.filter(id=scoring.id).update(judged_means=found.fields["judged_means"]):
                QueryScores.objects.bulk_create(found.rows(scoring.id), ignore_conflicts=True)
        row = Backfill.objects.filter(id=job.id)
        row.update(**reset_fields()) if lacking.exists() else row.delete()
        wake_on_commit()
