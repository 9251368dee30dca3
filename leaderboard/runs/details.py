"""What people say about a run, as against what is in its file. Pages and the API validate it here."""

import json
import re
from typing import Any

from django import forms
from django.core.validators import URLValidator

from leaderboard.common.escaping import terminal_text
from leaderboard.runs.models import NAME_LENGTH
from leaderboard.web.forms import validate_year

MAX_PARAMS_LENGTH = 100_000
MAX_PARAMS_DEPTH = 20
MAX_ITEMS, MAX_TAG_LENGTH = 30, 50


class SystemNameField(forms.CharField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(max_length=NAME_LENGTH, **kwargs)

    def to_python(self, value: Any) -> str:
        return " ".join((super().to_python(value) or "").split())


class ParamsField(forms.CharField):
    widget = forms.Textarea(attrs={"rows": 6, "placeholder": '{"model": "e5-small", "latency_ms": 42}'})

    def prepare_value(self, value: Any) -> Any:
        return (json.dumps(value, indent=2, ensure_ascii=False) if value else "") if isinstance(value, dict) else value

    def clean(self, value: Any) -> dict[str, Any]:
        try:
            params = json.loads(super().clean(value) or "{}")
            json.dumps(params, allow_nan=False, ensure_ascii=False).encode()
        except (ValueError, RecursionError) as error:
            raise forms.ValidationError(f"This is not valid JSON: {terminal_text(str(error))}") from None
        if not isinstance(params, dict):
            raise forms.ValidationError('Give a JSON object, such as {"k1": 0.9}.')
        _check_storable(params, MAX_PARAMS_DEPTH)
        return params


def _check_storable(value: Any, depth: int) -> None:
    if depth < 0:
        raise forms.ValidationError(f"Nest parameters at most {MAX_PARAMS_DEPTH} deep.")
    if isinstance(value, str) and "\0" in value:
        raise forms.ValidationError("Null characters are not allowed.")
    for item in [*value, *value.values()] if isinstance(value, dict) else value if isinstance(value, list) else ():
        _check_storable(item, depth - 1)


class _ListField(forms.CharField):
    separator = "\n"

    def prepare_value(self, value: Any) -> Any:
        return self.separator.join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        parts = re.split(f"[\n{self.separator[0]}]", super().clean(value))
        items = list(dict.fromkeys(filter(None, map(str.strip, parts))))
        if len(items) > MAX_ITEMS:
            raise forms.ValidationError(f"List at most {MAX_ITEMS}.")
        for item in items:
            self.check_item(item)
        return items

    def check_item(self, item: str) -> None:
        if len(item) > MAX_TAG_LENGTH:
            raise forms.ValidationError(f"Keep each within {MAX_TAG_LENGTH} characters.")


class TagsField(_ListField):
    separator = ", "


class LinksField(_ListField):
    widget = forms.Textarea(attrs={"rows": 2})

    def check_item(self, item: str) -> None:
        if not re.match(r"https?://[\w-]+(:\d+)?(/\S*)?$", item):  # Django's check refuses an intranet's short names.
            URLValidator(["http", "https"], message="Each link must be an address that starts with http or https.")(
                item
            )


class DetailsForm(forms.Form):
    system = SystemNameField(
        label="System name", help_text="Your runs of the same name count as one system, and its latest is on the board."
    )
    params = ParamsField(
        label="Parameters",
        required=False,
        max_length=MAX_PARAMS_LENGTH,
        help_text="A JSON object. The board can show, filter, group and plot by them.",
    )
    tags = TagsField(required=False, help_text="Parted by commas.")
    description = forms.CharField(required=False, max_length=20_000, widget=forms.Textarea(attrs={"rows": 3}))
    commit = forms.CharField(required=False, max_length=100)
    dirty = forms.BooleanField(label="There were uncommitted changes", required=False)
    links = LinksField(required=False, max_length=20_000, help_text="One on each line.")
    author = forms.CharField(required=False, max_length=200, help_text="If it is not whoever uploaded it.")
    ran_at = forms.DateTimeField(
        label="Time",
        required=False,
        validators=[validate_year],
        help_text="When it was run, in UTC, if not when it was uploaded.",
    )


DETAILS = tuple(name for name in DetailsForm.base_fields if name != "system")
