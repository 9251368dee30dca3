from typing import Any

from django.db import migrations


def keep_quotas_off(apps: Any, schema_editor: Any) -> None:
    """A campaign that is under way gets no new limit. Any other task has it from when it hides its judgments."""
    apps.get_model("catalog", "Task").objects.filter(hidden_judgments=True).update(daily_quota=None)


def keep_accepted_merges(apps: Any, schema_editor: Any) -> None:
    apps.get_model("catalog", "Judgments").objects.filter(asks_first=False).update(overwrites=True)


def list_datasets(apps: Any, schema_editor: Any) -> None:
    for phase in apps.get_model("catalog", "Phase").objects.filter(all_datasets=True):
        phase.datasets.set(phase.task.datasets.all())


def mark_revealed(apps: Any, schema_editor: Any) -> None:
    """Only the audit log says when judgments were revealed."""
    for dataset in apps.get_model("catalog", "Dataset").objects.all():
        texts = ["Revealed the judgments.", f"Revealed the judgments of {dataset.name}."]
        entry = dataset.task.audit_log.filter(text__in=texts, created_at__gte=dataset.created_at).order_by("id").last()
        if entry:
            dataset.was_revealed = True
            dataset.save(update_fields=["was_revealed"])
            dataset.task.phases.filter(datasets=dataset, closes_at__lte=entry.created_at).update(
                judgments_revealed=True
            )


class Migration(migrations.Migration):
    dependencies = [("catalog", "0012_safe_defaults")]

    operations = [
        migrations.RunPython(step, migrations.RunPython.noop)
        for step in (keep_quotas_off, keep_accepted_merges, list_datasets, mark_revealed)
    ]
