"""Stored files. Their names are ours; the name a user gave is only ever data."""

import hashlib
import uuid
from pathlib import PureWindowsPath
from types import TracebackType
from typing import Any

from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, default_storage
from django.db import models
from django.db.models.fields.files import FieldFile
from django.http import FileResponse

from leaderboard.escaping import terminal_text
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
        return Source(self.file_name, lambda: default_storage.open(str(self.file.name)), local_path(self.file))

    def download(self) -> FileResponse:
        stream = default_storage.open(str(self.file.name))
        return FileResponse(
            stream, as_attachment=True, filename=self.file_name, content_type="application/octet-stream"
        )


def local_path(file: FieldFile) -> str | None:
    return default_storage.path(str(file)) if isinstance(default_storage, FileSystemStorage) else None


def read_file(file: FieldFile | str) -> bytes:
    with default_storage.open(str(file)) as stream:
        return bytes(stream.read())


class NewFiles:
    """Files written ahead of the transaction that refers to them, and removed again if it does not happen."""

    def __init__(self) -> None:
        self.names: list[str] = []

    def __enter__(self) -> "NewFiles":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if error is not None:
            self.discard()

    def save(self, folder: str, content: "bytes | File[Any]") -> str:
        name = f"{folder}/{uuid.uuid4().hex}"
        self.names.append(name)  # First, so that a half-written file is removed too.
        return default_storage.save(name, ContentFile(content) if isinstance(content, bytes) else content)

    def save_upload(self, folder: str, upload: "File[Any]") -> dict[str, Any]:
        """The fields of an `Upload`."""
        digest = hashlib.sha256()
        for chunk in upload.chunks(1 << 20):
            digest.update(chunk)
        fields = {"file_name": upload_name(upload), "size": upload.size, "sha256": digest.hexdigest()}
        return fields | {"file": self.save(folder, upload)}

    def discard(self) -> None:
        while self.names:
            default_storage.delete(self.names.pop())


def upload_name(upload: "File[Any]") -> str:
    return terminal_text(PureWindowsPath(upload.name or "").name)[-255:] or "upload"
