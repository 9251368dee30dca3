"""The job that gives a dataset the segments of the queries that an earlier release stored."""

from leaderboard.catalog.locks import lock_dataset
from leaderboard.catalog.models import SegmentsBackfill
from leaderboard.catalog.query_columns import Columns, uploaded_columns
from leaderboard.catalog.rebuilding import archived_columns
from leaderboard.jobs.attempts import Attempt, reset_fields
from leaderboard.jobs.models import Status
from leaderboard.jobs.wake import wake_on_commit


def backfill_segments(job: SegmentsBackfill, attempt: Attempt) -> None:
    dataset, columns, changes = job.dataset, Columns(), {}
    read, uploads = dataset.versions.filter(status=Status.DONE).order_by("version"), dataset.texts.order_by("id")
    versions, texts = list(read.all()), list(uploads.all())
    uploaded = uploaded_columns(texts, versions[-1].encoding) if versions else None
    for version in versions:
        columns = uploaded or (archived_columns(version) if version.query_texts else None) or columns
        if columns.frame is not None and not version.segments_version:
            changes[version.id] = columns.fields(version, attempt.files)
    with attempt.finishing([], lock=lambda: lock_dataset(dataset.id)):
        row = SegmentsBackfill.objects.filter(id=job.id)
        if (list(read.all()), list(uploads.all())) != (versions, texts):
            row.update(**reset_fields())
            attempt.files.discard()
        else:
            for version_id, fields in changes.items():
                dataset.versions.filter(id=version_id).update(**fields)
            dataset.versions.filter(status=Status.RUNNING).update(**reset_fields())  # It found none to inherit.
            row.delete()
        wake_on_commit()
