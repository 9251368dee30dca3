"""Turns bytes into UTF-8. chardet tells the forms of Unicode from other text.

Other text is in the stated code page, or else in cp1252 with a warning. chardet is not asked which code page it is: a
few ids are too little evidence, and a stored file must be read the same way every time.
"""

import codecs
import io
import re
from collections import Counter
from dataclasses import dataclass, field

from ...model.notes import InputError, Note, note, refusal

_ASSUMED = "cp1252"
_CANDIDATES = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", _ASSUMED)
_SLICE_BYTES = 1 << 17
_SHOWN_BYTES = 300
_CONTROLS = bytes(range(32))
_first_not_ascii = re.compile(rb"[\x80-\xff]").search


@dataclass
class CodePage:
    stated: str = ""
    notes: list[Note] = field(default_factory=list)  # One for each file that turns out not to be Unicode.

    @property
    def name(self) -> str:
        return self.stated or _ASSUMED

    def encoding_of(self, sample: bytes) -> str:
        if sample.isascii() and b"\0" not in sample:
            return "utf-8"
        import chardet  # Slow to import, and most files are ASCII.

        found = chardet.detect(sample, include_encodings=_CANDIDATES, compat_names=False)["encoding"]
        return self.name if found == _ASSUMED else (found or "utf-8").removesuffix("-sig")

    def report_to(self, notes: list[Note]) -> None:
        """Put the notes in this list, later ones too, since a run is read only as it is scored."""
        notes[:0] = self.notes
        self.notes = notes

    def report(self, file: str, text: str) -> None:
        found = note("stated_code_page" if self.stated else "assumed_code_page", file=file, name=self.name, text=text)
        if all((other.code, other.data.get("file")) != (found.code, found.data["file"]) for other in self.notes):
            self.notes.append(found)


class Decoder:
    """Turns a file's blocks into UTF-8. A file has one encoding, so that an id is always decoded the same way."""

    def __init__(self, file: str, code_page: CodePage) -> None:
        self.file, self.code_page = file, code_page
        self.encoding = ""

    def to_utf8(self, data: bytes, first_line: int = 1) -> bytes:
        # Joining two Windows files leaves a byte order mark in the middle.
        data = data.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
        if data.isascii() or not (found := _first_not_ascii(data)):
            return data
        start = found.start()
        if not self.encoding:  # To chardet, control characters would mean that this is not text.
            self.encoding = self.code_page.encoding_of(data[start : start + _SLICE_BYTES].translate(None, _CONTROLS))

        def refused(code: str, at: int) -> InputError:
            line = first_line + data.count(b"\n", 0, at)
            return refusal(code, file=self.file, at=f"line {line}", name=self.encoding, text=_line(data, at, "utf-8"))

        if self.encoding == "utf-8":
            if (fault := _utf8_fault(data)) is None:
                return data
            raise refused("mixed_encodings" if fault > start else "wrong_code_page", fault)
        if self._has_utf8_lines(data):
            raise refused("mixed_encodings", _utf8_fault(data) or start)
        try:
            utf8 = data.decode(self.encoding).encode()
        except UnicodeError as error:
            raise refused("wrong_code_page", error.start if isinstance(error, UnicodeDecodeError) else start) from None
        if utf8.count(b"\n") != data.count(b"\n"):  # As UTF-16, any text loses its line ends.
            raise refused("wrong_code_page", start)
        self.code_page.report(self.file, _line(data, start, self.encoding))
        return utf8

    def _has_utf8_lines(self, data: bytes) -> bool:
        """In a code page with two bytes for a character, a few lines are valid UTF-8 by chance."""
        valid = Counter(_utf8_fault(line) is None for line in io.BytesIO(data) if not line.isascii())
        return valid[True] > (valid[False] if self.code_page.stated else 0)


def _line(data: bytes, at: int, encoding: str) -> str:
    start = max(data.rfind(b"\n", 0, at) + 1, at - _SHOWN_BYTES // 3)
    return data[start : start + _SHOWN_BYTES].split(b"\n")[0].decode(encoding, "replace")


def _utf8_fault(data: bytes) -> int | None:
    """Where the bytes stop being UTF-8. Works in slices, since one emoji makes a text four times the size."""
    start = 0
    while start < len(data):
        end = start + _SLICE_BYTES
        try:
            start += codecs.utf_8_decode(data[start:end], "strict", end >= len(data))[1]
        except UnicodeDecodeError as error:
            return start + error.start
    return None
