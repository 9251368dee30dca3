"""Every change to tasks and datasets."""

from leaderboard.catalog.services.datasets import (
    add_dataset,
    add_judgments,
    cancel_judgments,
    delete_dataset,
    delete_version,
    edit_dataset,
    retry_judgments,
)
from leaderboard.catalog.services.tasks import CAMPAIGN_SETTINGS, delete_task, place_datasets, save_task

__all__ = [
    "CAMPAIGN_SETTINGS",
    "add_dataset",
    "add_judgments",
    "cancel_judgments",
    "delete_dataset",
    "delete_task",
    "delete_version",
    "edit_dataset",
    "place_datasets",
    "retry_judgments",
    "save_task",
]
