"""Tells the server's own troubles from bugs, so that people are told which it is."""

import errno

from django.db import Error


def is_disk_full(error: BaseException | None) -> bool:
    if isinstance(error, Error):
        return "disk is full" in str(error) or "No space left" in str(error)
    return isinstance(error, OSError) and (
        error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) or "No space left" in str(error)
    )
