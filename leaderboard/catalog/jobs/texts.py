"""The job that stores query and document texts. It first checks that the file is not the judgments or a run."""

import re
import tempfile
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import polars as pl
from django.core.files import File
from django.core.files.base import ContentFile
from django.db.models import QuerySet

from leaderboard.catalog.jobs.query_columns import Columns
from leaderboard.catalog.models import Dataset, Judgments, NewTexts, Texts, dataset_changed
from leaderboard.catalog.models.datasets import QUERIES
from leaderboard.catalog.reads.find import current_judgments
from leaderboard.catalog.reads.handouts import is_plain, listed_queries, store_handout
from leaderboard.catalog.reads.stored import judgment_arrays, scan
from leaderboard.catalog.shared.locks import lock_dataset
from leaderboard.catalog.shared.versions import add_version
from leaderboard.common.errors import ConflictError
from leaderboard.jobs.attempts import Attempt, reset_fields
from leaderboard.jobs.models import Status
from leaderboard.jobs.new_files import NewFiles, file_fields, release
from leaderboard.jobs.wake import wake_on_commit
from rankboard.metrics.model.judgments import JudgmentArrays
from rankboard.metrics.model.merging import by_id
from rankboard.metrics.model.notes import SAMPLE_SIZE, Note, note, refusal
from rankboard.metrics.model.piles import write_parquet
from rankboard.metrics.model.stored import dump_frame, frame_metadata
from rankboard.metrics.readers import Source
from rankboard.metrics.readers.columns import aliases
from rankboard.metrics.readers.columns.cells import clean_ids
from rankboard.metrics.readers.columns.headers import names_only_columns
from rankboard.metrics.readers.queries import read_queries
from rankboard.metrics.readers.texts import TEXT_SCHEMA, read_texts

_SAMPLE_ROWS, _LENGTH = 2000, 10_000


def refuse_judgments(texts: Source, judgments: JudgmentArrays) -> None:
    """Where no column is named for texts, a line of judgments reads as an id and a text."""
    sample = next(read_texts(texts, _LENGTH, whole_lines=True), TEXT_SCHEMA.to_frame()).head(_SAMPLE_ROWS)
    sample = sample.filter(~pl.col("id").str.starts_with("#"))
    pairs = sample.join(by_id(judgments), left_on=["id", "text"], right_on=["query", "doc"], how="semi")
    rows = [[key, *re.split(r"[\s,;|]+", text)] for key, text in sample.iter_rows()]
    if rows and (pairs.height >= 0.9 * len(rows) or _names_columns(rows[0]) or _hold_grades(rows)):
        raise refusal("judgments_as_texts", file=texts.name)


def _names_columns(row: list[str]) -> bool:
    roles = (aliases.QUERY_ID + aliases.QUERY_TEXT, aliases.JUDGED_DOC)
    return names_only_columns(row[:1]) and all(aliases.matching(row, tiers) for tiers in roles)


def _hold_grades(rows: list[list[str]]) -> bool:
    """Whether they are a query, an iteration if any, a document and a grade. A TREC run counts too."""
    if all(row[1] == "Q0" for row in rows):
        return True
    graded = [row for row in rows if 3 <= len(row) <= 4 and aliases.is_value(row[-1])]
    if len(graded) < 0.9 * len(rows):
        return False
    if all(len(row) == 4 and aliases.is_iteration(row[1]) for row in graded):
        return True
    docs, grades = {row[-2] for row in graded}, {row[-1] for row in graded}
    return len(grades) < len(docs)  # Not so for "query 1", "query 2".


def require_judged_query(queries: Source, judgments: JudgmentArrays) -> None:
    """Judgments may name a query by its text."""
    ids = judgments.query_ids
    for batch in read_texts(queries, _LENGTH):
        if pl.concat([batch["id"], clean_ids(batch["text"])]).is_in(ids.implode()).any():
            return
    raise refusal("texts_of_others", file=queries.name, what="queries", judged_ids=ids[:SAMPLE_SIZE].to_list())


def require_segments(source: Source, columns: Columns, judgments: JudgmentArrays) -> None:
    """Refuses a file that has neither texts nor segments, and so is of no use."""
    frame, ids = pl.DataFrame(columns.frame), judgments.query_ids
    if _names_columns(["query_id", *frame.columns[1:]]):
        raise refusal("judgments_as_texts", file=source.name)
    if columns.are_used(judgments):
        return
    if not frame["id"].is_in(ids.implode()).any():
        raise refusal("texts_of_others", file=source.name, what="queries", judged_ids=ids[:SAMPLE_SIZE].to_list())
    raise refusal("no_texts_or_segments", file=source.name, columns=frame.columns[1 : SAMPLE_SIZE + 1])


