"""Compressed files, told by their first bytes."""

import gzip
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

from metrics.notes import refusal
from metrics.readers.source import Source

MAX_LAYERS = 3


class Codec(NamedTuple):
    name: str
    magic: bytes
    open: Callable[[IO[bytes]], Any]


CODECS = (Codec("gzip", rb"\x1f\x8b", gzip.open),)


@contextmanager
def refusing_damage(file: str, kind: str) -> Iterator[None]:
    try:
        yield
    except (EOFError, zlib.error, zipfile.BadZipFile):
        raise refusal("damaged", file=file, kind=kind) from None
    except OSError as error:
        if error.errno is not None:  # The disk's fault, not the file's.
            raise
        raise refusal("damaged", file=file, kind=kind) from None


def decompressed(source: Source) -> Source:
    for _ in range(MAX_LAYERS):
        head = source.head(16)
        codec = next((codec for codec in CODECS if re.match(codec.magic, head)), None)
        if codec is None:
            break
        source = _through(codec, source)
    return source


def _through(codec: Codec, source: Source) -> Source:
    @contextmanager
    def open_stream() -> Iterator[IO[bytes]]:
        with source.open() as raw, refusing_damage(source.name, codec.name), codec.open(raw) as stream:
            yield stream

    return Source(source.name, open_stream, packed=True)
