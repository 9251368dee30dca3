"""What the API's routes share: validation by the pages' own forms, paging and the Idempotency-Key."""

import json
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Generic, TypeVar

from django.forms import BaseForm
from ninja import Header, Schema
from pydantic import Field

Form = TypeVar("Form", bound=BaseForm)
Item = TypeVar("Item")

TASK = "/tasks/{slug:task}"
DATASET = f"{TASK}/datasets/{{slug:dataset}}"
RUN = "/runs/{int:run_id}"

IdempotencyKey = Annotated[str, Header(alias="Idempotency-Key", max_length=255)]


class FormError(Exception):
    pass


def valid(form: Form) -> Form:
    if not form.is_valid():
        raise FormError(" ".join(f"{field}: {' '.join(map(str, errors))}" for field, errors in form.errors.items()))
    return form


def as_typed(form: BaseForm, changes: Mapping[str, Any]) -> dict[str, Any]:
    """What a browser would send for this unbound form, with some values changed."""
    for name, value in changes.items():
        try:
            json.dumps(value, ensure_ascii=False).encode()
        except UnicodeError:
            raise FormError(f"{name}: This is not valid Unicode.") from None
    return {field.name: field.field.prepare_value(changes.get(field.name, field.initial)) for field in form}


class Paging(Schema):
    limit: int = Field(100, ge=0, le=10_000)
    offset: int = Field(0, ge=0, le=10**9)

    def of(self, items: Any, show: Callable[[Any], Any] = lambda item: item) -> dict[str, Any]:
        count = len(items) if isinstance(items, list) else items.count()
        return {"count": count, "rows": [show(item) for item in items[self.offset : self.offset + self.limit]]}


class Paged(Schema, Generic[Item]):
    count: int
    rows: list[Item]
