"""Reads judgments."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from ..model.batches import collect_batches
from ..model.judgments import Judgments
from ..model.merging import by_id, subtopic_lists
from ..model.notes import InputError, Note, note, refusal
from ..model.ranking_dataset import RankingDataset, as_dataset, dataset_judgments, is_dataset_like
from ..model.repeats import drop_repeats
from .columns.advice import NO_COLUMN, asked_about
from .columns.cells import checked_batches, clean_ids, read_grades
from .columns.positions import looks_like_texts
from .columns.roles import judgment_columns, with_preview
from .detect import detect, opened
from .formats.fields import as_text
from .formats.json_documents import Content, DatasetFields
from .io.archives import Archive
from .io.code_pages import CodePage
from .io.containers import dataset_files, is_workbook
from .io.source import Source
from .options import PART, ReadOptions
from .raw_table import RawTable
from .regrading import regraded, regraded_cells


@dataclass(frozen=True)
class JudgmentsRead:
    judgments: Judgments
    notes: list[Note]
    reading: dict[str, Any]  # How the file was understood, for showing to the user.
    query_texts: pl.DataFrame | None = None  # (id, text), where the file itself has them.
    document_texts: pl.DataFrame | None = None
    query_file: Source | None = None  # Files that came in the same archive.
    document_file: Source | None = None


@asked_about("judgments")
def read_judgments(value: Any, options: ReadOptions) -> JudgmentsRead:
    read = _read(opened(value, code_page := CodePage(options.encoding)), options)
    read = replace(read, notes=code_page.notes + read.notes)
    if options.grades and read.judgments.layout:  # A table's cells are regraded before they are parsed.
        judgments, about = regraded(read.judgments, options.grades)
        return replace(read, judgments=judgments, notes=[*read.notes, about])
    return read


@asked_about("")
def read_pairs(value: Any, options: ReadOptions, notes: list[Note] | None = None) -> pl.DataFrame:
    """The (query, doc) of a file in any format of judgments, whatever their grades.

    A training set is often laid out as its test set, so the judgments' choice of columns is tried first.
    If the file is not Unicode, a note that says so is added to `notes`.
    """
    columns = {role: name for role, name in options.chosen("judgments").items() if role != PART}
    plain = ReadOptions(grade_labels={**options.grade_labels, **options.grades})
    value = opened(value, CodePage(options.encoding, [] if notes is None else notes))
    errors = []
    for attempt in [columns] * bool(columns) + [{}, {"grade": NO_COLUMN}]:
        try:
            return by_id(_read(value, replace(plain, columns=attempt)).judgments).select("query", "doc")
        except InputError as error:
            errors.append(error)
            if not attempt and error.faults[0].data.get("key") != "grade":
                break
    raise errors[-1]


def _read(value: Any, options: ReadOptions) -> JudgmentsRead:
    if is_dataset_like(value):
        return _from_dataset(as_dataset(value))
    value, chosen = opened(value), options.chosen("judgments")
    part = chosen.get(PART)
    if not isinstance(value, Archive) or is_workbook(value):
        return _from_content(detect(value, "judgments", part), options)
    files = dataset_files(value, part)
    read = _from_content(detect(opened(files.judgments), "judgments"), options)
    return replace(read, notes=files.notes + read.notes, query_file=files.queries, document_file=files.documents)


def _from_content(content: Content, options: ReadOptions) -> JudgmentsRead:
    if isinstance(content, RawTable):
        with with_preview(content):
            return from_table(content, options)
    if isinstance(content, DatasetFields):
        return _from_fields(content, options.duplicates)
    raise refusal("run_as_judgments", file=content.file, evidence="a score for each query and target")


def _from_fields(content: DatasetFields, duplicates: str) -> JudgmentsRead:
    try:
        dataset = RankingDataset(
            **content.fields, duplicate_query_strategy=duplicates, duplicate_target_strategy=duplicates
        )
    except InputError as error:
        raise InputError(fault.about(content.file) for fault in error.faults) from None
    if not dataset.query_texts or not dataset.target_space:
        raise refusal("empty", file=content.file)
    read = _from_dataset(dataset)
    if duplicates == "raise" and any(found.code == "repeated_labels" for found in read.notes):
        raise refusal("bad_dataset", file=content.file, problem="a query lists the same index twice in target_indices")
    return read


def _from_dataset(dataset: RankingDataset) -> JudgmentsRead:
    judgments, notes = dataset_judgments(dataset)
    assert judgments.layout is not None

    def texts(ids: Any, values: list[str]) -> pl.DataFrame:
        return pl.DataFrame({"id": ids, "text": [as_text(value) for value in values]}).cast(pl.String)

    return JudgmentsRead(
        judgments,
        notes if judgments.graded else [*notes, note("ungraded")],
        {"format": "ranking dataset", "rows": len(judgments.query)},
        texts(judgments.layout.rows, dataset.query_texts),
        texts(judgments.layout.columns, dataset.target_space),
    )


def _disagreements(rows: pl.DataFrame, place: str) -> list[Note]:
    first = pl.col("grade", "line").first().over("query", "doc").name.prefix("first_")
    others = rows.with_columns(first).filter(pl.col("grade") != pl.col("first_grade"))
    if others.is_empty():
        return []
    row = others.row(0, named=True)
    places = {"first": f"{place} {row['first_line']}", "second": f"{place} {row['line']}"}
    count = others.n_unique(["query", "doc"])
    return [note("conflicting_judgments", count=count, query=row["query"], doc=row["doc"], **places)]


def _by_subtopic(rows: pl.DataFrame) -> pl.Series | None:
    """Each distinct pair's first grade for each subtopic, or None if the column is the same throughout."""
    if (rows["subtopic"].eq_missing(rows["subtopic"][0])).all():
        return None
    rows = rows.with_columns(clean_ids(rows["subtopic"]).fill_null(""))
    rows = rows.with_columns(pl.when(pl.col("subtopic") != "").then("grade"))  # A blank is no subtopic.
    return subtopic_lists(rows.unique(["query", "doc", "subtopic"], keep="first", maintain_order=True))


