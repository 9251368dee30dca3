"""JSON Lines: an object on each line."""

from collections.abc import Iterator, Mapping
from itertools import islice

from ...model.notes import InputError, refusal
from ..io.decoding import chunks, head_text, numbered_lines
from ..io.json_text import parse_json
from ..io.source import Source
from .records import Record

_LINES_AT_ONCE = 2000


def is_json_lines(source: Source) -> bool:
    """Whether the first line is a complete object, and another object follows."""
    head = head_text(source).lstrip()
    first, line_end, rest = head.replace("\r", "\n").partition("\n")
    if not head.startswith("{"):
        return False
    if line_end:
        return first.rstrip().endswith("}") and rest.lstrip().startswith("{")
    try:  # The first line is a long one.
        lines = [line.strip() for _, line in islice(filter(lambda pair: pair[1].strip(), numbered_lines(source)), 2)]
    except InputError:
        return False
    return len(lines) == 2 and lines[0].endswith("}") and lines[1].startswith("{")


def json_records(source: Source) -> Iterator[Record]:
    for chunk in chunks(source):
        lines = ((n, line) for n, line in enumerate(chunk.data.split(b"\n"), chunk.first_line) if line.strip())
        while some := list(islice(lines, _LINES_AT_ONCE)):
            try:  # One call for many lines is several times faster; line by line is only for locating an error.
                values = parse_json(b"[" + b",\n".join(line for _, line in some) + b"]", source.name)
            except InputError:
                values = []
            if len(values) != len(some):
                values = [parse_json(line, source.name, number) for number, line in some]
            for (number, _), value in zip(some, values, strict=True):
                if type(value) is not dict and not isinstance(value, Mapping):
                    found = type(value).__name__
                    raise refusal(
                        "json_shape", file=source.name, at=f"line {number}", expected="an object", found=found
                    )
                yield number, value
