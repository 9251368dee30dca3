"""The settings that suit a task's first judgments."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from leaderboard.catalog.models import Task
from metrics.engine.scoring import LARGE_GRADE
from metrics.model.conventions import ANY_GRADE, show_grade
from metrics.model.judgments import Judgments
from metrics.model.levels import MAX_EXACT_LEVELS
from metrics.model.notes import Note

_FEW_RELEVANT = 2  # For the median query.


def apply_proposal(task: Task, judgments: Judgments, notes: Iterable[Note]) -> None:
    """The task must be locked. Its proposal names the settings that were left open, and then holds the reasons."""
    if not (left_open := task.proposal.get("open")):
        return
    found = {name: pair for name, pair in _proposed(judgments, notes).items() if name in left_open}
    values = {name: value for name, (value, _) in found.items()}
    Task.objects.filter(id=task.id).update(**values, proposal={"reasons": [reason for _, reason in found.values()]})


def _proposed(judgments: Judgments, notes: Iterable[Note]) -> dict[str, tuple[Any, str]]:
    """Each setting's value, with the reason for it."""
    grades, found = np.unique(judgments.grade[judgments.grade > 0]).tolist(), dict[str, tuple[Any, str]]()
    if len(grades) > 1:
        metrics, reason = (
            ["ndcg@10", "map", "mrr", "recall@100"],
            "The judgments have grades, so nDCG@10 ranks the board.",
        )
    elif np.median(judgments.positives(ANY_GRADE)) <= _FEW_RELEVANT:
        metrics = ["mrr@10", "hit@1", "recall@5", "recall@10", "ndcg@10"]
        reason = "Most queries have one or two relevant documents, so MRR@10 ranks the board."
    else:
        metrics = ["ndcg@10", "map", "mrr", "p@10", "recall@100"]
        reason = "The judgments are binary, with several relevant documents for a query, so nDCG@10 ranks the board."
    if (judgments.grade <= 0).any():
        metrics.append("judged@10")
    found["metrics"] = metrics, reason
    if 3 <= len(grades) <= MAX_EXACT_LEVELS:
        reason = (
            f"MAP, MRR and recall count a document from grade {show_grade(grades[1])}, which leaves out the weakest."
        )
        found["binary_relevance_threshold"] = grades[1], reason
    if grades and grades[-1] > LARGE_GRADE:
        found["gain"] = "linear", f"The grades go up to {show_grade(grades[-1])}, so nDCG's gain is the grade itself."
    words = [text.rpartition(" = ") for one in notes if one.code == "grade_words" for text in one.data["mapping"]]
    if labels := {grade: word[:60] for word, _, grade in words}:
        found["grade_labels"] = labels, "The grades are named after the words in the file."
    return found
