"""Fills an empty site from a backup, on either database, whichever release made it."""

import hashlib
import json
import re
import tarfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import connection, models, transaction
from django.db.migrations.loader import MigrationLoader

from leaderboard.ops.backup import FILES, FORMAT_VERSION, MANIFEST, ROWS, BackupError
from leaderboard.ops.schema import recreate_tables, update_tables

_STORED_NAME = re.compile(r"[a-z]+/([0-9a-f]{32}|[0-9a-f]{16}-[0-9a-f]{64})")
_ROWS_AT_ONCE = 200


def restore(path: Path) -> int:
    """Returns the number of files. Nothing is written until the whole archive has been checked."""
    _require_empty_site()
    try:
        with tarfile.open(path) as archive:
            manifest = _checked_manifest(archive)
            targets = [tuple(node) for node in manifest["migrations"]]
            if not set(targets) <= set(MigrationLoader(connection).graph.nodes):
                raise BackupError(
                    f"This backup is from Rankboard {manifest['rankboard']}, which is newer. Upgrade first."
                )
            names = [name.removeprefix(FILES) for name in manifest["sha256"] if name != ROWS]
            for name in names:
                default_storage.delete(name)  # Left by an attempt that was cut short.
                default_storage.save(name, File(_member(archive, FILES + name)))
            _load_rows(_member(archive, ROWS), _migrate_to(targets))
    except (tarfile.TarError, EOFError, zlib.error, KeyError):
        raise BackupError(f"{path} is cut off, damaged, or not a Rankboard backup.") from None
    update_tables()
    return len(names)


def _require_empty_site() -> None:
    tables = set(connection.introspection.table_names()) & {"accounts_user", "catalog_task"}
    with connection.cursor() as cursor:
        for table in tables:
            cursor.execute(f"SELECT 1 FROM {table} LIMIT 1")
            if cursor.fetchone():
                raise BackupError("This site has users or tasks. Restore into a new data folder or an empty database.")


def _member(archive: tarfile.TarFile, name: str) -> Any:
    entry = archive.getmember(name)
    stream = archive.extractfile(entry) if entry.isfile() else None
    if stream is None:
        raise KeyError(name)
    return stream


def _checked_manifest(archive: tarfile.TarFile) -> Any:
    try:
        manifest = json.load(_member(archive, MANIFEST))
    except ValueError:
        raise KeyError(MANIFEST) from None
    if manifest["format_version"] > FORMAT_VERSION:
        raise BackupError(
            f"This backup has format version {manifest['format_version']}, which is newer. Upgrade first."
        )
    for name, expected in manifest["sha256"].items():
        is_ours = name == ROWS or _STORED_NAME.fullmatch(name.removeprefix(FILES))
        if not is_ours or hashlib.file_digest(_member(archive, name), "sha256").hexdigest() != expected:
            raise KeyError(name)
    return manifest


def _migrate_to(targets: list[Any]) -> Any:
    """Empty tables as they were when the backup was made, and the models of that time."""
    recreate_tables(targets)
    if connection.vendor == "postgresql":
        # Up to 0.3.0, this index let SQLite hold "Émile" and "émile", but not PostgreSQL. A migration replaces it.
        connection.cursor().execute("DROP INDEX IF EXISTS one_user_per_name")
    return MigrationLoader(connection).project_state(targets).apps


@transaction.atomic
def _load_rows(lines: Iterable[bytes], apps: Any) -> None:
    model: Any = None
    fields: list[Any] = []
    rows: list[Any] = []
    last_ids: dict[str, int] = {}

    def flush() -> None:
        if rows:
            model._base_manager.bulk_create(rows)
            rows.clear()

    for item in map(json.loads, lines):
        if isinstance(item, dict):
            flush()
            model = apps.get_model(item["table"])
            last_ids |= {model._meta.db_table: item["last_id"]} if item["last_id"] else {}
            fields = [model._meta.get_field(column) for column in item["columns"]]
            for field in fields:
                if isinstance(field, models.DateField):
                    field.auto_now = field.auto_now_add = False  # These models last only as long as the restore.
        else:
            rows.append(
                model(**{field.attname: field.to_python(value) for field, value in zip(fields, item, strict=True)})
            )
            if len(rows) >= _ROWS_AT_ONCE:
                flush()
    flush()
    for table, last_id in last_ids.items():
        _continue_ids_after(table, last_id)


def _continue_ids_after(table: str, last_id: int) -> None:
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", [table, last_id])
        else:
            cursor.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [table, last_id])
