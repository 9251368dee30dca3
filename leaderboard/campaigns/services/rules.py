"""Accepting a task's rules."""

from django.db import transaction

from leaderboard.accounts.access import policy
from leaderboard.accounts.access.permission import signed_in
from leaderboard.accounts.models import Actor
from leaderboard.catalog.editable.tasks import rules_snapshot
from leaderboard.catalog.locks import locked_task
from leaderboard.catalog.models import Task
from leaderboard.common import audit
from leaderboard.common.errors import ConflictError


@transaction.atomic
def accept_rules(actor: Actor, task: Task, revision: str = "") -> None:
    """Record that the actor accepts the rules as they stand. `revision` is that of the text that they read."""
    current = locked_task(task)
    policy.take_part.require(actor, current)
    if not current.rules_page:
        raise ConflictError("This task has no rules to accept.")
    rules_snapshot(current).require_unchanged(revision, {})
    rules = current.rules_texts.order_by("number").last()
    if not rules or rules.text != current.rules_page:
        rules = current.rules_texts.create(number=rules.number + 1 if rules else 1, text=current.rules_page)
    if rules.acceptances.get_or_create(user=signed_in(actor))[1]:
        audit.record(actor, current, f"Accepted text {rules.number} of the rules.")
