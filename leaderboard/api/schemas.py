import json
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Literal

from django.core.exceptions import ValidationError
from ninja import Schema
from pydantic import ConfigDict, Field

from leaderboard.api.common import FormError, Paged
from leaderboard.catalog.fields import ColumnsField
from leaderboard.catalog.selectors import Progress
from leaderboard.jobs.messages import Worded
from metrics.measures.names import DEFAULT_METRICS
from metrics.model.conventions import ANY_GRADE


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
    hidden_judgments: bool = False
    invitation_only: bool = False
    rules_page: str = ""


class TaskOut(TaskIn):
    model_config = ConfigDict(extra="ignore")


class TaskChange(Schema):
    model_config = ConfigDict(extra="forbid")

    name: str | None = None
    description: str | None = None
    grade_labels: dict[str, str] | None = None
    binary_relevance_threshold: float | None = None
    extra_thresholds: list[float] | None = None
    metrics: list[str] | None = None
    preset: str | None = None
    gain: str | None = None
    no_positive: str | None = None
    duplicates: str | None = None
    visibility: str | None = None
    dataset_uploaders: str | None = None
    organisers: list[str] | None = None
    participants: list[str] | None = None
    viewers: list[str] | None = None
    hidden_judgments: bool | None = None
    invitation_only: bool | None = None
    rules_page: str | None = None


class Member(Schema):
    name: str
    role: str


class RunChange(Schema):
    model_config = ConfigDict(extra="forbid")

    system: str | None = None
    params: dict[str, Any] | None = None
    tags: list[str] | None = None
    description: str | None = None
    commit: str | None = None
    dirty: bool | None = None
    links: list[str] | None = None
    author: str | None = None
    ran_at: str | None = None


class UploadPlan(RunChange):
    dataset: str | None = Field(
        None, pattern="^[A-Za-z0-9_-]+$", description="Left out for an archive with a file for each dataset."
    )
    count: int = Field(1, ge=1, le=100_000, description="How many runs, or archives.")
    archives: dict[str, list[str]] = Field({}, description="Each archive's name and the paths in it.")


class CheckOut(Schema):
    notes: list[str]


class RunsAction(Schema):
    action: Literal["pin", "unpin", "mark_baseline", "unmark_baseline", "archive", "restore"]
    runs: list[Annotated[int, Field(ge=1, lt=2**63)]] = Field(max_length=10_000)


class Retry(Schema):
    columns: dict[str, str] | None = None

    def chosen(self, kind: str) -> dict[str, str] | None:
        try:
            return None if self.columns is None else ColumnsField(kind).clean(json.dumps(self.columns))
        except ValidationError as error:
            raise FormError(f"columns: {' '.join(error.messages)}") from None


class JobOut(Schema):
    status: Literal["queued", "running", "done", "failed"]
    error: str | None
    notes: list[str]
    warnings: list[str] = Field(description="Those of the notes that call for a check.")
    place_in_queue: int | None


def job_fields(progress: Progress, errors: Sequence[Worded], notes: Sequence[Worded]) -> dict[str, Any]:
    return {
        "status": str(progress.status),
        "place_in_queue": progress.place,
        "error": "\n".join(error.text for error in errors) or None,
        "notes": [note.text for note in notes],
        "warnings": [note.text for note in notes if note.warning],
    }


class DatasetOut(JobOut):
    task: str
    slug: str
    name: str
    description: str
    queries: int | None
    judgments: int | None


class VersionOut(JobOut):
    comment: str
    version: int
    shown: bool  # Whether the board has switched to it, now or in the past.


class RunOut(JobOut):
    id: int
    task: str
    dataset: str
    system: str
    params: dict[str, Any]
    tags: list[str]
    description: str
    commit: str
    dirty: bool
    links: list[str]
    author: str
    owner: str
    ran_at: datetime | None
    created_at: datetime
    pinned: bool
    baseline: bool
    archived: bool
    sha256: str
    same_file_as: list[int]
    unpacked_runs: list[int] = Field(description="Of an uploaded archive: the runs that its other files became.")
    team: str | None
    phase: int | None
    official: bool
    disqualified: bool
    sealed: bool = Field(description="Whether a blind phase keeps its scores back. `done` then says that it is valid.")
    scores: dict[str, float]


class BoardRow(Schema):
    rank: int
    system: str
    system_id: int
    run: int
    owner: str
    time: datetime
    params: dict[str, Any]
    tags: list[str]
    scores: dict[str, float]


class BoardOut(Schema):
    count: int
    rows: list[BoardRow]
    sort: str
    threshold: float
    conventions: str
    version: str | None = None


class QueryRow(Schema):
    query: str
    scores: dict[str, float | None]


class TableOut(Paged[dict[str, Any]]):
    notes: list[str]


class TablesOut(Schema):
    findings: list[str]
    tables: dict[str, TableOut]
    conventions: str
