"""Notes and errors are stored as a code plus data, and put into words for each viewer."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from metrics.model.notes import Note

StoredNotes = Sequence[Mapping[str, Any]]


class NoteText(NamedTuple):
    text: str
    warning: bool
    code: str


def render_notes(stored: StoredNotes, *, may_read_judgments: bool) -> list[NoteText]:
    notes = (Note(item["code"], item["data"]) for item in stored)
    return [NoteText(note.render(may_read_judgments=may_read_judgments), note.is_warning, note.code) for note in notes]
