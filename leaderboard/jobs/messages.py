"""A job's stored notes and errors, worded for one viewer."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from metrics.model.notes import Note


class Worded(NamedTuple):
    text: str
    warning: bool


def worded(stored: Iterable[Mapping[str, Any]], *, may_read_judgments: bool) -> list[Worded]:
    notes = (Note(item["code"], item["data"]) for item in stored)
    return [Worded(note.render(may_read_judgments=may_read_judgments), note.is_warning) for note in notes]
