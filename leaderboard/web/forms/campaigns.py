"""Forms for organisers and teams."""

from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.http import HttpRequest
from django.utils import timezone

from leaderboard.campaigns.shared.editable import phase_snapshot, time_zones
from leaderboard.catalog.models import Phase, Task
from leaderboard.catalog.shared.task_settings import task_snapshot
from leaderboard.web.forms.base import EditForm, RowsField, ServiceForm
from leaderboard.web.forms.tasks import setting_fields


class MomentField(forms.DateTimeField):
    """A date and time, in the zone that is active while its form is drawn or checked."""

    widget = forms.DateTimeInput(attrs={"type": "datetime-local", "step": 1}, format="%Y-%m-%dT%H:%M:%S")
    default_error_messages = {"invalid": "Give a date and a time."}

    def to_python(self, value: Any) -> datetime | None:
        try:
            return super().to_python(value)
        except OverflowError:
            return datetime.max


class SettingsForm(EditForm):
    def __init__(self, request: HttpRequest, task: Task) -> None:
        self.task = task
        super().__init__(request, task_snapshot(task))
        if not task.rules_page:  # New rules are to be accepted. A campaign that has rules goes on as it was.
            self.initial["require_acceptance"] = True

    def adapt_fields(self) -> None:
        self.fields |= setting_fields("campaign")
        listed = self.fields["revealed"]
        self.fields["revealed"] = RowsField(label=listed.label, help_text=listed.help_text, required=False)
        self.offer("revealed", self.task.datasets.all())


class PhaseForm(EditForm):
    name = forms.CharField()
    opens_at = MomentField(label="Opens")
    closes_at = MomentField(
        label="Closes",
        required=False,
        help_text="An upload must arrive in full before this moment. Moving it back takes out no accepted run.",
    )
    time_zone = forms.ChoiceField(
        choices=lambda: list(time_zones().items()), help_text="Of these two times. Everyone sees them in their own."
    )
    datasets = RowsField(required=False)
    blind = forms.BooleanField(
        required=False,
        help_text="Until you publish the results, a team sees only that its run was valid. It hides the judgments.",
    )
    daily_quota = forms.IntegerField(
        label="Submissions a day", required=False, min_value=1, help_text="For each team. Days are in UTC."
    )
    total_quota = forms.IntegerField(label="Submissions in all", required=False, min_value=1)
    official_runs = forms.IntegerField(
        initial=1, min_value=1, help_text="How many runs a team can pick on each dataset, for the final board."
    )

    def __init__(self, request: HttpRequest, task: Task, phase: Phase | None) -> None:
        self.task = task
        super().__init__(request, phase_snapshot(phase) if phase else None)
        if not phase and not self.is_bound:
            self.fields["time_zone"].widget.attrs["data-own-zone"] = True
            self.initial["datasets"] = [dataset.id for dataset in task.datasets.all() if not dataset.phases]
        self.fields["datasets"].help_text = (
            f"With none ticked, {'the list stays as it is' if phase else 'it has all of these'}. "
            "A dataset that is added later is in no phase until you tick it."
        )
        if task.daily_quota:
            default = f"With both left blank, hidden judgments allow {task.daily_quota} a day."
            self.fields["total_quota"].help_text = default

    def adapt_fields(self) -> None:
        self.offer("datasets", self.task.datasets.all())

    @property
    def zone(self) -> ZoneInfo:
        name = (self.data if self.is_bound else self.initial).get("time_zone", "")
        return ZoneInfo(name if name in time_zones() else "UTC")

    def full_clean(self) -> None:
        with timezone.override(self.zone):
            super().full_clean()


class ExtensionForm(ServiceForm):
    """Draw and check this form in the phase's time zone."""

    entrant = forms.CharField(
        label="Team", widget=forms.TextInput(attrs={"list": "entrants"}), help_text="A team's name, or a user's."
    )
    closes_at = MomentField(label="Closes for them", required=False)

    def __init__(self, request: HttpRequest, phase: Phase) -> None:
        super().__init__(request)
        zone = time_zones().get(phase.time_zone, phase.time_zone)
        self.fields["closes_at"].help_text = f"In the time zone {zone}. Left blank, their extension is withdrawn."


class TeamForm(ServiceForm):
    name = forms.CharField(label="Team name")


class DisqualifyForm(EditForm):
    reason = forms.CharField(help_text="Its team and the organisers see this.")

    def adapt_fields(self) -> None:
        self.fields["reason"].required = "reinstate" not in self.data


class PublishForm(EditForm):
    also_shows = ["board", "results"]

    comment = forms.CharField(required=False, help_text="Shown above the board, such as why it was corrected.")
