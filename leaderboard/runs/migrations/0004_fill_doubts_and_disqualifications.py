from typing import Any

from django.db import migrations
from django.utils import timezone

DOUBTS = ("no_judged_documents", "scores_like_grades", "maybe_swapped")


def date_disqualifications(apps: Any, schema_editor: Any) -> None:
    """Only the audit log had the time."""
    log = apps.get_model("catalog", "AuditEntry").objects.order_by("id")
    for run in apps.get_model("runs", "Run").objects.exclude(disqualified=""):
        entry = log.filter(text__startswith=f"Disqualified run {run.id} (").last()
        run.disqualified_at = entry.created_at if entry else timezone.now()
        run.save(update_fields=["disqualified_at"])


def mark_doubtful_scorings(apps: Any, schema_editor: Any) -> None:
    """They get the warning, but stay on their boards."""
    scorings = apps.get_model("runs", "Scoring").objects
    rows = scorings.values_list("id", "notes").iterator()
    for scoring in [scoring for scoring, notes in rows if any(found["code"] in DOUBTS for found in notes)]:
        scorings.filter(id=scoring).update(doubtful=True)


class Migration(migrations.Migration):
    dependencies = [("runs", "0003_doubts_and_past_states"), ("catalog", "0005_rules_and_doubts")]

    operations = [
        migrations.RunPython(date_disqualifications, migrations.RunPython.noop),
        migrations.RunPython(mark_doubtful_scorings, migrations.RunPython.noop),
    ]
