"""Makes a retried upload safe: a request that carries a key it has used before gets its first result again."""

import hashlib
import json
from typing import Any

from leaderboard.accounts.allowance import use_allowance
from leaderboard.accounts.models import User
from leaderboard.catalog.models import Receipt


class ConflictError(Exception):
    """The request is sound, but what is already there stands in its way."""


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def count_upload(user: User, key: str, files: int = 1) -> None:
    """Against the hourly allowance, unless it repeats one that has arrived."""
    if not (key and Receipt.objects.filter(user=user, key=_digest(key)).exists()):
        use_allowance(user, files)


class Once:
    """To be used inside the transaction that stores the upload. Without a key it does nothing."""

    def __init__(self, user: User, key: str, *request: Any) -> None:
        self.receipt = None
        if key:
            facts = _digest(request)
            self.receipt, _ = Receipt.objects.get_or_create(user=user, key=_digest(key), defaults={"request": facts})
            if self.receipt.request != facts:
                raise ConflictError("This Idempotency-Key was used for a different upload.")

    @property
    def earlier_id(self) -> int:
        """0, which is no row's id, the first time."""
        return self.receipt.result_id if self.receipt else 0

    def record(self, result_id: int) -> None:
        if self.receipt:
            Receipt.objects.filter(id=self.receipt.id).update(result_id=result_id)
