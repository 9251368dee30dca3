"""Reads Thrift's compact protocol, in which Parquet describes its pages. Polars does not show that description."""

import os
from typing import IO, Any

Struct = dict[int, Any]  # By field id.

_TRUE, _FALSE, _BYTE, _DOUBLE, _BINARY, _STRUCT = 1, 2, 3, 7, 8, 12
_INTEGERS, _LISTS = (4, 5, 6), (9, 10)


def read_size(stream: IO[bytes]) -> int:
    number = 0
    for shift in range(0, 70, 7):
        byte = stream.read(1)[0]
        number |= (byte & 127) << shift
        if byte < 128:
            return number
    raise ValueError("a number is too long")


def read_integer(stream: IO[bytes]) -> int:
    zigzag = read_size(stream)
    return (zigzag >> 1) ^ -(zigzag & 1)


def read_struct(stream: IO[bytes]) -> Struct:
    """Texts and fractions are skipped. Bad data raises ValueError or IndexError."""
    fields, field = {}, 0
    while header := stream.read(1)[0]:
        field = field + (header >> 4) if header >> 4 else read_integer(stream)
        kind = header & 15
        fields[field] = kind == _TRUE if kind in (_TRUE, _FALSE) else _read_value(stream, kind)
    return fields


def _read_value(stream: IO[bytes], kind: int) -> Any:
    if kind in _INTEGERS:
        return read_integer(stream)
    if kind == _STRUCT:
        return read_struct(stream)
    if kind in _LISTS:
        header = stream.read(1)[0]
        return [_read_value(stream, header & 15) for _ in range(header >> 4 if header < 240 else read_size(stream))]
    if kind in (_TRUE, _FALSE, _BYTE):
        return stream.read(1)[0]
    if kind in (_DOUBLE, _BINARY):
        if length := 8 if kind == _DOUBLE else read_size(stream):
            stream.seek(length - 1, os.SEEK_CUR)
            stream.read(1)[0]  # Fails past the end, where a long list of these would otherwise go on.
        return None
    raise ValueError(f"unknown type {kind}")
