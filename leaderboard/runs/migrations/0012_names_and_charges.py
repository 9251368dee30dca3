from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("runs", "0011_judges"), ("catalog", "0014_one_rule")]

    operations = [
        migrations.AddField("run", "taken_name", models.CharField(blank=True, max_length=200)),
        migrations.AlterField(
            "charge",
            "phase",
            models.ForeignKey("catalog.phase", models.CASCADE, blank=True, null=True, related_name="charges"),
        ),
        migrations.AddField(
            "charge",
            "task",
            models.ForeignKey("catalog.task", models.CASCADE, blank=True, null=True, related_name="+"),
        ),
    ]
