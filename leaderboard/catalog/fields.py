"""Form fields for a task's settings. Each turns plain text into the stored value and back."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms

from leaderboard.accounts.models import User
from leaderboard.accounts.services import find_user
from metrics import InputError
from metrics.measures.names import parse_metrics
from metrics.model.conventions import ANY_GRADE, parse_threshold, show_grade
from metrics.readers.options import parse_columns

MAX_METRICS = 30
MAX_THRESHOLDS = 12
MAX_LABEL_LENGTH = 60
MAX_USERS = 10_000


@contextmanager
def _as_form_error() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise forms.ValidationError(str(error)) from None


def _words(text: str, most: int) -> list[str]:
    words = [word for word in re.split(r"[,;\s]+", text) if word]
    if len(words) > most:
        raise forms.ValidationError(f"List at most {most}.")
    return words


class ThresholdField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return ("" if value == ANY_GRADE else show_grade(value)) if isinstance(value, float) else value

    def clean(self, value: Any) -> float:
        with _as_form_error():
            return parse_threshold(text) if (text := super().clean(value)) else ANY_GRADE


class ThresholdsField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(map(show_grade, value)) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[float]:
        with _as_form_error():
            return sorted({parse_threshold(word) for word in _words(super().clean(value), MAX_THRESHOLDS)})


class MetricsField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        text = super().clean(value)
        _words(text, MAX_METRICS)
        with _as_form_error():
            return [metric.name for metric in parse_metrics(text)] if text else []


class GradeLabelsField(forms.CharField):
    widget = forms.Textarea(attrs={"rows": 4, "placeholder": "3 = essential\n2 = secondary\n1 = nice to have"})

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return "\n".join(f"{grade} = {value[grade]}" for grade in sorted(value, key=float, reverse=True))

    def clean(self, value: Any) -> dict[str, str]:
        labels: dict[str, str] = {}
        for line in filter(None, map(str.strip, super().clean(value).splitlines())):
            match = re.fullmatch(r"(-?[0-9]+(?:[.,][0-9]+)?(?:e[-+]?[0-9]+)?)(?:\s*[=:,]\s*|\s+)([^\s=:].*)", line)
            if not match or not math.isfinite(number := float(match[1].replace(",", "."))):
                raise forms.ValidationError(f'Write "{line[:80]}" as a grade and its name, such as 3 = essential.')
            grade, label = show_grade(number), match[2]
            if grade in labels or label.casefold() in map(str.casefold, labels.values()):
                raise forms.ValidationError(f'"{line[:80]}" repeats a grade or a name.')
            if len(label) > MAX_LABEL_LENGTH:
                raise forms.ValidationError(f"Keep each name within {MAX_LABEL_LENGTH} characters.")
            labels[grade] = label
        return labels


class UsersField(forms.CharField):
    def clean(self, value: Any) -> list[User]:
        users = {name: find_user(name) for name in _words(super().clean(value), MAX_USERS)}
        if unknown := [name for name, user in users.items() if user is None]:
            raise forms.ValidationError(f"There is no user named {', '.join(unknown)}.")
        return [user for user in users.values() if user]


class ColumnsField(forms.CharField):
    def __init__(self, kind: str) -> None:
        super().__init__(required=False, max_length=2000, widget=forms.HiddenInput)
        self.kind = kind

    def clean(self, value: Any) -> dict[str, str]:
        with _as_form_error():
            columns = parse_columns(super().clean(value), [self.kind])
        if not "".join(columns.values()).isprintable():
            raise forms.ValidationError("Name such a column by its number.")
        return columns
