"""Makes a repeated request safe: one whose id has been seen before gets its first result again."""

import hashlib
import json
from typing import Any

from django.conf import settings
from django.db import models

from leaderboard.common.errors import ConflictError


class Receipt(models.Model):
    """What a request with an id made. The id (`key`) and the request's content are kept as hashes."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False)
    key = models.CharField(max_length=64)
    request = models.CharField(max_length=64)
    result_id = models.PositiveBigIntegerField(default=0)

    class Meta:
        app_label = "catalog"
        constraints = [models.UniqueConstraint(fields=["user", "key"], name="one_receipt_per_key")]

    def __str__(self) -> str:
        return f"Receipt {self.id}"


class FormId(str):
    """The id of a form. People go back and send the same form with other content, which is then a new request."""


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def is_repeat(user: Any, request_id: str) -> bool:
    return bool(request_id) and Receipt.objects.filter(user=user, key=_digest(request_id)).exists()


class Once:
    """Use this inside the transaction that makes the result. With an empty `request_id` it does nothing."""

    def __init__(self, user: Any, request_id: str, *content: Any) -> None:
        self.receipt = None
        if request_id:
            request = _digest(content)
            key = _digest([request_id, request] if isinstance(request_id, FormId) else request_id)
            self.receipt, _ = Receipt.objects.get_or_create(user=user, key=key, defaults={"request": request})
            if self.receipt.request != request:
                message = "This Idempotency-Key was used for a different upload."
                raise ConflictError(message, code="idempotency_key_reused", field="Idempotency-Key")

    @property
    def earlier_id(self) -> int:
        """The id of the first result. The first time it is 0, which no row has."""
        return self.receipt.result_id if self.receipt else 0

    def record(self, result_id: int) -> None:
        if self.receipt:
            Receipt.objects.filter(id=self.receipt.id).update(result_id=result_id)
