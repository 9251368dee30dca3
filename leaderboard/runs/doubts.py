"""Keeps a run that may be the wrong file off the board, until someone says "Use it anyway"."""

import polars as pl

from leaderboard.accounts.access import policy
from leaderboard.catalog.models import Judgments
from leaderboard.catalog.stored import judgment_arrays
from leaderboard.common.messages import StoredNotes
from leaderboard.jobs.models import Status
from leaderboard.runs.models import Run, Scoring
from metrics.engine.run_notes import NEARLY_ALL, lists_the_positives
from metrics.model.levels import MAX_EXACT_LEVELS
from metrics.model.merging import by_id

COPY = "copies_judgments"
DOUBTS = (COPY, "no_judged_documents", "scores_like_grades", "maybe_swapped", "other_dataset")


def doubt_fields(run_id: int, scoring_id: int, notes: StoredNotes) -> dict[str, bool]:
    """Those of a scoring that is being finished. The dataset must be locked.

    Only a run's first scores can hold it back, so that a re-scoring never takes a run off a board. A participant's run
    on hidden judgments is not held back at all: that would tell its team whether it has found a judged document.
    """
    if not any(found["code"] in DOUBTS for found in notes):
        return {"doubtful": False, "held": False}
    earlier = Scoring.objects.filter(run=run_id, status=Status.DONE).exclude(id=scoring_id).order_by("ended_at")
    if (held := earlier.values_list("held", flat=True).last()) is None:
        run = Run.objects.select_related("owner", "dataset__task").get(id=run_id)
        held = policy.read_judgments(run.owner, run.dataset)
    return {"doubtful": True, "held": held}


def copies_any_version(run: Run, results: pl.DataFrame, depth: int) -> bool:
    """Whether a run repeats any version of any judge. `results` are its top `depth`, as (query, doc, score), by id.

    One that is held as a copy stays one when that version has been deleted.
    """
    held = run.scorings.filter(held=True).values_list("notes", flat=True)
    if any(found["code"] == COPY for notes in held for found in notes):
        return True
    versions = run.dataset.all_versions.filter(status=Status.DONE)
    if results["score"].n_unique() > MAX_EXACT_LEVELS + 1:  # Too many for grades.
        versions = versions.filter(sha256=run.sha256)
    listed = results.filter(pl.col("score").fill_null(1) > 0).height
    large_enough = (version for version in versions if version.summary["judgments"] >= NEARLY_ALL * listed)
    return any(_copies(run, results, depth, version) for version in large_enough)


def _copies(run: Run, results: pl.DataFrame, depth: int, version: Judgments) -> bool:
    judged = by_id(judgment_arrays(version)).join(results, "query", "semi")
    positives = judged.filter(pl.col("grade") > 0).group_by("query").head(depth).height
    rows = results.join(judged, ["query", "doc"], "left")
    listed = rows.filter(pl.col("score").fill_null(1) > 0)
    shared = listed.filter(pl.col("grade") > 0, pl.col("score").fill_null(pl.col("grade")) == pl.col("grade")).height
    if lists_the_positives(listed.height, positives, shared):
        return True
    # A short list can be right by chance, so it counts only as the very file, or with each grade as its score.
    if run.sha256 == version.sha256 and not version.summary["graded"]:
        return rows.height == positives == rows["grade"].count()
    return shared == positives > 0 and bool(rows["score"].eq(rows["grade"]).fill_null(False).all())