def from_table(table: RawTable, options: ReadOptions) -> JudgmentsRead:
    if not table.sample:
        raise refusal("empty", file=table.file)
    columns = judgment_columns(table, options.chosen("judgments"))
    listed_nothing: dict[str, None] = {}

    def batches() -> Iterator[pl.DataFrame]:
        count = 0
        for batch in checked_batches(table, columns):
            table.allowance.check_held_rows(count := count + batch.rows.height + len(batch.empty_queries))
            listed_nothing.update(dict.fromkeys(batch.empty_queries))
            yield batch.rows

    rows = pl.concat(collect_batches(batches))
    reading: dict[str, Any] = table.preview() | {"columns": dict(columns), "rows": rows.height}
    graded = "grade" in columns
    if options.grades:
        cells = rows["grade"] if graded else pl.Series(dtype=pl.String)
        cells, about = regraded_cells(cells, options.grades, table.file, decimal_comma=table.decimal_comma)
        rows = rows.with_columns(grade=cells)
        table.add_note(about)
    if graded:
        rows, notes = read_grades(table, rows, options.grade_labels)
    else:
        rows, notes = rows.with_columns(grade=1.0), [note("ungraded")]
        if looks_like_texts(table):
            notes.append(note("ids_like_texts"))
        several = rows["doc"].filter(rows["doc"].str.contains("[;|]|, "))
        if len(several):
            notes.append(note("ids_like_lists", count=len(several), doc=several[0]))
    if rows.is_empty():
        raise refusal("empty", file=table.file)

    is_first, repeat = drop_repeats(rows, options.duplicates, table.file, table.place)
    by_subtopic = _by_subtopic(rows) if "subtopic" in columns else None
    if by_subtopic is not None and repeat:
        notes.append(note("by_subtopic", count=rows.n_unique(["query", "subtopic"])))
    if repeat:
        notes.append(note("repeated_judgments", count=int((~is_first).sum()), **repeat))
        notes += _disagreements(rows, table.place)
        rows = rows.filter(is_first)
    if by_subtopic is not None:
        rows = rows.with_columns(by_subtopic)
    if by_subtopic is None or not repeat:  # In most TREC files the column means nothing, or a round of judging.
        reading["columns"].pop("subtopic", None)
    empty_queries = clean_ids(pl.Series("query", list(listed_nothing), pl.String))
    query_ids = pl.concat([rows["query"], empty_queries]).unique(maintain_order=True)
    pairs = rows.with_columns(pl.col("query").cast(pl.Enum(query_ids)).to_physical())
    judgments, texts = Judgments.arrange(query_ids, pairs, graded=graded), None
    if "text" in columns:
        texts = rows.unique("query", keep="first").select(id="query", text="text")
        texts = texts.with_columns(clean_ids(texts["text"]))
        named = query_ids.replace_strict(texts["id"], texts["text"], default=None, return_dtype=pl.String)
        judgments = replace(judgments, query_names=named.fill_null(query_ids))
    if judgments.has_grades_like_scores:
        notes.append(note("grades_like_scores", count=rows["grade"].n_unique()))
    return JudgmentsRead(judgments, table.notes + notes, reading, texts)
