"""The audit log: who changed what. A task's organisers read its entries, and admins read those of no task."""

from typing import Any

from django.db import models
from django.utils import timezone


class AuditEntry(models.Model):
    """Kept as text, so that it outlives the users and runs that it names."""

    task = models.ForeignKey("catalog.Task", models.CASCADE, null=True, blank=True, related_name="audit_log")
    actor = models.CharField(max_length=150)
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        app_label = "catalog"
        verbose_name_plural = "audit entries"

    def __str__(self) -> str:
        return self.text


def record(actor: object, task: Any, text: str) -> None:
    """Call this in the transaction that makes the change. `task` is None for a change outside any task."""
    AuditEntry.objects.create(task=task, actor=str(actor), text=text)
