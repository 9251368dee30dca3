"""The job that reads an uploaded dataset."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from leaderboard.catalog.jobs.assembling import assembled, read_on_its_scale, read_options, version_before
from leaderboard.catalog.jobs.doubts import refuse_if_doubtful
from leaderboard.catalog.jobs.generated import follow_recipe, generated_fields
from leaderboard.catalog.jobs.proposals import apply_proposal, settings_to_propose
from leaderboard.catalog.jobs.query_columns import Columns, inherited_fields, own_columns
from leaderboard.catalog.jobs.texts import refuse_judgments, require_segments, store_excerpts, store_queries
from leaderboard.catalog.models import Dataset, Judgments, NewTexts, Texts, dataset_changed
from leaderboard.catalog.reads.handouts import is_plain, store_handout
from leaderboard.catalog.shared.editable import unreached_threshold
from leaderboard.catalog.shared.keys import retarget
from leaderboard.catalog.shared.locks import lock_dataset, lock_task, locked_task
from leaderboard.catalog.shared.versions import pass_on_run_filters, run_filters_of
from leaderboard.jobs.attempts import Attempt, failed_fields
from leaderboard.jobs.new_files import NewFiles, release
from rankboard.metrics.model.judgments import JudgmentArrays
from rankboard.metrics.model.levels import MAX_EXACT_LEVELS
from rankboard.metrics.model.notes import InputError, Note, note, refusal
from rankboard.metrics.model.sources import source_counts, with_source
from rankboard.metrics.model.stored import dump_frame, dump_judgments
from rankboard.metrics.readers import Source, read_pairs
from rankboard.metrics.readers.judgments import JudgmentsRead

HISTOGRAM_BINS = 10


def read_dataset(job: Judgments, attempt: Attempt) -> None:
    task = job.dataset.task
    labels = {label: float(grade) for grade, label in task.grade_labels.items()}
    options = read_options(job, labels, task.duplicates)
    files, failed, own_file = attempt.files, dict[Texts, InputError](), {}
    if job.file:
        read = read_on_its_scale(job, options)
    else:
        read = JudgmentsRead(follow_recipe(job), [], {})
        own_file = generated_fields(read.judgments, job.file_name, files)
    refuse_if_doubtful(job, read)
    judgments, about_merge = assembled(job, read.judgments)
    if not job.overwrites and (changed := [found for found in about_merge if found.code == "changed_grades"]):
        raise refusal("would_change_grades", file=job.file_name, **changed[0].data)
    notes = [*read.notes, *about_merge]
    labels_used: dict[str, float] = next((found.data["own"] for found in notes if found.code == "grade_words"), {})
    summary = summarise(judgments)
    fields = own_file | {
        "arrays": files.save("judgments", dump_judgments(judgments)),
        "reading": read.reading | {"task_labels": labels_used},
        "summary": summary,
        "as_written": job.as_written,
        "sources": source_counts(with_source(judgments, job.own_source)),
    }
    if job.judge_id:
        with attempt.finishing(notes, lock=lambda: lock_dataset(job.dataset_id), **fields):
            Judgments.objects.filter(id=job.id).update(**run_filters_of(job.dataset))
            retarget(job.dataset_id)
            dataset_changed.send(Dataset, dataset_id=job.dataset_id)
        return
    proposed = settings_to_propose(job, judgments)
    is_chosen = "binary_relevance_threshold" not in proposed or job.dataset.binary_relevance_threshold
    if is_chosen and (unreached := unreached_threshold(job.dataset, summary)):
        raise InputError([unreached.about(job.file_name)])
    if (job.merges or judgments.from_queries) and not job.lists_queries:  # Its file may have only some of the queries.
        read = replace(read, query_texts=None)
    kept = dict[str, _Kept]()
    for row in job.dataset.texts.all():
        try:
            one = _keep_uploaded(row, job, judgments, files)
            kept[Texts.Kind.SEGMENTS if one.lacks_texts else row.kind] = one
        except InputError as error:
            failed[row] = error
            notes.append(note("texts_not_used", kind=row.kind, reason=error.faults[0].render()))
    queries = kept.get(Texts.Kind.QUERIES) or _keep_archived(read.query_file, Texts.Kind.QUERIES, judgments, files)
    segments = kept.get(Texts.Kind.SEGMENTS)
    columns, about_columns = _chosen_columns(job, read, judgments, (segments or queries).columns)
    documents = kept.get(Texts.Kind.DOCUMENTS) or _keep_archived(
        read.document_file, Texts.Kind.DOCUMENTS, judgments, files
    )
    # Where the judgments are open, users can download the archive that the corpus came in.
    corpus = documents.source if job.dataset.is_hidden and not documents.row else None

    def store(table: pl.DataFrame | None) -> str:
        return "" if table is None else files.save("texts", dump_frame(table))

    unread = job.exclusions if job.exclusions and not job.exclusions.pairs else None
    pairs = store(read_pairs(unread.source(), options, notes)) if unread else ""

    notes += [*queries.notes, *documents.notes, *about_columns]
    with attempt.finishing(
        notes,
        lock=lambda: (lock_task(task.id) if proposed else None, lock_dataset(job.dataset_id)),
        **fields,
        query_texts=queries.stored or store(read.query_texts),
        document_texts=("" if documents.row else documents.stored) or store(read.document_texts),
        public_queries=store_handout(queries.source, read.query_texts, files),
        public_documents=store_handout(corpus, read.document_texts, files, whole_lines=True),
        **(columns.fields(job, files) if columns else inherited_fields(version_before(job), files)),
    ):
        if proposed and (about := apply_proposal(locked_task(task), proposed, judgments, notes)):
            Judgments.objects.filter(id=job.id).update(notes=[found.to_json() for found in (*notes, *about)])
        if segments and segments.row:
            job.dataset.texts.filter(id=segments.row.id).update(kind=Texts.Kind.SEGMENTS)
        job.dataset.texts.filter(id__in=[one.row.id for one in kept.values() if one.row and one.is_plain]).update(
            is_plain=True
        )
        if documents.row and documents.stored:
            release([str(documents.row.excerpts)])
            job.dataset.texts.filter(id=documents.row.id).update(excerpts=documents.stored)
        if unread:
            job.dataset.exclusions.filter(id=unread.id).update(pairs=pairs)
        for row, fault in failed.items():
            _set_aside(row, fault)
        pass_on_run_filters(Dataset.objects.get(id=job.dataset_id))
        retarget(job.dataset_id)
        dataset_changed.send(Dataset, dataset_id=job.dataset_id)


def _chosen_columns(
    job: Judgments, read: JudgmentsRead, judgments: JudgmentArrays, uploaded: Columns | None
) -> tuple[Columns | None, list[Note]]:
    """Returns the queries' further columns, or None to keep those of the version before, and notes on them."""
    earlier = Columns.stored(version_before(job))
    if uploaded and not uploaded.yield_to(earlier, judgments):
        return uploaded, list(uploaded.notes)
    if not (own := own_columns(job, read)):
        return None, []
    notes = [*own.notes, *own.changes_from(earlier, judgments, job.file_name)]
    return None if own.yield_to(earlier, judgments) else own, notes


