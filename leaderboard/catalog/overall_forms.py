"""Forms that say how scores are averaged: over a task's datasets, and over a benchmark's tasks."""

import re
from typing import Any

from django import forms

from leaderboard.catalog.forms import slug_or_name
from leaderboard.catalog.models import Benchmark, Dataset, Task

MAX_GROUPS, MAX_GROUP_LENGTH = 10, 60


class GroupsField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def has_changed(self, initial: Any, data: Any) -> bool:
        return super().has_changed(self.prepare_value(initial), data)

    def clean(self, value: Any) -> list[str]:
        names = list(dict.fromkeys(filter(None, (" ".join(n.split()) for n in re.split("[,;]", super().clean(value))))))
        if len(names) > MAX_GROUPS or any(len(name) > MAX_GROUP_LENGTH for name in names):
            raise forms.ValidationError(f"Name at most {MAX_GROUPS} groups, each within {MAX_GROUP_LENGTH} characters.")
        return names


class DatasetPlaceForm(forms.ModelForm[Dataset]):
    groups = GroupsField(required=False)

    class Meta:
        model = Dataset
        fields = ("counts", "groups")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["counts"].widget.attrs["aria-label"] = f"{self.instance.name} counts"
        self.fields["groups"].widget.attrs["aria-label"] = f"Groups of {self.instance.name}"


class BenchmarkForm(forms.ModelForm[Benchmark]):
    slug = forms.SlugField(
        label="Short name", required=False, help_text="For its address. Left blank, it is made from the name."
    )
    tasks = forms.ModelMultipleChoiceField(
        Task.objects.all(),
        widget=forms.CheckboxSelectMultiple,
        help_text="Only those who can see all of these can see the benchmark.",
    )

    class Meta:
        model = Benchmark
        fields = ("name", "slug", "description", "tasks")
        widgets = {"description": forms.Textarea(attrs={"rows": 3})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:
            self.fields["slug"].disabled = True
            self.fields["slug"].help_text = "Fixed, so that links to the benchmark keep working."

    def clean_slug(self) -> str:
        return slug_or_name(self.cleaned_data)
