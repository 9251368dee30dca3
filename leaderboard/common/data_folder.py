"""The folder that holds a site's database, files and secret."""

import fcntl
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured


def prepare(folder: Path) -> Path:
    folder = folder.expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in ("files", "tmp", "queue"):
            (folder / name).mkdir(exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(
            f"Cannot use {folder} for data ({error.strerror}). Set RANKBOARD_DATA_DIR."
        ) from None
    return folder


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps the processes of one machine from doing the same set-up at once."""
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def generated_secret(folder: Path) -> str:
    path = folder / "secret"
    path.touch(mode=0o600)
    with locked(path):
        if not path.read_text().strip():
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text().strip()
