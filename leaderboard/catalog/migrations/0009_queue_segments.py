from typing import Any

from django.db import migrations

BACKGROUND = 1


def queue_backfills(apps: Any, editor: Any) -> None:
    backfill, judgments = (apps.get_model("catalog", name) for name in ("SegmentsBackfill", "Judgments"))
    with_texts = judgments.objects.filter(status="done").exclude(query_texts="")
    datasets = with_texts.order_by("dataset").values_list("dataset", flat=True).distinct()
    backfill.objects.bulk_create(backfill(dataset_id=dataset, priority=BACKGROUND) for dataset in datasets)


class Migration(migrations.Migration):
    dependencies = [("catalog", "0008_segments")]
    operations = [migrations.RunPython(queue_backfills, migrations.RunPython.noop)]
