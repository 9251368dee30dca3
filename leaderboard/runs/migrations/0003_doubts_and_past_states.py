import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0002_campaigns"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="disqualified_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="has_given_name",
            field=models.BooleanField(default=True),
        ),
        migrations.AddField(
            model_name="scoring",
            name="doubtful",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="scoring",
            name="held",
            field=models.BooleanField(default=False),
        ),
        migrations.CreateModel(
            name="PastState",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("until", models.DateTimeField()),
                ("values", models.JSONField()),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="past_states", to="runs.run"
                    ),
                ),
            ],
        ),
    ]
