from decimal import Decimal
from typing import Any

from django.db import migrations

import leaderboard.common.json_text


def as_uploaded(value: Any) -> Any:
    """jsonb wrote a large float out in full. A seed or a hash is no such round number, and stays an integer."""
    if isinstance(value, dict):
        return {name: as_uploaded(item) for name, item in value.items()}
    if isinstance(value, list):
        return [as_uploaded(item) for item in value]
    if type(value) is int and abs(value) >= 2**63 and value % 10**6 == 0:
        number = float(Decimal(value))
        return number if Decimal(repr(number)) == value else value
    return value


def restore_floats(apps: Any, editor: Any) -> None:
    if editor.connection.vendor == "postgresql":
        runs = apps.get_model("runs", "Run").objects
        for run, params in runs.filter(params__regex="[0-9]{13}000000").values_list("id", "params").iterator(100):
            runs.filter(id=run).update(params=as_uploaded(params))


def back_to_jsonb(apps: Any, editor: Any) -> None:
    """When this migration is undone, Django would leave this cast out."""
    if editor.connection.vendor == "postgresql":
        editor.execute("ALTER TABLE runs_run ALTER COLUMN params TYPE jsonb USING params::jsonb")


class Migration(migrations.Migration):
    dependencies = [("runs", "0005_outages")]

    operations = [
        migrations.AlterField(
            model_name="run",
            name="params",
            field=leaderboard.common.json_text.JSONTextField(blank=True, default=dict),
        ),
        migrations.RunPython(restore_floats, back_to_jsonb),
    ]
