"""One worker's attempt at one job: the claim, the lease and the guarded result."""

import logging
import os
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from celery.exceptions import SoftTimeLimitExceeded
from django.conf import settings
from django.db import Error, connection, transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from leaderboard.faults import is_disk_full
from leaderboard.jobs.models import PENDING, Status
from leaderboard.jobs.new_files import NewFiles
from leaderboard.jobs.registry import KINDS, JobKind
from metrics.notes import InputError, Note, note

MAX_ATTEMPTS = 3

logger = logging.getLogger(__name__)


class SupersededError(Exception):
    """The row was deleted, or another attempt has taken it."""


def _lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.JOB_LEASE_SECONDS)


def due(kind: JobKind) -> QuerySet[Any]:
    """Queued rows, and running ones whose worker has gone silent."""
    return kind.rows.filter(status__in=PENDING, due_at__lte=timezone.now(), attempts__lt=MAX_ATTEMPTS)


def is_anything_due() -> bool:
    return any(due(kind).exists() for kind in KINDS)


def claim_next() -> "Attempt | None":
    """Takes the oldest of the most urgent jobs. The conditional UPDATE lets only one worker have it."""
    while True:
        firsts = [
            (due(kind).order_by("priority", "id").values_list("priority", "created_at", "id").first(), kind)
            for kind in KINDS
        ]
        candidates = [(first, kind) for first, kind in firsts if first]
        if not candidates:
            return None
        (_, _, job_id), kind = min(candidates, key=lambda candidate: candidate[0])
        lease = uuid.uuid4()
        claim = {"status": Status.RUNNING, "lease": lease, "due_at": _lease_end(), "attempts": F("attempts") + 1}
        if due(kind).filter(id=job_id).update(**claim) and (job := kind.rows.filter(id=job_id, lease=lease).first()):
            return Attempt(kind, job)


def failure(faults: Iterable[Note]) -> dict[str, Any]:
    """The fields of a failed job."""
    errors = [fault.to_json() for fault in faults]
    return {"status": Status.FAILED, "errors": errors, "lease": None, "ended_at": timezone.now()}


def afresh() -> dict[str, Any]:
    """The fields of a job that starts over."""
    now = timezone.now()
    return {"status": Status.QUEUED, "attempts": 0, "lease": None, "due_at": now, "ended_at": None, "errors": []}


def gave_up(cause: str) -> Note:
    return note("failure", reason=f"gave up after {MAX_ATTEMPTS} attempts: {cause}.")


def _cause(error: BaseException) -> str:
    if isinstance(error, SoftTimeLimitExceeded):
        return f"it takes longer than the limit of {settings.JOB_TIME_LIMIT_SECONDS} seconds"
    if isinstance(error, MemoryError):
        return "the worker ran out of memory"
    if is_disk_full(error):
        return "the server's disk is full"
    return f"the server met an error ({type(error).__name__}); its log has the details"


class Attempt:
    def __init__(self, kind: JobKind, job: Any) -> None:
        self.kind, self.job = kind, job
        self.files = NewFiles(job.lease)

    @property
    def _row(self) -> QuerySet[Any]:
        return self.kind.rows.filter(id=self.job.id, lease=self.job.lease)

    @contextmanager
    def finishing(self, notes: Iterable[Note], *, lock: Callable[[], object], **fields: Any) -> Iterator[None]:
        """The transaction in which results are written. It happens only while this attempt still holds the row.

        `lock` takes the lock of whatever owns the row. Taking it first, as deletions do, rules out a deadlock.
        """
        done = {"status": Status.DONE, "lease": None, "ended_at": timezone.now()}
        with transaction.atomic():
            lock()
            if not self._row.update(notes=[found.to_json() for found in notes], **done | fields):
                raise SupersededError
            yield
            self.files.keep()

    def run(self) -> None:
        name = f"{self.kind.model.__name__} {self.job.id}"
        try:
            with self._heartbeat(), self.files:
                name = str(self.job)
                logger.info("%s: attempt %d started in process %d", name, self.job.attempts, os.getpid())
                self.kind.handle(self.job, self)
            logger.info("%s: done", name)
        except SupersededError:
            logger.info("%s: dropped, since it was deleted or taken over", name)
        except InputError as error:
            logger.info("%s: refused (%s)", name, error.faults[0].code)
            self._row.update(**failure(error.faults))
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # A MemoryError or a panic in Polars would otherwise end the worker.
            self._retry_or_fail(name, error)
        if self.kind.after:
            self.kind.after(self.job)

    def _retry_or_fail(self, name: str, error: BaseException) -> None:
        if not connection.in_atomic_block:
            connection.close_if_unusable_or_obsolete()
        if self.job.attempts >= MAX_ATTEMPTS:
            held = self._row.update(**failure([gave_up(_cause(error))]))
        else:
            pause = timedelta(seconds=settings.JOB_LEASE_SECONDS / 10 * self.job.attempts)
            held = self._row.update(status=Status.QUEUED, lease=None, due_at=timezone.now() + pause)
        if held:
            logger.error("%s: attempt %d failed", name, self.job.attempts, exc_info=error)
        else:
            logger.info("%s: dropped, since it was deleted or taken over", name)

    @contextmanager
    def _heartbeat(self) -> Iterator[None]:
        over = threading.Event()

        def renew() -> None:
            while not over.wait(settings.JOB_LEASE_SECONDS / 4):
                try:
                    self._row.update(due_at=_lease_end())
                except Error as error:
                    logger.warning("Could not renew a lease: %s", error)
                finally:
                    connection.close()

        threading.Thread(target=renew, name="lease", daemon=True).start()
        try:
            yield
        finally:
            over.set()
