"""This machine's folder for temporary files, in which a killed process can leave some."""

import contextlib
import shutil
import time

from django.conf import settings


def clear_stale_scratch() -> None:
    too_old = time.time() - settings.JOB_TIME_LIMIT_SECONDS - 3600
    for path in settings.FILE_UPLOAD_TEMP_DIR.iterdir():
        with contextlib.suppress(FileNotFoundError):
            if path.stat().st_mtime < too_old:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
