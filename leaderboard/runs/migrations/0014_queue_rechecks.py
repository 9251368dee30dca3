from typing import Any

from django.db import migrations

BACKGROUND = 1


def store_code_pages(apps: Any, editor: Any) -> None:
    """A file that was not Unicode was read as cp1252, which only a note said."""
    for model in (apps.get_model("catalog", "Judgments"), apps.get_model("runs", "StoredRanks")):
        for row in model.objects.filter(notes__icontains="assumed_code_page").only("reading", "notes"):
            if row.reading and any(found["code"] == "assumed_code_page" for found in row.notes):
                model.objects.filter(id=row.id).update(reading=row.reading | {"code_page": "cp1252"})


def queue_rechecks(apps: Any, editor: Any) -> None:
    recheck, dataset = apps.get_model("runs", "Recheck"), apps.get_model("catalog", "Dataset")
    datasets = dataset.objects.exclude(shown_key=None).order_by("id").values_list("id", flat=True)
    recheck.objects.bulk_create(recheck(dataset_id=one, priority=BACKGROUND) for one in datasets)


class Migration(migrations.Migration):
    dependencies = [("runs", "0013_checks_on_input")]
    operations = [
        migrations.RunPython(store_code_pages, migrations.RunPython.noop),
        migrations.RunPython(queue_rechecks, migrations.RunPython.noop),
    ]
