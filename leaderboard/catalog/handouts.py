"""The queries and documents that participants download.

Where judgments are hidden, a file with further columns may hold labels, as a rating sheet or BEIR's metadata does. In
its place, and for texts that came inside the judgments' own file, they get ids and texts alone, as JSON Lines.
"""

import tempfile
from typing import NamedTuple

import polars as pl
from django.conf import settings
from django.core.files import File

from leaderboard.accounts.models import Viewer
from leaderboard.catalog import access
from leaderboard.catalog.models import Dataset, Judgments, Texts
from leaderboard.catalog.stored import texts_file
from leaderboard.common.files import read_file
from leaderboard.jobs.new_files import NewFiles
from metrics.model import limits
from metrics.readers import Source
from metrics.readers.columns import aliases
from metrics.readers.texts import TEXT_SCHEMA, read_texts, text_columns


class Handout(NamedTuple):
    kind: str
    file_name: str
    file: str


def handouts(viewer: Viewer, dataset: Dataset) -> list[Handout]:
    """A campaign's are for its participants, from the time that a phase opens the dataset."""
    task, key = dataset.task, dataset.shown_key
    if not access.may_change_dataset(viewer, dataset):
        has_begun = not task.schedule or any(phase.state != "upcoming" for phase in dataset.phases)
        if not key or (task.is_campaign and not (has_begun and access.may_submit(viewer, task))):
            return []
    uploaded, found = {texts.kind: texts for texts in dataset.texts.all()}, []
    for kind in Texts.Kind.values:
        if (texts := uploaded.get(kind)) and (texts.is_plain or not dataset.is_hidden):
            found.append(Handout(kind, texts.file_name, str(texts.file)))
        elif key and (file := texts_file(key.judgments, f"public_{kind}")):
            found.append(Handout(kind, f"{task.slug}-{dataset.slug}-{kind}.jsonl", str(file)))
    return found


def is_plain(texts: Texts, source: Source) -> bool:
    names, has_others = text_columns(source)
    if texts.kind == Texts.Kind.QUERIES:
        return not has_others
    # Documents often come with fields such as a brand or a rating, and it takes a query to make one a label.
    is_judgments = Judgments.objects.filter(dataset__task=texts.dataset.task_id, sha256=texts.sha256).exists()
    may_be_query = aliases.OTHER_QUERY if aliases.matching(names, aliases.GRADE[:1]) else ()
    return not is_judgments and not aliases.matching(names, aliases.QUERY_ID + aliases.QUERY_TEXT + may_be_query)


def store_handout(source: Source | None, table: pl.DataFrame | None, files: NewFiles) -> str:
    """From a file or else a table, if there is either."""
    if source is None and table is None:
        return ""
    with tempfile.TemporaryFile(dir=settings.FILE_UPLOAD_TEMP_DIR) as stream:
        for batch in read_texts(source, limits.LINE_BYTES.value) if source else [pl.DataFrame(table)]:
            stream.write(batch.unique("id", keep="first", maintain_order=True).write_ndjson().encode())
        stream.seek(0)
        return files.save("texts", File(stream, name="handout"))


def listed_queries(judgments: Judgments) -> pl.DataFrame:
    """The (id, text) of every query that participants are given."""
    file = texts_file(judgments, "public_queries")
    content = read_file(file) if file else b""
    return pl.read_ndjson(content, schema=TEXT_SCHEMA) if content else TEXT_SCHEMA.to_frame()
