"""Keeps a run that may be the wrong file off the board, until someone says "Use it anyway"."""

from leaderboard.catalog.models import Dataset
from leaderboard.common.messages import StoredNotes
from leaderboard.jobs.models import Status
from leaderboard.runs.models import Scoring

DOUBTS = ("copies_judgments", "no_judged_documents", "scores_like_grades", "maybe_swapped")


def doubt_fields(run_id: int, scoring_id: int, notes: StoredNotes) -> dict[str, bool]:
    """Those of a scoring that is being finished. The dataset must be locked.

    Only a run's first scores can hold it back, so that a re-scoring never takes a run off a board. With hidden
    judgments it is not held back at all: that would tell its team whether it has found a judged document.
    """
    if not any(found["code"] in DOUBTS for found in notes):
        return {"doubtful": False, "held": False}
    earlier = Scoring.objects.filter(run=run_id, status=Status.DONE).exclude(id=scoring_id).order_by("ended_at")
    held = earlier.values_list("held", flat=True).last()
    return {"doubtful": True, "held": not Dataset.objects.get(runs=run_id).is_hidden if held is None else held}
