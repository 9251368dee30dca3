from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def keep_one_address(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """An admin's edit left the old address able to reset the password, and a new one with capitals unable to."""
    users, addresses = apps.get_model("accounts", "User").objects, apps.get_model("account", "EmailAddress").objects
    for number, email in list(users.values_list("id", "email")):
        if email != email.lower():
            users.filter(id=number).update(email=email.lower())
    for number, email, current in list(addresses.values_list("id", "email", "user__email")):
        if email != current:
            addresses.filter(id=number).delete()


class Migration(migrations.Migration):
    dependencies = [("accounts", "0003_name_keys"), ("account", "0009_emailaddress_unique_primary_email")]
    operations = [migrations.RunPython(keep_one_address, migrations.RunPython.noop)]
