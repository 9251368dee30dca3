import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("catalog", "0003_later_changes")]

    operations = [
        migrations.RenameField(model_name="scorekey", old_name="revision", new_name="number"),
        migrations.AlterField(
            model_name="auditentry",
            name="task",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="audit_log",
                to="catalog.task",
            ),
        ),
    ]
