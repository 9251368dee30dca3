from leaderboard.catalog.models.campaigns import Acceptance, Extension, Invitation, Phase, RulesText
from leaderboard.catalog.models.datasets import (
    Dataset,
    Exclusions,
    Judgments,
    NewTexts,
    ScoreKey,
    SegmentsBackfill,
    Texts,
)
from leaderboard.catalog.models.tasks import Benchmark, Membership, Task, default_metrics
from leaderboard.common.audit import AuditEntry
from leaderboard.common.idempotency import Receipt

__all__ = [
    "Acceptance",
    "AuditEntry",
    "Benchmark",
    "Dataset",
    "Exclusions",
    "Extension",
    "Invitation",
    "Judgments",
    "Membership",
    "NewTexts",
    "Phase",
    "Receipt",
    "RulesText",
    "ScoreKey",
    "SegmentsBackfill",
    "Task",
    "Texts",
    "default_metrics",
]
