from typing import Any, Literal

from ninja import Schema
from pydantic import ConfigDict

from leaderboard.catalog.selectors import Progress
from leaderboard.jobs.messages import worded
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


def job_fields(progress: Progress, *, may_read_judgments: bool) -> dict[str, Any]:
    errors, notes = (
        [found.text for found in worded(stored, may_read_judgments=may_read_judgments)]
        for stored in (progress.errors, progress.notes)
    )
    return {"status": str(progress.status), "error": "\n".join(errors) or None, "notes": notes}


class DatasetOut(JobOut):
    task: str
    slug: str
    name: str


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