class _Kept(NamedTuple):
    """A file of texts that could be read."""

    source: Source | None = None
    stored: str = ""
    notes: Sequence[Note] = ()
    row: Texts | None = None  # None if it came in the judgments' archive.
    is_plain: bool = False
    columns: Columns | None = None  # Of uploaded queries.
    lacks_texts: bool = False


def _keep(source: Source, kind: str, judgments: JudgmentArrays, files: NewFiles) -> _Kept:
    if kind == Texts.Kind.QUERIES:
        return _Kept(source, *store_queries(source, judgments, files))
    return _Kept(source, store_excerpts(source, files))


def _keep_uploaded(row: Texts, job: Judgments, judgments: JudgmentArrays, files: NewFiles) -> _Kept:
    source = row.source().in_code_page(job.encoding)
    columns = None if row.kind == Texts.Kind.DOCUMENTS else Columns.read(source, row.sha256)
    is_new = not job.dataset.has_board
    if columns and (row.kind == Texts.Kind.SEGMENTS or (is_new and columns.lack_texts(source))):
        if is_new:
            require_segments(source, columns, judgments)
        return _Kept(row=row, columns=columns, lacks_texts=True)
    if is_new:
        refuse_judgments(source, judgments)
    plain = row.is_plain or is_plain(row, source)
    earlier = version_before(job)
    has_excerpts = row.excerpts and (not earlier or earlier.encoding == job.encoding)
    kept = _Kept() if has_excerpts else _keep(source, row.kind, judgments, files)
    return kept._replace(row=row, is_plain=plain, notes=[*source.code_page.notes, *kept.notes], columns=columns)


def _keep_archived(source: Source | None, kind: str, judgments: JudgmentArrays, files: NewFiles) -> _Kept:
    """A file that was picked by its name alone may be no text file at all, and the judgments stand without it."""
    try:
        return _keep(source, kind, judgments, files) if source else _Kept()
    except InputError as error:
        if error.faults[0].code in ("damaged", "over_limit"):  # That is the judgments' own archive.
            raise
        return _Kept(notes=[note("texts_passed_over", reason=error.faults[0].render())])


def _set_aside(row: Texts, error: InputError) -> None:
    """It becomes a refused upload of texts, which nobody can download and whose error the dataset's page shows."""
    if Texts.objects.filter(id=row.id).update(file=""):
        upload = {name: getattr(row, name) for name in ("dataset", "kind", "file", "file_name", "size", "sha256")}
        NewTexts.objects.create(**upload, **failed_fields(error.faults))
        Texts.objects.filter(id=row.id).delete()


def summarise(judgments: JudgmentArrays) -> dict[str, Any]:
    """The histogram's entries are [lowest grade, highest grade, count]."""
    grades, counts = np.unique(judgments.grade, return_counts=True)
    bins = [(grades[at : at + 1], counts[at : at + 1]) for at in range(min(len(grades), MAX_EXACT_LEVELS + 4))]
    if len(bins) < len(grades):
        share = np.linspace(0, 1, HISTOGRAM_BINS + 1)[1:-1]
        edges = np.searchsorted(grades, grades[0] * (1 - share) + grades[-1] * share)
        bins = list(zip(np.split(grades, edges), np.split(counts, edges), strict=True))
    judged = {"judged_queries": int((~judgments.not_yet_judged).sum())} if judgments.from_queries else {}
    return judged | {
        "queries": judgments.query_count,
        "judgments": len(judgments.grade),
        "documents": judgments.doc.n_unique(),
        "graded": judgments.graded,
        "has_non_relevant": bool((judgments.grade <= 0).any()),
        "matrix": judgments.layout and list(judgments.layout.shape),
        "histogram": [[float(part[0]), float(part[-1]), int(count.sum())] for part, count in bins if len(part)],
    }
