"""Stored files. Their names are ours; the name a user gave is only ever data."""

import os
import shutil
import uuid
from collections.abc import Iterable
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

from django.conf import settings
from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage
from django.db import models
from django.db.models.fields.files import FieldFile

from leaderboard.common.escaping import terminal_text
from metrics.readers import Source


class Upload(models.Model):
    """A file kept exactly as it was uploaded."""

    file = models.FileField()
    file_name = models.CharField(max_length=255)
    size = models.PositiveBigIntegerField()
    sha256 = models.CharField(max_length=64)
    columns = models.JSONField(default=dict, blank=True)  # What the user said about which column is which.

    class Meta:
        abstract = True

    def source(self) -> Source:
        name = str(self.file)
        if isinstance(default_storage, FileSystemStorage):
            return Source(self.file_name, lambda: default_storage.open(name), default_storage.path(name))
        with default_storage.open(name) as stream:  # Fetched once, though a reader opens it several times.
            return Source.from_blocks(self.file_name, stream.chunks(1 << 20))

    def download(self) -> "Download":
        return Download(self.file_name, stored=str(self.file))


class Download(NamedTuple):
    """A file for the viewer to save: a stored one, or else one that is made while it is sent."""

    name: str
    blocks: Iterable[bytes | str] = ()
    content_type: str = "application/octet-stream"
    stored: str = ""


def local_path(file: FieldFile | str) -> str:
    """The stored file itself or, from remote storage, a copy that lasts for some hours."""
    if isinstance(default_storage, FileSystemStorage):
        return default_storage.path(str(file))
    copy = settings.FILE_UPLOAD_TEMP_DIR / str(file).replace("/", "-")
    try:
        os.utime(copy)
    except FileNotFoundError:
        draft = copy.with_suffix(f".{uuid.uuid4().hex}")
        with default_storage.open(str(file)) as stream, draft.open("wb") as target:
            shutil.copyfileobj(stream, target)
        draft.rename(copy)
    return str(copy)


def read_file(file: FieldFile | str) -> bytes:
    with default_storage.open(str(file)) as stream:
        return bytes(stream.read())


def upload_name(upload: "File[Any]") -> str:
    return terminal_text(PureWindowsPath(upload.name or "").name)[-255:] or "upload"
