"""The record of what was done in a task that could change who wins."""

from datetime import UTC, datetime

from leaderboard.accounts.models import Viewer
from leaderboard.catalog.models import AuditEntry, Task


def record(actor: Viewer | None, task: Task, text: str) -> None:
    """To be called in the transaction that makes the change."""
    AuditEntry.objects.create(task=task, actor=actor.get_username() if actor else "the site", text=text)


def in_utc(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
