from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("catalog", "0013_keep_settings")]

    operations = [
        migrations.RemoveField("judgments", "asks_first"),
        migrations.RemoveField("judgments", "from_page"),
        migrations.RemoveField("phase", "all_datasets"),
    ]