def require_judged_document(name: str, excerpts: pl.LazyFrame, judgments: JudgmentArrays) -> None:
    if len(judgments.doc) and excerpts.filter(pl.col("id").is_in(judgments.doc.implode())).head(1).collect().is_empty():
        raise refusal("texts_of_others", file=name, what="documents", judged_ids=judgments.doc[:SAMPLE_SIZE].to_list())


QUERY_LENGTH = 1000
DOCUMENT_LENGTH = 500


def store_queries(queries: Source, judgments: JudgmentArrays, files: NewFiles) -> tuple[str, list[Note]]:
    """Store the texts of the judged queries, with a note if some have none."""
    judged, total = judgments.query_ids.to_frame(), judgments.query_count
    batches = [batch.join(judged, on="id", how="semi") for batch in read_texts(queries, QUERY_LENGTH)]
    table = pl.concat([TEXT_SCHEMA.to_frame(), *batches]).unique("id", keep="first")
    missing = note("texts_missing", file=queries.name, count=total - table.height, total=total)
    return files.save("texts", dump_frame(table)), [missing] if table.height < total else []


def store_excerpts(documents: Source, files: NewFiles) -> str:
    """Store the start of each document."""
    return store_batches(read_texts(documents, DOCUMENT_LENGTH, documents=True), files)


def store_batches(batches: Iterable[pl.DataFrame], files: NewFiles) -> str:
    """Store (id, text) rows. They go through temporary files, since a corpus may not fit in memory."""
    with tempfile.TemporaryFile() as stream:
        write_parquet(batches, stream, row_group_size=20_000, metadata=frame_metadata())
        stream.flush()
        return files.save("texts", File(stream))


def read_new_texts(job: NewTexts, attempt: Attempt) -> None:
    """The job that reads later texts. They apply to the version on the board and any after it."""
    files = attempt.files
    upload = {name: getattr(job, name) for name in ("dataset", "kind", "file", "file_name", "size", "sha256")}
    texts, versions = Texts(**upload), list(_current_versions(job.dataset_id))
    source, judgments = job.source().in_code_page(versions[-1].encoding), judgment_arrays(versions[-1])
    columns = Columns.read(source, job.sha256) if job.kind == Texts.Kind.QUERIES else Columns()
    texts.kind = Texts.Kind.SEGMENTS if columns.lack_texts(source) else job.kind
    if texts.kind == Texts.Kind.QUERIES and judgments.from_queries:
        _add_queries(job, source, columns, versions[-1], attempt)
        return
    changes: dict[Judgments, dict[str, Any]] = {version: {} for version in versions}
    replaced_kinds = {texts.kind}
    if texts.kind == Texts.Kind.SEGMENTS:
        require_segments(source, columns, judgments)
    else:
        refuse_judgments(source, judgments)
        texts.is_plain = is_plain(texts, source)
    if texts.kind == Texts.Kind.DOCUMENTS:
        texts.excerpts = store_excerpts(source, files)
        require_judged_document(source.name, scan(texts.excerpts), judgments)
    elif texts.kind == Texts.Kind.QUERIES:
        require_judged_query(source, judgments)
        changes = {version: _with_queries(version, source, files) for version in versions}
    earlier = Columns.stored(versions[-1]) if job.kind == Texts.Kind.QUERIES else Columns()
    keeps_segments = columns.yield_to(earlier, judgments)
    if job.kind == Texts.Kind.QUERIES and not keeps_segments:
        replaced_kinds.add(Texts.Kind.SEGMENTS)
        for version in versions:
            changes[version] |= columns.fields(version, files)
    about_segments = columns.changes_from(earlier, judgments, source.name)
    read_as = [found.to_json() for found in (*source.code_page.notes, *columns.notes, *about_segments)]

    with attempt.finishing([], lock=lambda: lock_dataset(job.dataset_id)):
        row = NewTexts.objects.filter(id=job.id)
        if _state(_current_versions(job.dataset_id)) != _state(versions):
            row.update(**reset_fields())
            files.discard()
        else:
            row.update(file="")  # It stays, as the file of the texts.
            row.delete()
            if keeps_segments and not job.dataset.texts.filter(kind=Texts.Kind.SEGMENTS).exists():
                # Their file stays, since stored columns that are lost are read from it again.
                job.dataset.texts.filter(kind=job.kind, sha256=earlier.sha256).update(kind=Texts.Kind.SEGMENTS)
            replaced = set(job.dataset.texts.filter(kind__in=replaced_kinds).values_list("file_name", flat=True))
            job.dataset.texts.filter(kind__in=replaced_kinds).delete()
            texts.save()
            for version in versions:
                fields = changes[version]
                release(str(getattr(version, name)) for name in file_fields(Judgments) if name in fields)
                notes = [found for found in fields.pop("notes", version.notes) if not _says_unused(found, job.kind)]
                notes = [found for found in notes if not _says_code_page(found, replaced)] + read_as
                job.dataset.versions.filter(id=version.id).update(**fields, notes=notes)
            job.dataset.versions.filter(status=Status.RUNNING).update(**reset_fields())  # It read the old texts.
            dataset_changed.send(Dataset, dataset_id=job.dataset_id)
        wake_on_commit()


