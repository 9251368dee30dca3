from leaderboard.catalog.models.campaigns import AuditEntry, Extension, Invitation, Phase
from leaderboard.catalog.models.datasets import Dataset, Judgments, NewTexts, Receipt, ScoreKey, Texts
from leaderboard.catalog.models.tasks import (
    SLUG_LENGTH,
    Benchmark,
    Membership,
    Role,
    Task,
    Uploaders,
    Visibility,
    default_metrics,
    validate_slug,
)

__all__ = [
    "SLUG_LENGTH",
    "AuditEntry",
    "Benchmark",
    "Dataset",
    "Extension",
    "Invitation",
    "Judgments",
    "Membership",
    "NewTexts",
    "Phase",
    "Receipt",
    "Role",
    "ScoreKey",
    "Task",
    "Texts",
    "Uploaders",
    "Visibility",
    "default_metrics",
    "validate_slug",
]
