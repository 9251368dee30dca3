"""What any command does before it uses the site."""

import django
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from leaderboard.common.data_folder import locked
from leaderboard.jobs.scratch import clear_stale_scratch


def prepare_site() -> None:
    django.setup()
    clear_stale_scratch()
    with locked(settings.DATA_DIR / "migrate.lock"):
        if connection.vendor == "postgresql":  # Held until the connection closes, against other machines.
            connection.cursor().execute("SELECT pg_advisory_lock(hashtext('rankboard.migrate'))")
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", interactive=False, verbosity=0)
    connection.close()
