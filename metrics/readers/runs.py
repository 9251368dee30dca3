"""Reads runs."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from ..checks.order import checked_matrix, with_checked_order
from ..model.judgments import Judgments, needs_merging
from ..model.notes import InputError, Note, note, refusal
from ..model.runs import Run, RunRows
from .columns.advice import asked_about, for_file
from .columns.positions import looks_like_grades, looks_like_texts, rank_or_score
from .columns.roles import with_columns, with_preview
from .detect import detect, opened
from .formats.json_documents import DatasetFields, SavedRankings
from .formats.letor import LineScores, scored_lines
from .formats.matrix import SavedMatrix
from .formats.saved_rankings import aligned_rankings
from .io.source import CodePage
from .options import PART, ReadOptions
from .raw_table import Columns, RawTable
from .systems import one_system

_TOO_MANY_FOR_GRADES = 200
_ENOUGH_TO_TELL = 20


@dataclass(frozen=True)
class RunRead:
    """A run is read as it is scored, so its notes and its reading are complete only after that."""

    run: Run
    own_notes: list[Note]
    own_reading: dict[str, Any]
    system: str = ""  # The system's name, where the file gives it.
    code_page: CodePage = field(default_factory=CodePage)

    @property
    def notes(self) -> list[Note]:
        return [*self.code_page.notes, *(for_file(found, "run") for found in self.own_notes)]

    @property
    def reading(self) -> dict[str, Any]:
        return self.own_reading | {"code_page": self.code_page.used}


@asked_about("run")
def read_run(value: Any, judgments: Judgments, options: ReadOptions) -> RunRead:
    code_page = CodePage(options.encoding, options.earlier.get("code_page", ""))
    read = _read(opened(value, code_page), judgments, options)
    run = read.run
    if isinstance(run, RunRows) and not judgments.layout:
        run = replace(
            run,
            ids=options.ids("run"),
            asks=options.checks == "ask",
            code_pages=lambda: {code_page.used, judgments.code_page} - {""},
        )
    return replace(read, run=run, code_page=code_page)


def _read(value: Any, judgments: Judgments, options: ReadOptions) -> RunRead:
    content = detect(value, "run", options.chosen("run").get(PART))
    if isinstance(content, LineScores):
        return RunRead(scored_lines(content, judgments), [], {"format": "a score for each line of the judgments"})
    if isinstance(content, RawTable):
        return _from_table(content, options, judgments)
    if isinstance(content, SavedRankings):
        read = _from_table(content.table, ReadOptions(checks="off"), judgments)
        assert isinstance(read.run, RunRows)
        return RunRead(*aligned_rankings(content, read.run, judgments.layout), read.own_reading)
    if isinstance(content, DatasetFields):
        raise refusal("judgments_as_run", file=content.file, evidence="a ranking dataset")
    layout = judgments.layout
    if isinstance(content, SavedMatrix):
        if not (layout and content.dtype.kind in "iu" and content.shape < layout.shape):
            needs_merging(layout, content.shape, content.file)  # Refuses a wrong shape before it is loaded.
        content = content.load()
    reading = {"format": "{} x {} matrix".format(*content.scores.shape)}
    if not layout or options.checks == "off":
        return RunRead(content, [], reading)
    run, asked = checked_matrix(content, layout, options.chosen("run").get("matrix", ""))
    if asked and options.checks == "ask":
        raise InputError([asked])
    return RunRead(run, [asked] if asked else [], reading)


def _from_table(table: RawTable, options: ReadOptions, judgments: Judgments) -> RunRead:
    if not table.sample:
        raise refusal("empty", file=table.file)
    chosen = options.chosen("run")
    with with_preview(table):
        table, columns = with_columns(table, "run", options)
        if "score" not in chosen:
            _check_not_swapped(table, columns, judgments)
    names = {role: table.names[columns[role]] for role in ("score", "rank") if role in columns}
    if not names and not table.ordered:
        raise refusal("json_shape", file=table.file, expected="scores or an ordered list", found="a set")
    order_is_chosen = bool(chosen.keys() & names)
    guessed = not table.has_header and len(table.names) == 3 and not chosen.keys() & {*names, "query", "doc"}
    if not names and not table.list_columns:
        table.notes.append(note("ids_like_texts" if looks_like_texts(table) else "file_order"))
    elif guessed:
        table.notes.append(note("third_column_ranks" if "rank" in columns else "third_column_scores"))

    def batches() -> Iterator[pl.DataFrame]:
        count, stream = 0, one_system(table, columns, chosen)
        if names and table.ordered and not order_is_chosen and options.checks != "off":
            stream = with_checked_order(stream, table.file, names, chosen.get("order", ""), table.add_note)
        with asked_about("run"), with_preview(table):
            for rows in stream:
                if guessed and "rank" in columns and len(odd := rows["rank"].filter(rows["rank"] % 1 != 0)):
                    raise rank_or_score(table, "3", odd.head(5).to_list())
                yield rows if names else rows.with_columns(rank=(pl.int_range(pl.len()) + count).cast(pl.Float64))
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
