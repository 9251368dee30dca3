import hashlib
from collections.abc import Mapping
from typing import Any

from django import forms
from django.utils.text import slugify

from leaderboard.accounts.models import User
from leaderboard.catalog import fields
from leaderboard.catalog.models import SLUG_LENGTH, Judgments, Role, Task, default_metrics, validate_slug
from leaderboard.common.files import upload_name
from metrics.model.conventions import GAINS, NO_POSITIVE_RULES, PRESETS, show_grade
from metrics.readers.columns.grades import fold
from metrics.readers.io.containers import run_name

_SLUG_HELP = "Used in addresses and in the API. Left blank, it is made from the name."
_ROLE_FIELDS = {"viewers": Role.VIEWER, "participants": Role.PARTICIPANT, "organisers": Role.ORGANISER}
_FOLLOW_PRESET = ("", "As the preset has it")


def _slug_from(name: str) -> str:
    return slugify(name)[:SLUG_LENGTH].strip("-_")


def slug_or_name(data: Mapping[str, Any]) -> str:
    slug: str = data["slug"] or _slug_from(data.get("name", ""))
    if not slug and "name" in data:
        raise forms.ValidationError("Give a short name in Latin letters or digits.")
    return slug


class TaskForm(forms.ModelForm[Task]):
    """Validates a task for the site's form, Django's admin and the API."""

    slug = forms.SlugField(label="Short name", required=False, max_length=SLUG_LENGTH, help_text=_SLUG_HELP)
    grade_labels = fields.GradeLabelsField(
        required=False, max_length=5000, help_text="A grade and its name on each line. Pages then use the names."
    )
    binary_relevance_threshold = fields.ThresholdField(
        label="Relevant from grade",
        required=False,
        widget=forms.TextInput(attrs={"placeholder": "any grade above 0", "inputmode": "decimal"}),
        help_text="MAP, MRR, recall and the other binary metrics count a document as relevant from this grade up. "
        "nDCG uses the grades themselves and ignores it. Readers can switch to any other threshold on the board.",
    )
    metrics = fields.MetricsField(
        initial=default_metrics,
        help_text="The board's columns; the first ranks it. Other tools' spellings, such as ndcg_cut_10, work too.",
    )
    primary_metric = fields.MetricsField(
        required=False, help_text="The board is ranked by this one. Left blank, it is the first of the list."
    )
    preset = forms.ChoiceField(
        choices=[
            (
                name,
                f"{name}: gain is {GAINS[rules.gain]}; a query with nothing relevant "
                f"{NO_POSITIVE_RULES[rules.no_positive]}",
            )
            for name, rules in PRESETS.items()
        ],
        initial="default",
        help_text="Tools differ on nDCG's gain, and on a query that has no relevant document. "
        "Choose trec_eval or workrb to match the numbers published with those tools.",
    )
    gain = forms.ChoiceField(label="nDCG's gain", required=False, choices=[_FOLLOW_PRESET, *GAINS.items()])
    no_positive = forms.ChoiceField(
        label="A query with no relevant document", required=False, choices=[_FOLLOW_PRESET, *NO_POSITIVE_RULES.items()]
    )
    duplicates = forms.ChoiceField(
        choices=[("resolve", "Keep the first grade or the best place, with a note"), ("raise", "Refuse the file")],
        initial="resolve",
        help_text="When a file lists the same document twice for a query. Runs that have scores keep them.",
    )
    extra_thresholds = fields.ThresholdsField(
        required=False,
        help_text="Only for judgments with more than 12 different grades, which are scored on a grid of thresholds: "
        "more points for that grid.",
    )
    organisers = fields.UsersField(
        required=False, help_text="User names. They can edit the task and all that is in it."
    )
    participants = fields.UsersField(
        required=False, help_text="User names. They can see a private task and upload runs."
    )
    viewers = fields.UsersField(
        required=False, help_text="User names. They can see a private task, and upload nothing."
    )
    revision = forms.CharField(required=False, widget=forms.HiddenInput)

    class Meta:
        model = Task
        fields = (
            "name",
            "slug",
            "description",
            "grade_labels",
            "binary_relevance_threshold",
            "metrics",
            "primary_metric",
            "preset",
            "gain",
            "no_positive",
            "duplicates",
            "extra_thresholds",
            "visibility",
            "dataset_uploaders",
        )
        labels = {"dataset_uploaders": "Who may add datasets"}
        help_texts = {"description": "What is ranked, for whom, and where the judgments come from."}
        widgets = {"description": forms.Textarea(attrs={"rows": 3})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:
            self.fields["slug"].disabled = True
            self.fields["slug"].help_text = "Fixed, so that links to the task keep working."
            for field, role in _ROLE_FIELDS.items():
                names = self.instance.memberships.filter(role=role).values_list("user__username", flat=True)
                self.initial[field] = ", ".join(sorted(names))
            self.fields["viewers"].disabled = self.is_bound and "viewers" not in self.data  # Not sent: unchanged.
            self.initial["revision"] = hashlib.sha256(repr(sorted(self.initial.items())).encode()).hexdigest()

    def clean_grade_labels(self) -> dict[str, str]:
        """A word that judgments were read by keeps its grade, or the pages would misname the stored grades."""
        labels: dict[str, str] = self.cleaned_data["grade_labels"]
        grades = {fold(label): float(grade) for grade, label in labels.items()}
        versions = Judgments.objects.filter(dataset__task=self.instance.pk or 0)
        for dataset, words in versions.values_list("dataset__name", "reading__task_labels"):
            for word, grade in (words or {}).items():
                if grades.get(word, grade) != grade:
                    raise forms.ValidationError(
                        f'The judgments of {dataset} were read with "{word}" as grade {show_grade(grade)}. '
                        "To give that word another grade, delete the dataset and upload it again."
                    )
        return labels

    def clean_slug(self) -> str:
        return slug_or_name(self.cleaned_data)

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if data.get("revision") and data["revision"] != self.initial.get("revision"):
            raise forms.ValidationError(
                "Someone has changed this task since you opened the form. Open it again, so as not to undo "
                "their change."
            )
        primary = data.get("primary_metric", [])
        if len(primary) > 1:
            self.add_error("primary_metric", "Name one metric.")
        elif "metrics" in data:
            data["metrics"] = list(dict.fromkeys(primary + data["metrics"]))
        super().clean()
        return data

    @property
    def roles(self) -> dict[User, str]:
        """Someone who is named twice gets the higher role."""
        return {user: role.value for field, role in _ROLE_FIELDS.items() for user in self.cleaned_data[field]}


class DatasetForm(forms.Form):
    judgments = forms.FileField(
        allow_empty_file=True,
        help_text="As you have them: TREC qrels, CSV, Excel, JSON, Parquet, or a whole BEIR folder as one zip.",
    )
    name = forms.CharField(
        required=False, max_length=200, help_text="Such as a language or a split. Left blank, it is the file's name."
    )
    queries = forms.FileField(
        label="Query texts", required=False, allow_empty_file=True, help_text="TSV, CSV, JSON Lines or TREC topics."
    )
    documents = forms.FileField(
        label="Document texts",
        required=False,
        allow_empty_file=True,
        help_text="Shown beside a query's results. A rating sheet with titles or descriptions can be given here too.",
    )
    slug = forms.SlugField(
        label="Short name", required=False, max_length=SLUG_LENGTH, validators=[validate_slug], help_text=_SLUG_HELP
    )
    description = forms.CharField(required=False, max_length=20_000, widget=forms.Textarea(attrs={"rows": 2}))
    columns = fields.ColumnsField("judgments")

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if not self.errors:
            data["name"] = data["name"] or data["slug"] or run_name(upload_name(data["judgments"]))[:200]
            data["slug"] = data["slug"] or _slug_from(data["name"].replace(".", "-"))
            if not data["slug"]:
                self.add_error("slug", "Give a short name in Latin letters or digits.")
        return data


class DatasetChangeForm(forms.Form):
    name = forms.CharField(max_length=200, help_text="Its address stays the same.")
    description = DatasetForm.base_fields["description"]
    queries = DatasetForm.base_fields["queries"]
    documents = DatasetForm.base_fields["documents"]


class JudgmentsForm(forms.Form):
    judgments = forms.FileField(allow_empty_file=True, help_text="In any format that a dataset can have.")
    mode = forms.ChoiceField(
        label="The file holds",
        choices=[
            ("", "Choose one"),
            ("merge", "Additions: merge them in, and where a pair is judged already, take the new grade"),
            ("replace", "All the judgments: replace the current ones"),
        ],
    )
    comment = forms.CharField(required=False, max_length=500, help_text="Why they changed, for the list of versions.")
    columns = fields.ColumnsField("judgments")
