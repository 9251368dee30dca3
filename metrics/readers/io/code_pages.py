"""Text that is not Unicode. Its code page is stated, or else assumed and reported.

It is never guessed: a few ids are too little evidence, and a stored file must be read the same way every time.
"""

import codecs
import io
from collections import Counter
from dataclasses import dataclass, field
from itertools import chain

from ...model.notes import Note, note, refusal

_SLICE_BYTES = 1 << 20
_SHOWN_BYTES = 300
_LINE_END = b"\n"


@dataclass
class CodePage:
    stated: str = ""
    notes: list[Note] = field(default_factory=list)  # One for each file that turns out not to be Unicode.

    @property
    def name(self) -> str:
        return self.stated or "cp1252"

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
        self.was_utf8: bool | None = None

    def to_utf8(self, data: bytes, first_line: int = 1) -> bytes:
        # Joining two Windows files leaves a byte order mark in the middle.
        data = data.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
        if data.isascii():
            return data

        def place(at: int, encoding: str) -> dict[str, str]:
            start = max(data.rfind(b"\n", 0, at) + 1, at - _SHOWN_BYTES // 3)
            text = data[start : start + _SHOWN_BYTES].split(b"\n")[0].decode(encoding, "replace")
            return {"at": f"line {first_line + data.count(_LINE_END, 0, at)}", "text": text}

        end, name = utf8_length(data), self.code_page.name
        if end == len(data) and self.was_utf8 is not False:
            self.was_utf8 = True
            return data
        if end == len(data):
            end = len(data) - len(data.lstrip(bytes(range(128))))
            raise refusal("mixed_encodings", file=self.file, **place(end, "utf-8"))
        if self.was_utf8 or self._has_utf8_lines(data, end):
            raise refusal("mixed_encodings", file=self.file, **place(end, "utf-8"))
        self.was_utf8 = False
        try:
            utf8 = data.decode(name).encode()
        except UnicodeError as error:
            utf8, end = b"", error.start if isinstance(error, UnicodeDecodeError) else end
        if not utf8 or utf8.count(_LINE_END) != data.count(_LINE_END):  # As UTF-16, any text loses its line ends.
            raise refusal("wrong_code_page", file=self.file, name=name, **place(end, "utf-8"))
        self.code_page.report(self.file, place(end, name)["text"])
        return utf8

    def _has_utf8_lines(self, data: bytes, first_fault: int) -> bool:
        """In a code page with two bytes for a character, a few lines are valid UTF-8 by chance."""
        lines = chain(io.BytesIO(data[:first_fault]), io.BytesIO(data[first_fault:]))
        valid = Counter(utf8_length(line) == len(line) for line in lines if not line.isascii())
        return valid[True] > (valid[False] if self.code_page.stated else 0)


def utf8_length(data: bytes) -> int:
    """How many of the first bytes are UTF-8. Works in slices, since one emoji makes a text four times the size."""
    start = 0
    while start < len(data):
        end = start + _SLICE_BYTES
        try:
            start += codecs.utf_8_decode(data[start:end], "strict", end >= len(data))[1]
        except UnicodeDecodeError as error:
            return start + error.start
    return start
