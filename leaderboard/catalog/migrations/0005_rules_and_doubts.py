import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("catalog", "0004_site_audit_log"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RenameField(model_name="judgments", old_name="asks_if_foreign", new_name="from_page"),
        migrations.AddField(
            model_name="judgments",
            name="use_anyway",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="task",
            name="require_acceptance",
            field=models.BooleanField(default=False),
        ),
        migrations.CreateModel(
            name="RulesText",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                ("text", models.TextField()),
                (
                    "task",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="rules_texts", to="catalog.task"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Acceptance",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="acceptances",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "rules",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="acceptances", to="catalog.rulestext"
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="rulestext",
            constraint=models.UniqueConstraint(fields=("task", "number"), name="one_text_per_number"),
        ),
        migrations.AddConstraint(
            model_name="acceptance",
            constraint=models.UniqueConstraint(fields=("rules", "user"), name="one_acceptance_per_text"),
        ),
    ]
