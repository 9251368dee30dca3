from typing import Any

from django.db import migrations

BACKGROUND = 1


def queue_backfills(apps: Any, editor: Any) -> None:
    backfill, scoring = (apps.get_model("runs", name) for name in ("Backfill", "Scoring"))
    keys = scoring.objects.filter(status="done").order_by("-key").values_list("key", flat=True).distinct()
    backfill.objects.bulk_create(backfill(key_id=key, priority=BACKGROUND) for key in keys)


class Migration(migrations.Migration):
    dependencies = [("runs", "0008_judged_only")]
    operations = [migrations.RunPython(queue_backfills, migrations.RunPython.noop)]
