"""Reads any text file as UTF-8 with \\n line ends, in chunks of whole lines."""

import codecs
import io
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...model import limits
from ...model.arrays import Ints
from ...model.notes import refusal
from .code_pages import CodePage, Decoder
from .source import Source

HEAD_BYTES = 256 << 10
_CACHED_BYTES = 1 << 20
_DOS_END_OF_FILE = b"\x1a"


class Chunk(NamedTuple):
    data: bytes  # Ends with a line end.
    first_line: int
    line_count: int
    is_ascii: bool

    def lines(self) -> list[str]:
        return self.data.decode().split("\n")[:-1]

    def numbered(self) -> Iterator[tuple[int, str]]:
        """Yield (number, line) lazily, since the caller may want only the first few."""
        return enumerate((line[:-1].decode() for line in io.BytesIO(self.data)), self.first_line)


def head_text(source: Source) -> str:
    """The start of the file, decoded leniently: use it only to detect the format."""
    head = source.head(HEAD_BYTES)
    return head.decode(source.code_page.encoding_of(head), "replace").lstrip("\ufeff")


def narrow_blocks(source: Source, size: int = 0) -> Iterator[bytes]:
    """The file's blocks, with UTF-16 and UTF-32 turned into UTF-8."""
    encoding = CodePage().encoding_of(source.head(200))
    if not encoding.startswith(("utf-16", "utf-32")):
        yield from source.blocks(size)
        return
    try:
        yield from (text.encode() for text in codecs.iterdecode(source.blocks(size), encoding))
    except UnicodeError:
        raise refusal("damaged", file=source.name, kind=encoding[:6].upper()) from None


def _byte_statistics(data: bytes) -> tuple[int, int, int]:
    """The number of lines, and the lowest and highest byte. Works in slices that fit in the CPU's cache."""
    everything, count, lowest, highest = np.frombuffer(data, np.uint8), 0, 255, 0
    for start in range(0, len(data), _CACHED_BYTES):
        part = everything[start : start + _CACHED_BYTES]
        count += int(np.count_nonzero(part == ord("\n")))
        lowest, highest = min(lowest, int(part.min())), max(highest, int(part.max()))
    return count, lowest, highest


def _line_ends(data: bytes) -> Ints:
    return np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))


def chunks(source: Source, first_line: int = 1, size: int = 0) -> Iterator[Chunk]:
    decoder, line, allowance = Decoder(source.name, source.code_page), 1, source.allowance()
    for data in _whole_lines(source, size):
        if data is None:
            raise limits.LINE_BYTES.refusal(source.name, f"line {line}")
        count, lowest, highest = _byte_statistics(data)
        if lowest == 0:
            at = line + data.count(b"\n", 0, data.index(b"\0"))
            raise refusal("not_text", file=source.name, at=f"line {at}")
        allowance.spend(max(len(data) - count * limits.SHORT_CELL_BYTES, 0))
        is_ascii = highest < 128
        utf8 = data if is_ascii else decoder.to_utf8(data, line)
        if len(utf8) > limits.LINE_BYTES.value:
            too_long = np.diff(_line_ends(utf8), prepend=-1) - 1 > limits.LINE_BYTES.value
            if too_long.any():
                raise limits.LINE_BYTES.refusal(source.name, f"line {line + int(too_long.argmax())}")
        skipped = max(first_line - line, 0)
        if skipped < count:
            start = int(_line_ends(utf8)[skipped - 1]) + 1 if skipped else 0
            yield Chunk(utf8[start:], line + skipped, count - skipped, is_ascii)
        line += count
        # Blank lines are not rows, but they need a limit too, or a huge blank file would take minutes to read.
        limits.ROWS.check(line // 2 - 100, source.name)


def _whole_lines(source: Source, size: int) -> Iterator[bytes | None]:
    """Yield blocks that end with a line end. Yields None for a line over the limit, without reading all of it."""
    rest = b""
    for block in narrow_blocks(source, size):
        # A final \r may be half of a \r\n, so it waits for the next block.
        end = (block.rfind(b"\n") + 1) or (block.rfind(b"\r", 0, -1) + 1)
        if end:
            yield _unix_line_ends(b"".join((rest, memoryview(block)[:end])) if rest else block[:end])
            rest = block[end:]
        else:
            rest += block
            if len(rest) > limits.LINE_BYTES.value:
                yield None
    if rest := rest.removesuffix(_DOS_END_OF_FILE):
        yield _unix_line_ends(rest + b"\n")


def _unix_line_ends(data: bytes) -> bytes:
    if b"\r" not in data:
        return data
    # \r\r\n is what Python's csv module writes on Windows to a file opened without newline="".
    return data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def numbered_lines(source: Source) -> Iterator[tuple[int, str]]:
    for chunk in chunks(source):
        yield from enumerate(chunk.lines(), chunk.first_line)
