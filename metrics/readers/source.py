"""Bytes with a name, which can be read from the start any number of times."""

import io
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from metrics import limits
from metrics.notes import refusal

BLOCK_BYTES = 4 << 20


@dataclass(frozen=True)
class Source:
    name: str
    open: Callable[[], AbstractContextManager[Any]]
    packed: bool = False  # Whether the bytes come out of a container, where seeking is slow.

    @classmethod
    def from_bytes(cls, name: str, data: bytes) -> "Source":
        return cls(name, lambda: io.BytesIO(data))

    @classmethod
    def from_path(cls, path: str | os.PathLike[str]) -> "Source":
        file = Path(path)
        try:
            with file.open("rb") as stream:
                return cls(file.name, lambda: file.open("rb")) if stream.seekable() else cls._spool(file.name, stream)
        except OSError as error:
            raise refusal("unreadable", file=str(path), reason=error.strerror or str(error)) from None

    @classmethod
    def _spool(cls, name: str, pipe: IO[bytes]) -> "Source":
        with tempfile.NamedTemporaryFile(prefix="rankboard-", delete=False) as copy:
            shutil.copyfileobj(pipe, copy)

        def open_copy() -> IO[bytes]:
            return Path(copy.name).open("rb")

        weakref.finalize(open_copy, os.unlink, copy.name)
        return cls(name, open_copy)

    def head(self, size: int) -> bytes:
        with self.open() as stream:
            return bytes(stream.read(size))

    def blocks(self) -> Iterator[bytes]:
        total = 0
        with self.open() as stream:
            while block := stream.read(BLOCK_BYTES):
                total += len(block)
                limits.UNPACKED_BYTES.check(total, self.name)
                yield block

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        with tempfile.TemporaryFile(prefix="rankboard-") if self.packed else self.open() as stream:
            if self.packed:
                stream.writelines(self.blocks())
                stream.seek(0)
            yield stream
