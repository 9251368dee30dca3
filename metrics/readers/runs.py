"""Reads runs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ..model.judgments import Judgments, needs_merging
from ..model.notes import Note, note, refusal
from ..model.runs import Run, RunRows
from .columns.advice import asked_about
from .columns.positions import looks_like_grades, looks_like_texts
from .columns.roles import run_columns, with_preview
from .detect import detect, opened
from .formats.json_documents import DatasetFields, SavedRankings
from .formats.matrix import SavedMatrix
from .formats.saved_rankings import aligned_rankings
from .io.code_pages import CodePage
from .options import PART, ReadOptions
from .raw_table import Columns, RawTable
from .systems import Systems

_TOO_MANY_FOR_GRADES = 200
_ENOUGH_TO_TELL = 20


@dataclass(frozen=True)
class RunRead:
    run: Run
    notes: list[Note]  # Complete only once the run has been read to its end.
    reading: dict[str, Any]
    system: str = ""  # The system's name, where the file gives it.


@asked_about("run")
def read_run(value: Any, judgments: Judgments, options: ReadOptions) -> RunRead:
    read = _read(opened(value, code_page := CodePage(options.encoding)), judgments, options)
    code_page.report_to(read.notes)
    return read


def _read(value: Any, judgments: Judgments, options: ReadOptions) -> RunRead:
    chosen = options.chosen("run")
    content = detect(opened(value), "run", chosen.get(PART))
    if isinstance(content, RawTable):
        return _from_table(content, chosen, judgments, merge_systems=options.merge_systems)
    if isinstance(content, SavedRankings):
        read = _from_table(content.table, {}, judgments)
        assert isinstance(read.run, RunRows)
        return RunRead(*aligned_rankings(content, read.run, judgments.layout), read.reading)
    if isinstance(content, DatasetFields):
        raise refusal("judgments_as_run", file=content.file, evidence="a ranking dataset")
    if isinstance(content, SavedMatrix):
        needs_merging(judgments.layout, content.shape, content.file)  # Refuses a wrong shape before it is loaded.
        content = content.load()
    return RunRead(content, [], {"format": "{} x {} matrix".format(*content.scores.shape)})


def _from_table(
    table: RawTable, chosen: Mapping[str, str], judgments: Judgments, *, merge_systems: bool = False
) -> RunRead:
    if not table.sample:
        raise refusal("empty", file=table.file)
    with with_preview(table):
        columns = run_columns(table, chosen)
        if "score" not in chosen:
            _check_not_swapped(table, columns, judgments)
    has_order = bool(columns.keys() & {"score", "rank"})
    if not has_order and not table.ordered:
        raise refusal("json_shape", file=table.file, expected="scores or an ordered list", found="a set")
    guessed = not table.has_header and len(table.names) == 3 and not chosen
    if not has_order and not table.list_columns:
        table.notes.append(note("ids_like_texts" if looks_like_texts(table) else "file_order"))
    elif guessed:
        table.notes.append(note("third_column_ranks" if "rank" in columns else "third_column_scores"))

    systems = Systems(table, columns, chosen, merge=merge_systems)

    def batches() -> Iterator[pl.DataFrame]:
        count = 0
        with asked_about("run"), with_preview(table):
            for rows in systems.batches():
                if guessed and "rank" in columns and len(odd := rows["rank"].filter(rows["rank"] % 1 != 0)):
                    raise refusal("rank_or_score", file=table.file, column="3", values=odd.head(5).to_list())
                yield rows if has_order else rows.with_columns(rank=(pl.int_range(pl.len()) + count).cast(pl.Float64))
                count += rows.height

    reading = table.preview() | {"columns": dict(columns)}
    return RunRead(
        RunRows(table.file, batches, table.place, allowance=table.allowance), table.notes, reading, table.system
    )


def _check_not_swapped(table: RawTable, columns: Columns, judgments: Judgments) -> None:
    """Detect judgments given as the run. In nested JSON and BEIR's TSV, the two differ only in their values."""
    if "score" not in columns or "rank" in columns:
        return
    if not looks_like_grades(table, columns["query"], columns["score"]):
        return
    if (judgments.grade == np.floor(judgments.grade)).all():
        if len(table.sample) >= _ENOUGH_TO_TELL:
            table.notes.append(note("scores_like_grades"))
    else:
        if len(np.unique(judgments.grade)) > _TOO_MANY_FOR_GRADES and len(set(table.column(columns["score"]))) < 2:
            evidence = "all its scores are equal, and the judgments' grades look like scores"
            raise refusal("judgments_as_run", file=table.file, evidence=evidence)
        table.notes.append(note("maybe_swapped"))
