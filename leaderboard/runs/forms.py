from typing import Any

from django import forms
from django.core.files import File

from leaderboard.catalog.fields import ColumnsField
from leaderboard.files import upload_name
from leaderboard.runs.details import DETAILS, DetailsForm, SystemNameField
from leaderboard.runs.models import NAME_LENGTH
from leaderboard.runs.services import RunUpload
from metrics.readers.containers import FILE_ENDINGS, run_name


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


class OneRunForm(DetailsForm):
    file = forms.FileField(allow_empty_file=True)
    system = SystemNameField(required=False)
    columns = ColumnsField("run")

    @property
    def upload(self) -> RunUpload:
        data = self.cleaned_data
        details = {name: data[name] for name in (*DETAILS, "columns")}
        return RunUpload(data["file"], data["system"] or _name_from(data["file"]), details)
