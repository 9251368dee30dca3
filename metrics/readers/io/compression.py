"""Compressed files, recognised by their first bytes."""

import bz2
import errno
import gzip
import lzma
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

from ...model.notes import refusal
from .source import Source

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_LAYERS = 3


class Codec(NamedTuple):
    name: str
    magic: bytes
    open: Callable[[IO[bytes]], Any]


CODECS = (
    Codec("gzip", rb"\x1f\x8b", gzip.open),
    Codec("bzip2", rb"BZh[1-9](1AY&SY|\x17rE8P)", bz2.open),
    Codec("xz", rb"\xfd7zXZ\x00", lzma.open),
    Codec("zstd", rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", zstd.open),
)
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile, tarfile.TarError)


@contextmanager
def reporting_damage(file: str, kind: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE:
        raise refusal("damaged", file=file, kind=kind) from None
    except OSError as error:
        # EINVAL comes from a bad offset in the file. Any other error number is a problem with the disk.
        if error.errno not in (None, errno.EINVAL):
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
        with source.open() as raw, reporting_damage(source.name, codec.name), codec.open(raw) as stream:
            yield stream

    return Source(source.name, open_stream, packed=True)
