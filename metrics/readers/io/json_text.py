"""Parses JSON without losing a repeated key, and within the limits."""

import json
import re
from typing import Any

import numpy as np

from ...model import limits
from ...model.notes import refusal
from .decoding import Decoder, head_text, narrow_blocks
from .source import Source

_KEPT_UNMEASURED = 256 << 20
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_DEPTH_STEP = np.zeros(256, np.int8)
_DEPTH_STEP[list(b"[{")], _DEPTH_STEP[list(b"]}")] = 1, -1


class RepeatedKeys(dict[str, Any]):
    """An object in which a key repeats. `pairs` keeps every pair, so that the `duplicates` option can be applied."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def pairs_of(mapping: Any) -> tuple[list[Any], list[Any]]:
    """A mapping's keys and values, with any repeats."""
    if isinstance(mapping, RepeatedKeys):
        return [key for key, _ in mapping.pairs], [value for _, value in mapping.pairs]
    return list(mapping), list(mapping.values())


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    return mapping if len(mapping) == len(pairs) else RepeatedKeys(pairs)


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def _check_depth(data: bytes, file: str) -> None:
    if data.count(b"[") + data.count(b"{") <= limits.JSON_DEPTH.value:
        return
    if b"\\" in data:
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    brackets = re.sub(rb'"[^"]*"', b"", data.translate(None, _NOT_STRUCTURE).replace(b'""', b""))
    brackets = brackets.partition(b'"')[0]  # The start of a file may end inside a string.
    depth = 0
    for start in range(0, len(brackets), 1 << 20):
        depths = depth + np.cumsum(_DEPTH_STEP[np.frombuffer(brackets[start : start + (1 << 20)], np.uint8)])
        limits.JSON_DEPTH.check(int(depths.max()), file)
        depth = depths[-1]


def parse_json(data: bytes, file: str, first_line: int = 1) -> Any:
    _check_depth(data, file)
    try:
        return _DECODER.decode(data.decode())
    except json.JSONDecodeError as error:
        at = f"line {first_line + error.lineno - 1}, column {error.colno}"
        near = error.doc[max(error.pos - 30, 0) : error.pos + 30]
        raise refusal("bad_json", file=file, at=at, reason=error.msg.removesuffix(" at"), text=near) from None
    except (ValueError, RecursionError):
        reason = "a number is too long or the nesting too deep"
        raise refusal("bad_json", file=file, reason=reason, text=data[:60].decode(errors="replace")) from None


def whole_text(source: Source) -> bytes:
    """The whole file as UTF-8. A large file's size is checked first, so one over the limit is never held in memory."""
    blocks, size = [], 0
    for block in narrow_blocks(source):
        size += len(block)
        limits.DOCUMENT_BYTES.check(size, source.name)
        blocks.append(block)
        if size > _KEPT_UNMEASURED:
            blocks.clear()
    data = b"".join(narrow_blocks(source) if size > _KEPT_UNMEASURED else blocks)
    return Decoder(source.name).to_utf8(data.removesuffix(b"\x1a"))


def load_json(source: Source) -> Any:
    head = head_text(source).encode()
    _check_depth(head, source.name)
    if re.match(rb"\s*\[\s*\[\s*-?[0-9]", head):  # A matrix takes many times its size once it is parsed.
        cells = 1
        for block in narrow_blocks(source):
            cells += block.count(b",")
            limits.MATRIX_CELLS.check(cells, source.name)
    return parse_json(whole_text(source), source.name)
