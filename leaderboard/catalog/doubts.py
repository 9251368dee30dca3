"""Stops judgments that may be the wrong file, until someone says "Use it anyway"."""

import numpy as np

from leaderboard.catalog.models import Judgments
from leaderboard.catalog.stored import judgment_arrays
from leaderboard.jobs.models import Status
from metrics.model.judgments import Judgments as JudgmentArrays
from metrics.model.notes import refusal

DOUBTS = ("foreign_judgments", "doubtful_judgments")


def refuse_if_doubtful(job: Judgments, judgments: JudgmentArrays) -> None:
    """A program's first version is never stopped: it changes no board, and its note has the warning."""
    holders = dict.fromkeys([job.holder, job.dataset])
    earlier = [row for holder in holders for row in holder.versions.filter(status=Status.DONE).order_by("-version")]
    if job.use_anyway or job.is_generated or not (earlier or job.from_page):
        return
    if evidence := _why_a_run(job, judgments, judgment_arrays(earlier[0]) if earlier else None):
        raise refusal("doubtful_judgments", file=job.file_name, evidence=evidence)
    if earlier and (job.from_page or job.judge_id) and (evidence := _why_foreign(job, judgments, earlier)):
        raise refusal("foreign_judgments", file=job.file_name, evidence=evidence)


def _why_a_run(job: Judgments, new: JudgmentArrays, old: JudgmentArrays | None) -> str:
    if run := job.dataset.runs.filter(
        sha256=job.sha256, scorings__doubtful=False, scorings__status=Status.DONE
    ).first():
        return f"it is the very file of run {run.id}"
    if new.has_grades_like_scores and not (old and old.has_grades_like_scores):
        return f"it has {len(np.unique(new.grade)):,} different grades, as a run has scores"
    if old and _leaves_the_scale(new, old):
        return "its grades are off the scale of the last version, and differ within each query as a run's scores do"
    if _has_even_lists(new) and not (old and _has_even_lists(old)):
        return f"it lists exactly {len(new.grade) // new.query_count:,} documents for every query, and no grades"
    return ""


def _leaves_the_scale(new: JudgmentArrays, old: JudgmentArrays) -> bool:
    def is_scale(grades: np.ndarray) -> bool:
        return bool((grades * 2 % 1 == 0).all()) and len(np.unique(grades)) <= 5

    is_ranking = len(new.grade) >= 2 * new.query_count and new.distinct_share >= 0.9
    return is_ranking and is_scale(old.grade) and not is_scale(new.grade) and np.isin(new.grade, old.grade).mean() < 0.5


def _has_even_lists(judgments: JudgmentArrays) -> bool:
    counts = np.bincount(judgments.query, minlength=judgments.query_count)
    return not judgments.graded and len(counts) >= 3 and counts.min() == counts.max() >= 10


def _why_foreign(job: Judgments, judgments: JudgmentArrays, earlier: list[Judgments]) -> str:
    """Another dataset's file would unrank every run, and might leak."""
    same_file = Judgments.objects.filter(sha256=job.sha256, columns=job.columns, status=Status.DONE)
    first_use = same_file.filter(dataset__task=job.dataset.task_id).order_by("id").first()
    if first_use and first_use.dataset_id != job.dataset_id and job.from_page:
        return f"it is the very file that {first_use.dataset.name} has"
    known = (judgment_arrays(row).query_ids for row in earlier)
    if not job.merges and not any(judgments.query_ids.is_in(ids.implode()).any() for ids in known):
        return "it has no query in common with any earlier version"
    return ""
