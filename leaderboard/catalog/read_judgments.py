"""The job that reads an uploaded dataset."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from leaderboard.catalog.handouts import is_plain, store_handout
from leaderboard.catalog.keys import retarget
from leaderboard.catalog.locks import lock_dataset
from leaderboard.catalog.models import Judgments, Texts
from leaderboard.catalog.read_texts import store_excerpts, store_queries
from leaderboard.catalog.stored import judgment_arrays
from leaderboard.catalog.text_checks import refuse_judgments
from leaderboard.jobs.attempts import Attempt
from leaderboard.jobs.models import Status
from metrics.model.judgments import Judgments as JudgmentArrays
from metrics.model.levels import MAX_EXACT_LEVELS
from metrics.model.merging import merged
from metrics.model.notes import InputError, note, refusal
from metrics.model.stored import dump_frame, dump_judgments
from metrics.readers import ReadOptions, Source, read_judgments

HISTOGRAM_BINS = 10


def read_dataset(job: Judgments, attempt: Attempt) -> None:
    task = job.dataset.task
    labels = {label: float(grade) for grade, label in task.grade_labels.items()}
    read = read_judgments(
        job.source(), ReadOptions(duplicates=task.duplicates, grade_labels=labels, columns=job.columns)
    )
    judgments, notes = read.judgments, list(read.notes)
    if job.asks_if_foreign and (evidence := _why_foreign(job, judgments)):
        raise refusal("foreign_judgments", file=job.file_name, evidence=evidence)
    if job.merges:
        base = job.dataset.versions.filter(version__lt=job.version, status=Status.DONE).latest("version")
        judgments, about_merge = merged(judgment_arrays(base), judgments, job.file_name)
        read, notes = replace(read, query_texts=None), notes + about_merge
    texts = {row.kind: row for row in job.dataset.texts.all()}
    source_of = cache(Texts.source)  # From remote storage, each call is a download.
    if not job.dataset.has_board:
        for row in texts.values():
            refuse_judgments(source_of(row), judgments)

    def store(table: pl.DataFrame | None) -> str:
        return "" if table is None else attempt.files.save("texts", dump_frame(table))

    def keep_queries(source: Source) -> str:
        stored, about_texts = store_queries(source, judgments, attempt.files)
        notes.extend(about_texts)
        return stored

    def from_archive(source: Source | None, keep: Callable[[Source], str]) -> str:
        """A file that was picked by its name alone may be no text file at all, and the judgments stand without it."""
        try:
            return keep(source) if source else ""
        except InputError as error:
            if error.faults[0].code in ("damaged", "over_limit"):
                raise
            notes.append(note("texts_passed_over", reason=error.faults[0].render()))
            return ""

    queries, documents = texts.get(Texts.Kind.QUERIES), texts.get(Texts.Kind.DOCUMENTS)
    query_texts = keep_queries(source_of(queries)) if queries else from_archive(read.query_file, keep_queries)
    excerpts = store_excerpts(source_of(documents), attempt.files) if documents and not documents.excerpts else None
    document_texts = "" if documents else from_archive(read.document_file, lambda s: store_excerpts(s, attempt.files))
    plain = [row.id for row in texts.values() if row.is_plain or is_plain(row, source_of(row))]
    query_file = source_of(queries) if queries else read.query_file if query_texts else None
    # Where the judgments are open, users can download the archive that the corpus came in.
    corpus = read.document_file if document_texts and job.dataset.is_hidden else None

    with attempt.finishing(
        notes,
        lock=lambda: lock_dataset(job.dataset_id),
        arrays=attempt.files.save("judgments", dump_judgments(judgments)),
        query_texts=query_texts or store(read.query_texts),
        document_texts=document_texts or store(read.document_texts),
        reading=read.reading | {"task_labels": next((n.data["own"] for n in notes if n.code == "grade_words"), {})},
        summary=_summary(judgments),
        public_queries=store_handout(query_file, read.query_texts, attempt.files),
        public_documents=store_handout(corpus, read.document_texts, attempt.files),
    ):
        job.dataset.texts.filter(id__in=plain).update(is_plain=True)
        if excerpts:
            job.dataset.texts.filter(kind=Texts.Kind.DOCUMENTS).update(excerpts=excerpts)
        retarget(job.dataset_id)


def _why_foreign(job: Judgments, judgments: JudgmentArrays) -> str:
    """Why the file looks like another dataset's, or nothing. Such a file would unrank every run, and might leak."""
    same_file = Judgments.objects.filter(sha256=job.sha256, columns=job.columns, status=Status.DONE)
    first_use = same_file.filter(dataset__task=job.dataset.task_id).order_by("id").first()
    if first_use and first_use.dataset_id != job.dataset_id:
        return f"it is the very file that {first_use.dataset.name} has"
    earlier = (
        judgment_arrays(row).query_ids for row in job.dataset.versions.filter(status=Status.DONE).order_by("-id")
    )
    if not job.merges and not any(judgments.query_ids.is_in(ids.implode()).any() for ids in earlier):
        return "it has no query in common with any earlier version"
    return ""


def _summary(judgments: JudgmentArrays) -> dict[str, Any]:
    """The histogram's entries are [lowest grade, highest grade, count]."""
    grades, counts = np.unique(judgments.grade, return_counts=True)
    bins = [(grades[at : at + 1], counts[at : at + 1]) for at in range(min(len(grades), MAX_EXACT_LEVELS + 4))]
    if len(bins) < len(grades):
        share = np.linspace(0, 1, HISTOGRAM_BINS + 1)[1:-1]
        edges = np.searchsorted(grades, grades[0] * (1 - share) + grades[-1] * share)
        bins = list(zip(np.split(grades, edges), np.split(counts, edges), strict=True))
    return {
        "queries": judgments.query_count,
        "judgments": len(judgments.grade),
        "documents": judgments.doc.n_unique(),
        "graded": judgments.graded,
        "has_non_relevant": bool((judgments.grade <= 0).any()),
        "matrix": judgments.layout and list(judgments.layout.shape),
        "histogram": [[float(part[0]), float(part[-1]), int(count.sum())] for part, count in bins if len(part)],
    }
