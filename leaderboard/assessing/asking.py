"""The job that asks a model for grades. Each is saved as it comes, so a later attempt asks only for the rest."""

from collections.abc import Iterator
from contextlib import closing

from django.conf import settings
from django.db import transaction

from leaderboard.assessing.models import Item, ModelJudging, pair_digest
from leaderboard.assessing.selectors import model_server, to_ask
from leaderboard.jobs.attempts import Attempt, SupersededError
from leaderboard.model_judge.grading import grade_pairs
from leaderboard.model_judge.prompt import Pair
from leaderboard.model_judge.server import ServerError
from metrics.model.notes import refusal


def ask_model(job: ModelJudging, attempt: Attempt) -> None:
    if not (server := model_server()) or server.model != job.model:
        raise refusal("failure", reason=f"the worker's settings do not name a server for {job.model}.")
    items = to_ask(job.dataset_id, job, is_sample=job.is_sample).exclude(digest__in=job.grades.values("digest"))
    known = dict(items.values_list("digest", "known_grade"))

    def pairs() -> Iterator[Pair]:
        for digest in known:
            if item := Item.objects.filter(pool__dataset=job.dataset_id, digest=digest).first():
                yield Pair(item.query, item.doc, item.query_text or item.query, item.text)

    scale = dict.fromkeys(job.scale, "")
    answers = grade_pairs(server, job.prompt, scale, pairs(), settings.JUDGE_CONCURRENCY, attempt.is_ours)
    try:
        with closing(answers):
            for pair, grade, why_not in answers:
                digest = pair_digest(pair.query, pair.doc)
                fields = {"query": pair.query, "doc": pair.doc, "grade": grade, "why_not": why_not}
                with transaction.atomic():
                    if not attempt.note_progress():
                        raise SupersededError
                    job.grades.get_or_create(digest=digest, defaults=fields | {"known_grade": known[digest]})
    except ServerError as error:
        raise refusal("failure", reason=str(error)) from None
    with attempt.finishing([], lock=lambda: None):
        pass
