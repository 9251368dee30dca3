"""Tells the server's own troubles from bugs, so that people are told which it is."""

import errno

from django.db import Error, InterfaceError, OperationalError

# Those of a disk or a network share that may come back.
_FAILING_DISK = (errno.EIO, errno.ESTALE, errno.EROFS, errno.EACCES, errno.ETIMEDOUT, errno.ENOTCONN)
# SQLite has OperationalError for faults in a statement too.
_FAILING_SQLITE = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY")

NO_DISK = "the server's disk is full"
NO_STORAGE = "the server's file storage does not answer"
NO_DATABASE = "the database does not answer"


class StorageDownError(OSError):
    """Remote storage could not be reached, or gave an error."""


class LostFileError(Exception):
    """A stored file is missing, or is not as it was stored. Its text may be shown to anyone."""

    def __init__(self, name: str, owner: str = "") -> None:
        what = f"The file of {owner[:1].lower()}{owner[1:]}" if owner else "A file that this needs"
        super().__init__(
            f"{what} is missing or damaged in the server's storage. Tell the site's admin, who can find it with "
            '"rankboard check" and put it back from a backup.'
        )
        self.name = name


def outage(error: BaseException | None) -> str:
    """What is down, if this is a fault of the platform that may pass. Otherwise empty."""
    if is_disk_full(error):
        return NO_DISK
    if isinstance(error, OperationalError | InterfaceError):
        sqlite_code = getattr(error.__cause__, "sqlite_errorname", None)
        return NO_DATABASE if sqlite_code is None or sqlite_code.startswith(_FAILING_SQLITE) else ""
    if isinstance(error, StorageDownError) or (isinstance(error, OSError) and error.errno in _FAILING_DISK):
        return NO_STORAGE
    return ""


def is_disk_full(error: BaseException | None) -> bool:
    if isinstance(error, Error):
        return "disk is full" in str(error) or "No space left" in str(error)
    return isinstance(error, OSError) and (
        error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) or "No space left" in str(error)
    )
