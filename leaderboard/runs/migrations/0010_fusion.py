from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("runs", "0009_queue_judged_only")]

    operations = [
        migrations.AddField(model_name="run", name="fusion", field=models.JSONField(blank=True, default=dict))
    ]
