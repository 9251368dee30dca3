"""Bounds on input. Each can be changed through an environment variable."""

import os
from dataclasses import dataclass

from rankboard.metrics.model.notes import InputError, refusal

MIB = 1 << 20
GIB = 1 << 30


@dataclass(frozen=True)
class Limit:
    setting: str
    default: int
    what: str
    unit: str

    @property
    def value(self) -> int:
        text = os.environ.get(self.setting, "").strip()
        if text and not text.isdecimal():
            raise refusal("failure", reason=f"the setting {self.setting} must be a whole number, not {text}.")
        return int(text) if text else self.default

    def refusal(self, file: str = "", at: str = "") -> InputError:
        limit = {"what": self.what, "limit": self.value, "unit": self.unit, "setting": self.setting}
        return refusal("over_limit", file=file, at=at, **limit)

    def check(self, amount: int, file: str = "", at: str = "") -> None:
        if amount > self.value:
            raise self.refusal(file, at)


UPLOAD_BYTES = Limit("RANKBOARD_MAX_UPLOAD_BYTES", 2 * GIB, "the upload", "bytes")
UNPACKED_BYTES = Limit("RANKBOARD_MAX_UNPACKED_BYTES", 8 * GIB, "the unpacked size", "bytes")
ROWS = Limit("RANKBOARD_MAX_ROWS", 100_000_000, "the file", "rows")
COLUMNS = Limit("RANKBOARD_MAX_COLUMNS", 2_000, "the table", "columns")
QUERY_ROWS = Limit("RANKBOARD_MAX_QUERY_ROWS", 10_000_000, "one query's list of results", "rows")
LINE_BYTES = Limit("RANKBOARD_MAX_LINE_BYTES", 16 * MIB, "the line", "bytes")
DOCUMENT_BYTES = Limit("RANKBOARD_MAX_DOCUMENT_BYTES", 1 * GIB, "what must be held in memory at once", "bytes")
ARCHIVE_MEMBERS = Limit("RANKBOARD_MAX_ARCHIVE_MEMBERS", 10_000, "the archive", "members")
JSON_DEPTH = Limit("RANKBOARD_MAX_JSON_DEPTH", 64, "the JSON's nesting", "levels")
MATRIX_CELLS = Limit("RANKBOARD_MAX_MATRIX_CELLS", 200_000_000, "the matrix", "cells")
IMPORT_FILES = Limit("RANKBOARD_MAX_IMPORT_FILES", 200_000, "the import", "files")
IMPORT_ROWS = Limit("RANKBOARD_MAX_IMPORT_ROWS", 2_000_000, "the table of scores", "rows")
IMPORT_RESULTS = Limit("RANKBOARD_MAX_IMPORT_RESULTS", 500_000, "the import", "pairs of a system and a dataset")
EXPANSION = Limit("RANKBOARD_MAX_EXPANSION", 200, "the content, with all its repeats,", "times the file's size")

SMALLEST_SIZE = MIB // 2  # A smaller file may expand as far as one of this size.
SHORT_CELL_BYTES = 100  # Ordinary ids repeat without end in a sound file, so only text past this length counts.
HELD_ROW_BYTES = 100


@dataclass
class Allowance:
    """How far a file may expand. Compression, dictionaries and lists all let a few bytes stand for very many.

    Readers count this themselves, and do not run under a memory cap. Polars aborts the whole process when it meets such
    a cap, and the user would get no reason.
    """

    file: str = ""
    size: int | None = None  # As stored. None for a value that is in memory already, which has no limit.
    spent: int = 0

    def check(self, amount: int) -> None:
        if self.size is not None and amount > EXPANSION.value * max(self.size, SMALLEST_SIZE):
            raise EXPANSION.refusal(self.file)

    def check_held_rows(self, count: int) -> None:
        self.check(count * HELD_ROW_BYTES)

    def spend(self, amount: int) -> None:
        self.spent += amount
        self.check(self.spent)

    def renewed(self) -> "Allowance":
        """The same allowance with nothing spent, for another pass over the file."""
        return Allowance(self.file, self.size)
