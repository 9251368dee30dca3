from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("catalog", "0014_one_rule"),
    ]

    operations = [
        migrations.AlterField(
            model_name="task",
            name="duplicates",
            field=models.CharField(default="ask", max_length=20),
        ),
    ]
