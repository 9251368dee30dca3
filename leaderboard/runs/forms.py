import json
from typing import Any

from django import forms
from django.core.files import File

from leaderboard.catalog.fields import ColumnsField
from leaderboard.escaping import terminal_text
from leaderboard.files import upload_name
from leaderboard.runs.models import NAME_LENGTH
from leaderboard.runs.services import RunUpload
from metrics.readers.containers import FILE_ENDINGS, run_name

MAX_PARAMS_LENGTH = 100_000
MAX_PARAMS_DEPTH = 20


class SystemNameField(forms.CharField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(max_length=NAME_LENGTH, **kwargs)

    def to_python(self, value: Any) -> str:
        return " ".join((super().to_python(value) or "").split())


def _name_from(file: "File[Any]") -> str:
    return " ".join(run_name(upload_name(file)).split())[:NAME_LENGTH] or "unnamed"


class _FilesInput(forms.FileInput):
    allow_multiple_selected = True


class _FilesField(forms.FileField):
    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        return [forms.FileField.clean(self, file, initial) for file in data or [None]]


class _NamesInput(forms.TextInput):
    """The page's script adds one input of this name for each file."""

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[str]:
        return list(data.getlist(name))


class UploadRunsForm(forms.Form):
    file = _FilesField(allow_empty_file=True, widget=_FilesInput(attrs={"data-endings": FILE_ENDINGS}))
    system = forms.Field(required=False, widget=_NamesInput)

    def clean(self) -> dict[str, Any]:
        files = self.cleaned_data.get("file", [])
        names = [SystemNameField(required=False).clean(name) for name in self.cleaned_data["system"]]
        if any(names) and len(names) != len(files):
            raise forms.ValidationError("Give a system name for each file, or none to use the files' names.")
        named = zip(files, names if any(names) else [""] * len(files), strict=True)
        return {"uploads": [RunUpload(file, name or _name_from(file)) for file, name in named]}


class OneRunForm(forms.Form):
    file = forms.FileField(allow_empty_file=True)
    system = SystemNameField(required=False)
    params = forms.CharField(required=False, max_length=MAX_PARAMS_LENGTH)
    columns = ColumnsField("run")

    def clean_params(self) -> dict[str, Any]:
        try:
            params = json.loads(self.cleaned_data["params"] or "{}")
            json.dumps(params, allow_nan=False, ensure_ascii=False).encode()
        except (ValueError, RecursionError) as error:
            raise forms.ValidationError(f"This is not valid JSON: {terminal_text(str(error))}") from None
        if not isinstance(params, dict):
            raise forms.ValidationError('Give a JSON object, such as {"k1": 0.9}.')
        _check_storable(params, MAX_PARAMS_DEPTH)
        return params

    @property
    def upload(self) -> RunUpload:
        data = self.cleaned_data
        return RunUpload(data["file"], data["system"] or _name_from(data["file"]), data["params"], data["columns"])


def _check_storable(value: Any, depth: int) -> None:
    if depth < 0:
        raise forms.ValidationError(f"Nest parameters at most {MAX_PARAMS_DEPTH} deep.")
    if isinstance(value, str) and "\0" in value:
        raise forms.ValidationError("Null characters are not allowed.")
    for item in [*value, *value.values()] if isinstance(value, dict) else value if isinstance(value, list) else ():
        _check_storable(item, depth - 1)


class RenameForm(forms.Form):
    system = SystemNameField(
        label="System name", help_text="Your runs of the same name count as one system, and its latest is on the board."
    )
