"""The form in which a user says which column is which, for a file that is already uploaded."""

from collections.abc import Mapping, Sequence
from typing import Any

from django import forms

from metrics.readers.columns.cells import ROLE_NAMES
from metrics.readers.columns.roles import NO_COLUMN
from metrics.readers.options import CHOICES, PART

_WITHOUT = {"grade": "No grades: every listed document is relevant", "score": "No scores", "rank": "No ranks"}


class ColumnsForm(forms.Form):
    """Its choices come from the refusal, which carries the file's first rows or the names of its parts."""

    def __init__(self, kind: str, errors: Sequence[Mapping[str, Any]], chosen: Mapping[str, str], data: Any = None):
        super().__init__(data, initial=dict(chosen))
        fault: Mapping[str, Any] = errors[0] if errors else {"code": "", "data": {}}
        self.chosen, self.table = chosen, fault["data"].get("table")
        if fault["code"] == "which_part":
            parts = [(name, name) for name in fault["data"]["choices"]]
            self.fields[PART] = forms.ChoiceField(label=fault["data"]["what"].capitalize(), choices=parts)
        elif self.table:
            first_row = dict(enumerate(self.table["sample"][0]))
            columns = [
                (f"#{at + 1}", f"{name or at + 1} ({first_row[at][:30]}, ...)")
                for at, name in enumerate(self.table["names"])
            ]
            for role in (role for role in CHOICES[kind] if role != PART):
                without = [(NO_COLUMN, _WITHOUT[role])] if role in _WITHOUT else []
                choices = [("", "Work it out"), *columns, *without]
                self.fields[role] = forms.ChoiceField(
                    label=ROLE_NAMES[role].capitalize(), choices=choices, required=False
                )

    @property
    def columns(self) -> dict[str, str]:
        earlier = {key: name for key, name in self.chosen.items() if key.rpartition(".")[2] not in self.fields}
        return earlier | {role: name for role, name in self.cleaned_data.items() if name}
