from typing import Any, Literal

from ninja import Schema
from pydantic import ConfigDict

from leaderboard.accounts.models import Viewer
from leaderboard.catalog import access
from leaderboard.catalog.models import Task
from leaderboard.catalog.selectors import Progress
from metrics.conventions import ANY_GRADE
from metrics.names import DEFAULT_METRICS


class TaskIn(Schema):
    # A setting that is passed over in silence could publish what was meant to be private.
    model_config = ConfigDict(extra="forbid")

    slug: str
    name: str
    description: str = ""
    grade_labels: dict[str, str] = {}
    binary_relevance_threshold: float = ANY_GRADE
    extra_thresholds: list[float] = []
    metrics: list[str] = list(DEFAULT_METRICS)
    preset: str = "default"
    gain: str = ""
    no_positive: str = ""
    duplicates: str = "resolve"
    visibility: str = "public"
    dataset_uploaders: str = "anyone"


class TaskOut(TaskIn):
    model_config = ConfigDict(extra="ignore")


class JobOut(Schema):
    status: Literal["queued", "running", "done", "failed"]
    error: str | None
    notes: list[str]
    place_in_queue: int | None


def job_fields(viewer: Viewer, task: Task, owner_id: int, progress: Progress) -> dict[str, Any]:
    return {
        "status": str(progress.status),
        "place_in_queue": progress.place,
        "error": "\n".join(error.text for error in access.shown_errors(viewer, task, owner_id, progress.errors))
        or None,
        "notes": [note.text for note in access.shown_notes(viewer, task, progress.notes)],
    }


class DatasetOut(JobOut):
    task: str
    slug: str
    name: str


class VersionOut(JobOut):
    version: int
    shown: bool  # Whether the board has switched to it, now or in the past.


class RunOut(JobOut):
    id: int
    task: str
    dataset: str
    system: str
    params: dict[str, Any]
    sha256: str
    scores: dict[str, float]


class BoardRow(Schema):
    rank: int
    system: str
    run: int
    owner: str
    scores: dict[str, float]


class BoardOut(Schema):
    count: int
    rows: list[BoardRow]
    sort: str
    threshold: float
    conventions: str
    version: str | None = None
