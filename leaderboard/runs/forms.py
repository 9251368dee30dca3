from collections.abc import Sequence
from typing import Any

from django import forms
from django.core.files import File

from leaderboard.catalog.fields import ColumnsField
from leaderboard.catalog.models import Phase
from leaderboard.common.files import upload_name
from leaderboard.runs.details import DETAILS, DetailsForm, SystemNameField
from leaderboard.runs.models import NAME_LENGTH
from leaderboard.runs.services import RunUpload
from metrics.readers.io.containers import FILE_ENDINGS, run_name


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
    baseline = forms.BooleanField(label="These are baselines", required=False)

    def __init__(self, *args: Any, offer_baseline: bool = False) -> None:
        super().__init__(*args)
        if not offer_baseline:
            del self.fields["baseline"]

    def clean(self) -> dict[str, Any]:
        files = self.cleaned_data.get("file", [])
        names = [SystemNameField(required=False).clean(name) for name in self.cleaned_data["system"]]
        if any(names) and len(names) != len(files):
            raise forms.ValidationError("Give a system name for each file, or none to use the files' names.")
        named = zip(files, names if any(names) else [""] * len(files), strict=True)
        details = {"baseline": self.cleaned_data.get("baseline", False)}
        return {"uploads": [RunUpload(file, name or _name_from(file), details) for file, name in named]}


class OneRunForm(DetailsForm):
    file = forms.FileField(allow_empty_file=True)
    system = SystemNameField(required=False)
    columns = ColumnsField("run")

    @property
    def upload(self) -> RunUpload:
        data = self.cleaned_data
        details = {name: data[name] for name in (*DETAILS, "columns")}
        return RunUpload(data["file"], data["system"] or _name_from(data["file"]), details)


class SubmissionForm(forms.Form):
    file = forms.FileField(
        label="Archive", allow_empty_file=True, help_text="A zip or tar with a file for each dataset."
    )
    system = SystemNameField(label="System name", required=False, help_text="Left blank, it is the archive's name.")
    phase = forms.IntegerField(required=False, widget=forms.HiddenInput)

    def __init__(self, *args: Any, phases: Sequence[Phase] = ()) -> None:
        super().__init__(*args)
        if len(phases) > 1:
            self.fields["phase"].widget = forms.Select(choices=[(phase.id, phase.name) for phase in reversed(phases)])
        elif phases:  # So that an upload that ends after the deadline does not land in the next phase.
            self.initial["phase"] = phases[0].id

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        return data if self.errors else data | {"system": data["system"] or _name_from(data["file"])}
