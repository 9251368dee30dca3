"""One archive of the database and the files, taken while the site runs.

It is a tar of `rows.jsonl` (a line naming each table and its columns, then a line for each row), `files/...`, and last
`manifest.json`, with the format version, the migrations that the rows belong to, and a SHA-256 for everything else.
"""

import base64
import hashlib
import io
import json
import os
import tarfile
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

from django.apps import apps
from django.conf import settings
from django.core.cache import cache
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader

from leaderboard.accounts.models import User
from leaderboard.jobs.new_files import BACKUP_HOLD, file_fields

FORMAT_VERSION = 1
ROWS, MANIFEST, FILES = "rows.jsonl", "manifest.json", "files/"
_LEFT_OUT = {"sessions.session", "jobs.worker", "jobs.loosefile"}
_HOLD_SECONDS = 120


class BackupError(Exception):
    pass


def back_up(path: Path) -> int:
    """Returns the number of files. The archive gets its name only once it is whole."""
    if path.exists():
        raise BackupError(f"{path} is there already. Choose another name.")
    if not User.objects.exists():
        raise BackupError(f"The site in {settings.DATA_DIR} is empty. Check RANKBOARD_DATA_DIR and DATABASE_URL.")
    with (
        tempfile.NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.") as draft,
        tempfile.TemporaryFile(dir=settings.FILE_UPLOAD_TEMP_DIR) as rows,
        _files_held(),
    ):
        with _snapshot():
            names = _dump_rows(rows)
        with tarfile.open(fileobj=draft, mode="w:gz" if path.name.endswith("gz") else "w") as archive:
            digests = {ROWS: _add(archive, ROWS, rows)}
            for name in names:
                try:
                    with default_storage.open(name) as stream:
                        digests[FILES + name] = _add(archive, FILES + name, stream)
                except FileNotFoundError:
                    raise BackupError(f"The stored file {name} is missing, so a backup would not be whole.") from None
            migrations = MigrationLoader(connection).graph.leaf_nodes()
            manifest = {"format_version": FORMAT_VERSION, "rankboard": version("rankboard"), "migrations": migrations}
            _add(archive, MANIFEST, io.BytesIO(json.dumps(manifest | {"sha256": digests}, indent=1).encode()))
        draft.flush()
        os.fsync(draft.fileno())
        _publish(Path(draft.name), path)
    return len(names)


def _publish(draft: Path, path: Path) -> None:
    draft.rename(path)
    draft.touch()  # The temporary file expects to remove something.


@contextmanager
def _files_held() -> Iterator[None]:
    """A run deleted after the snapshot keeps its files until they have been copied."""
    over = threading.Event()

    def renew() -> None:
        while not over.wait(_HOLD_SECONDS / 4):
            cache.set(BACKUP_HOLD, True, _HOLD_SECONDS)
            connection.close()

    cache.set(BACKUP_HOLD, True, _HOLD_SECONDS)
    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        over.set()
        cache.delete(BACKUP_HOLD)


@contextmanager
def _snapshot() -> Iterator[None]:
    """Every read sees one moment, and no writer waits."""
    connection.ensure_connection()
    if connection.vendor == "sqlite":
        connection.transaction_mode = "DEFERRED"  # type: ignore[attr-defined]
    with transaction.atomic():
        if connection.vendor == "postgresql":
            connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        yield
    connection.close()


def _plain(value: Any) -> str:
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    return value.isoformat() if isinstance(value, datetime) else str(value)


def _last_id(model: Any) -> int | None:
    """Kept so that the id of a deleted run, which old links hold, is never given to another."""
    if not model._meta.auto_field:
        return None
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [model._meta.db_table])
        else:
            cursor.execute(
                "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, 'id')::regclass)", [model._meta.db_table]
            )
        return cursor.fetchone()[0]


def _dump_rows(stream: IO[bytes]) -> list[str]:
    names: list[str] = []
    for model in apps.get_models(include_auto_created=True):
        if model._meta.label_lower in _LEFT_OUT or model._meta.proxy:
            continue
        columns = [field.attname for field in model._meta.fields]
        files = [columns.index(field) for field in file_fields(model)]
        stream.write(
            json.dumps({"table": model._meta.label_lower, "columns": columns, "last_id": _last_id(model)}).encode()
            + b"\n"
        )
        for row in model._base_manager.order_by("pk").values_list(*columns).iterator(100):
            stream.write(json.dumps(row, default=_plain).encode() + b"\n")
            names += filter(None, (row[at] for at in files))
    return names


def _add(archive: tarfile.TarFile, name: str, stream: Any) -> str:
    stream.seek(0)
    digest, entry = hashlib.file_digest(stream, "sha256"), tarfile.TarInfo(name)
    stream.seek(0, os.SEEK_END)
    entry.size, entry.mode = stream.tell(), 0o600
    stream.seek(0)
    archive.addfile(entry, stream)
    return digest.hexdigest()
