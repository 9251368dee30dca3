from datetime import datetime
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from django import forms
from django.utils import timezone

from leaderboard.accounts.services import find_user
from leaderboard.catalog.models import Dataset, Phase, Task
from leaderboard.runs.entrants import Entrant
from leaderboard.web.forms import validate_year

_AREAS = ("Africa", "America", "Antarctica", "Asia", "Atlantic", "Australia", "Europe", "Indian", "Pacific")
MOST = 1_000_000


@cache
def _zones() -> list[tuple[str, str]]:
    places = sorted(name for name in available_timezones() if name.partition("/")[0] in _AREAS)
    return [("UTC", "UTC"), ("Etc/GMT+12", "Anywhere on Earth (UTC-12)"), *((name, name) for name in places)]


class MomentField(forms.DateTimeField):
    """In the time zone that is active while its form is drawn or checked."""

    widget = forms.DateTimeInput(attrs={"type": "datetime-local", "step": 1}, format="%Y-%m-%dT%H:%M:%S")
    default_error_messages = {"invalid": "Give a date and a time."}
    default_validators = [validate_year]

    def to_python(self, value: Any) -> datetime | None:
        try:
            return super().to_python(value)
        except OverflowError:
            return datetime.max


class DatasetsField(forms.ModelMultipleChoiceField[Dataset]):
    widget = forms.CheckboxSelectMultiple

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(Dataset.objects.none(), required=False, **kwargs)

    def label_from_instance(self, obj: Dataset) -> str:
        return obj.name


class SettingsForm(forms.ModelForm[Task]):
    revealed = DatasetsField(
        label="Except for these datasets", help_text="Such as a development set, or a test set once it is over."
    )

    class Meta:
        model = Task
        fields = ("hidden_judgments", "revealed", "invitation_only", "rules_page")
        labels = {
            "hidden_judgments": "Hide the judgments",
            "invitation_only": "By invitation only",
            "rules_page": "Rules",
        }
        help_texts = {
            "hidden_judgments": "All but the organisers get mean scores alone. Untick it to reveal them.",
            "invitation_only": "Only participants can upload runs, not every signed-in user.",
            "rules_page": "Markdown, shown as a page of the task. HTML is shown as text.",
        }
        widgets = {"rules_page": forms.Textarea(attrs={"rows": 6})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["revealed"].queryset = self.instance.datasets.all()  # type: ignore[attr-defined]
        self.initial["revealed"] = list(self.instance.datasets.filter(revealed=True))


class PhaseForm(forms.ModelForm[Phase]):
    opens_at = MomentField(label="Opens")
    closes_at = MomentField(
        label="Closes", required=False, help_text="An upload counts if it has arrived in full before this moment."
    )
    time_zone = forms.ChoiceField(choices=_zones, help_text="Of these two times. Everyone sees them in their own.")
    datasets = DatasetsField(help_text="With none ticked, it is for all of them.")
    daily_quota = forms.IntegerField(
        label="Submissions a day",
        required=False,
        min_value=1,
        max_value=MOST,
        help_text="For each team. Days are in UTC.",
    )
    total_quota = forms.IntegerField(label="Submissions in all", required=False, min_value=1, max_value=MOST)
    official_runs = forms.IntegerField(
        min_value=1, max_value=MOST, help_text="How many runs a team can pick on each dataset, for the final board."
    )

    class Meta:
        model = Phase
        fields = (
            "name",
            "opens_at",
            "closes_at",
            "time_zone",
            "datasets",
            "blind",
            "daily_quota",
            "total_quota",
            "official_runs",
        )
        help_texts = {
            "blind": "Until you publish the results, a team sees only that its run was valid. It hides the judgments."
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["datasets"].queryset = self.instance.task.datasets.all()  # type: ignore[attr-defined]
        if not self.instance.pk and not self.is_bound:
            self.fields["time_zone"].widget.attrs["data-own-zone"] = True

    def full_clean(self) -> None:
        zone = self.data.get("time_zone", "")
        with timezone.override(ZoneInfo(zone if zone in dict(_zones()) else "UTC")):
            super().full_clean()

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if data.get("opens_at") and data.get("closes_at") and data["closes_at"] <= data["opens_at"]:
            self.add_error("closes_at", "It must close after it opens.")
        return data


class ExtensionForm(forms.Form):
    """To be drawn and checked in the phase's time zone."""

    entrant = forms.CharField(
        label="Team",
        max_length=150,
        widget=forms.TextInput(attrs={"list": "entrants"}),
        help_text="A team's name, or a user's.",
    )
    closes_at = MomentField(label="Closes for them", required=False)

    def __init__(self, data: Any, phase: Phase) -> None:
        super().__init__(data)
        self.phase = phase
        zone = dict(_zones()).get(phase.time_zone, phase.time_zone)
        self.fields["closes_at"].help_text = f"In the time zone {zone}. Left blank, their extension is withdrawn."

    def clean_entrant(self) -> Entrant:
        name = self.cleaned_data["entrant"]
        if team := self.phase.task.teams.filter(name__iexact=name).first():
            return Entrant(team=team)
        if user := find_user(name):
            has_own = self.phase.extensions.filter(user=user).exists()
            return Entrant(user=user) if has_own else Entrant.of(user, self.phase.task)
        raise forms.ValidationError(f"There is no team in this task, and no user, named {name}.")

    def clean_closes_at(self) -> datetime | None:
        closes_at, usual = self.cleaned_data["closes_at"], self.phase.closes_at
        if closes_at and (usual is None or closes_at <= usual):
            raise forms.ValidationError("Give a time after the phase's own closing time.")
        return closes_at


class TeamForm(forms.Form):
    name = forms.CharField(label="Team name", max_length=100)

    def clean_name(self) -> str:
        name = " ".join(self.cleaned_data["name"].split())
        if not name.isprintable():
            raise forms.ValidationError("Use only characters that can be seen.")
        return name


class DisqualifyForm(forms.Form):
    reason = forms.CharField(max_length=1000, help_text="Its team and the organisers see this.")


class PublishForm(forms.Form):
    comment = forms.CharField(
        required=False, max_length=1000, help_text="Shown above the board, such as why it was corrected."
    )
