"""Stores the further columns of the queries, which give a version of the judgments its segments and weights.

They come from the first of these that the dataset has: a file of columns without texts, the uploaded queries, the
queries in the judgments' archive, and the version before. Each version holds its own copy, so one that has left the
board keeps its segments. A file that gives no segments or weights leaves those of the version before.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import polars as pl

from leaderboard.catalog.models import Judgments, Texts
from leaderboard.catalog.reads.stored import scan
from leaderboard.common.files import read_file, sha256_in
from leaderboard.jobs.new_files import NewFiles
from rankboard.metrics.model.judgments import JudgmentArrays
from rankboard.metrics.model.notes import InputError, Note, note
from rankboard.metrics.model.segments import WEIGHT, Segments, segments_of
from rankboard.metrics.model.stored import dump_frame
from rankboard.metrics.readers import Source
from rankboard.metrics.readers.judgments import JudgmentsRead
from rankboard.metrics.readers.segments import read_segment_columns
from rankboard.metrics.readers.texts import names_texts


class Columns(NamedTuple):
    """The further columns of one file."""

    frame: pl.DataFrame | None = None
    file_name: str = ""
    sha256: str = ""  # Of the upload, which may be an archive that holds the file.
    notes: tuple[Note, ...] = ()

    @classmethod
    def read(cls, source: Source, sha256: str) -> "Columns":
        """The texts stand even if the other columns cannot be read."""
        try:
            frame = read_segment_columns(source)
        except InputError as error:
            return cls(notes=(note("segments_not_read", reason=error.faults[0].render()),))
        return cls(frame, source.name[-255:], sha256) if frame.width > 1 else cls()

    @classmethod
    def stored(cls, version: Judgments | None) -> "Columns":
        if not version or not version.query_columns:
            return cls()
        return cls(scan(version.query_columns).collect(), version.segments_file_name, version.segments_sha256)

    def _segments(self, judgments: JudgmentArrays) -> Segments:
        return Segments() if self.frame is None else segments_of(self.frame, judgments, self.file_name)

    def used_names(self, judgments: JudgmentArrays) -> list[str]:
        """The names of those that give segments or weights."""
        found = self._segments(judgments)
        return [*found.by_column] if found.weights is None else [*found.by_column, WEIGHT]

    def are_used(self, judgments: JudgmentArrays) -> bool:
        return bool(self.used_names(judgments))

    def yield_to(self, earlier: "Columns", judgments: JudgmentArrays) -> bool:
        """Whether the earlier columns stay, since only they give segments or weights."""
        return not self.are_used(judgments) and earlier.are_used(judgments)

    def changes_from(self, earlier: "Columns", judgments: JudgmentArrays, file: str) -> list[Note]:
        """Says what `file`, which has these columns, does to the earlier segments and weights."""
        before, now = earlier.used_names(judgments), self.used_names(judgments)
        if not before or pl.DataFrame(self.frame).equals(pl.DataFrame(earlier.frame)):
            return []
        files = {"file": file, "earlier": earlier.file_name}
        if not now:
            reason = " ".join(found.render() for found in self._segments(judgments).notes[:1])
            return [note("segments_kept", **files, columns=before, reason=reason)]
        notes = [note("segments_replaced", **files, columns=now)]
        if dropped := [name for name in before if name not in now]:
            notes.append(note("segments_dropped", **files, columns=dropped))
        return notes

    def lack_texts(self, source: Source) -> bool:
        """Under a name that is not known for texts, a first column in which every row has other words is still one."""
        if self.frame is None or names_texts(source):
            return False
        first = self.frame.to_series(1).drop_nulls()
        is_numeric = first.cast(pl.Float64, strict=False).null_count() < len(first) / 2
        return is_numeric or first.n_unique() <= self.frame.height * 0.9

    def fields(self, version: Judgments, files: NewFiles) -> dict[str, Any]:
        """Returns the fields of a version that takes these columns."""
        stored = "" if self.frame is None else files.save("texts", dump_frame(self.frame))
        has_changed = sha256_in(stored) != sha256_in(str(version.query_columns))
        return {
            "query_columns": stored,
            "segments_file_name": self.file_name,
            "segments_sha256": self.sha256,
            "segments_version": version.segments_version + has_changed,
        }


def uploaded_columns(uploads: Iterable[Texts], encoding: str) -> Columns | None:
    """Returns None if no queries were uploaded by themselves."""
    by_kind = {row.kind: row for row in uploads}
    row = by_kind.get(Texts.Kind.SEGMENTS) or by_kind.get(Texts.Kind.QUERIES)
    return Columns.read(row.source().in_code_page(encoding), row.sha256) if row else None


def own_columns(version: Judgments, read: JudgmentsRead) -> Columns | None:
    """Returns None unless the version's own file has the queries: in an archive, or as a list."""
    if read.query_file:
        return Columns.read(read.query_file, version.sha256)
    if not version.lists_queries:
        return None
    columns = Columns.read(version.source().in_code_page(version.encoding), version.sha256)
    return columns if columns.are_used(read.judgments) else None  # A comma in a bare list starts no column.


def inherited_fields(earlier: Judgments | None, files: NewFiles) -> dict[str, Any]:
    if not earlier or not earlier.query_columns:
        return {}
    same = {name: getattr(earlier, name) for name in ("segments_file_name", "segments_sha256", "segments_version")}
    return same | {"query_columns": files.save("texts", read_file(earlier.query_columns))}
