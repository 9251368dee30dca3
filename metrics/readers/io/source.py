"""Bytes with a name, which can be read from the start any number of times."""

import io
import os
import tempfile
import weakref
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from ...model import limits
from ...model.notes import refusal

BLOCK_BYTES = 8 << 20
_LONG_LINE = 1024
_BYTES_PER_LOOK = 32 << 20


def _is_repetitive(block: bytes) -> bool:
    sample = block[: 1 << 16]
    return len(zlib.compress(sample, 1)) * 30 < len(sample)


def _to_line_end(stream: IO[bytes], start: int, size: int) -> int:
    """A block that ends with a line need not be copied again to cut it there."""
    skipped = max(size - _LONG_LINE, 0)
    stream.seek(start + skipped)
    end = stream.read(size - skipped).rfind(b"\n")
    stream.seek(start)
    return size if end < 0 else skipped + end + 1


@dataclass(frozen=True)
class Source:
    name: str
    open: Callable[[], AbstractContextManager[Any]]
    path: str | None = None  # Where these very bytes are on disk, if they are.
    packed: bool = False  # Whether they come out of a container, and so count against the unpacked limit.

    @classmethod
    def from_bytes(cls, name: str, data: bytes) -> "Source":
        return cls(name, lambda: io.BytesIO(data))

    @classmethod
    def from_path(cls, path: str | os.PathLike[str]) -> "Source":
        file = Path(path)
        try:
            with file.open("rb") as stream:
                if stream.seekable():
                    return cls(file.name, lambda: file.open("rb"), str(file.resolve()))
                return cls.from_blocks(file.name, iter(lambda: stream.read(BLOCK_BYTES), b""))
        except OSError as error:
            raise refusal("unreadable", file=str(path), reason=error.strerror or str(error)) from None

    @classmethod
    def from_blocks(cls, name: str, blocks: Iterable[bytes]) -> "Source":
        """In a temporary file, which lasts as long as the source does."""
        handle, path = tempfile.mkstemp(prefix="rankboard-")

        def open_copy() -> IO[bytes]:
            return Path(path).open("rb")

        remove = weakref.finalize(open_copy, Path(path).unlink, missing_ok=True)
        try:
            with os.fdopen(handle, "wb") as copy:
                copy.writelines(blocks)
        except BaseException:
            remove()
            raise
        return cls(name, open_copy, path)

    def head(self, size: int) -> bytes:
        with self.open() as stream:
            return bytes(stream.read(size))

    def blocks(self, size: int = 0) -> Iterator[bytes]:
        """Content as repetitive as a bomb's is first only measured, which takes seconds where reading takes minutes."""
        measured, size = not self.packed, min(size or BLOCK_BYTES, BLOCK_BYTES)
        for number, block in enumerate(self._blocks(size), 1):
            if not measured and number * size % _BYTES_PER_LOOK < size and _is_repetitive(block):
                measured = all(self._blocks(BLOCK_BYTES))
            yield block

    def _blocks(self, size: int) -> Iterator[bytes]:
        total = 0
        with self.open() as stream:
            while block := stream.read(_to_line_end(stream, total, size) if self.path else size):
                total += len(block)
                if self.packed:
                    limits.UNPACKED_BYTES.check(total, self.name)
                yield block

    def on_disk(self) -> "Source":
        """For formats that are read by seeking."""
        return self if self.path else Source.from_blocks(self.name, self.blocks())