def _add_queries(job: NewTexts, source: Source, columns: Columns, latest: Judgments, attempt: Attempt) -> None:
    """Where a dataset began with queries, a new file of them is a new version, which can add some."""
    ids, rows = judgment_arrays(latest).query_ids, read_queries(source).rows
    if not rows["id"].is_in(ids.implode()).any():
        raise refusal("texts_of_others", file=source.name, what="queries", judged_ids=ids[:SAMPLE_SIZE].to_list())
    if has_all := ids.is_in(rows["id"].implode()).all():
        upload = {name: getattr(job, name) for name in ("file", "file_name", "size", "sha256")}
    else:
        name = f"{Path(job.file_name).stem[:200]}-and-earlier.jsonl"
        upload = attempt.files.save_upload("uploads", ContentFile(_with_earlier_queries(rows, columns, latest), name))
    with attempt.finishing([], lock=lambda: lock_dataset(job.dataset_id)):
        dataset, row = Dataset.objects.get(id=job.dataset_id), NewTexts.objects.filter(id=job.id)
        try:
            add_version(dataset, None, **upload, merges=True, fills=True, recipe={"method": QUERIES})
        except ConflictError as error:
            raise refusal("failure", reason=str(error)) from None
        if has_all:
            row.update(file="")  # It stays, as the version's file.
        row.delete()


def _with_earlier_queries(rows: pl.DataFrame, columns: Columns, latest: Judgments) -> bytes:
    """Returns all the queries as JSON Lines, since a version takes its texts and segments from its own file alone."""
    earlier = listed_queries(latest).filter(pl.col("id").is_in(judgment_arrays(latest).query_ids.implode()))
    texts = pl.concat([rows, earlier]).unique("id", keep="first", maintain_order=True)
    further = [frame for frame in (columns.frame, Columns.stored(latest).frame) if frame is not None]
    by_query = pl.concat([texts, *further], how="diagonal").group_by("id", maintain_order=True)
    return by_query.agg(pl.all().drop_nulls().first()).drop_nulls("text").write_ndjson().encode()


def _says_unused(stored: Mapping[str, Any], kind: str) -> bool:
    if stored["code"] in ("segments_not_read", "segments_kept", "segments_replaced", "segments_dropped"):
        return kind == Texts.Kind.QUERIES
    return (stored["code"], stored["data"].get("kind")) == ("texts_not_used", kind)


def _state(versions: Iterable[Judgments]) -> list[tuple[int, str]]:
    return [(version.id, str(version.query_columns)) for version in versions]


def _says_code_page(stored: Mapping[str, Any], file_names: Collection[str]) -> bool:
    return stored["code"].endswith("_code_page") and stored["data"]["file"] in file_names


def _current_versions(dataset_id: int) -> QuerySet[Judgments]:
    shown = current_judgments(Dataset.objects.get(id=dataset_id)).version
    read = Judgments.objects.filter(dataset=dataset_id, judge=None, status=Status.DONE)
    return read.filter(version__gte=shown).order_by("version")


def _with_queries(version: Judgments, queries: Source, files: NewFiles) -> dict[str, Any]:
    stored, notes = store_queries(queries, judgment_arrays(version), files)
    others = [found for found in version.notes if found["code"] != "texts_missing"]
    return {
        "query_texts": stored,
        "public_queries": store_handout(queries, None, files),
        "notes": others + [found.to_json() for found in notes],
    }
