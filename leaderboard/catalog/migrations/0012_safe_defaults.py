from django.db import migrations, models

VISIBILITIES = [
    ("public", "Public: anyone can read it"),
    ("signed-in", "Signed-in users"),
    ("private", "Private: its organisers, participants and viewers"),
]


class Migration(migrations.Migration):
    dependencies = [("catalog", "0011_proposals")]

    operations = [
        migrations.AlterField(
            "task", "visibility", models.CharField(choices=VISIBILITIES, default="private", max_length=20)
        ),
        migrations.AddField("task", "daily_quota", models.PositiveIntegerField(blank=True, default=10, null=True)),
        migrations.AddField("dataset", "was_revealed", models.BooleanField(default=False)),
        migrations.AddField("dataset", "awaits_phase", models.BooleanField(default=False)),
        migrations.AddField("dataset", "binary_relevance_threshold", models.FloatField(blank=True, null=True)),
        migrations.AddField("phase", "judgments_revealed", models.BooleanField(default=False)),
        migrations.AddField("judgments", "overwrites", models.BooleanField(default=False)),
        migrations.AddField("judgments", "as_written", models.BooleanField(default=False)),
        migrations.AddField(
            "benchmark", "former_tasks", models.ManyToManyField(blank=True, related_name="+", to="catalog.task")
        ),
    ]
