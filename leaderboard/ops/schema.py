"""Creates, upgrades and drops the site's tables."""

from django.apps import apps
from django.core.management import call_command
from django.core.management.sql import emit_post_migrate_signal
from django.db import connection, models
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder


def update_tables() -> None:
    executor = MigrationExecutor(connection)
    if not executor.loader.applied_migrations:
        _create_tables(executor)
        emit_post_migrate_signal(verbosity=0, interactive=False, db=connection.alias)  # Django adds its permissions.
    elif executor.migration_plan(executor.loader.graph.leaf_nodes()):
        call_command("migrate", interactive=False, verbosity=0)


def recreate_tables(targets: list[tuple[str, str]]) -> None:
    """Replaces the tables with empty ones, as they are after these migrations."""
    with connection.schema_editor() as editor:
        for model in _models_with_tables():
            editor.delete_model(model)
        MigrationRecorder(connection).flush()
    executor = MigrationExecutor(connection)
    if set(targets) == set(executor.loader.graph.leaf_nodes()):
        _create_tables(executor)
    else:
        executor.migrate(targets)


def _create_tables(executor: MigrationExecutor) -> None:
    """Builds today's tables from the models, since replaying every migration takes many seconds.

    It is one transaction, so a start that is cut short leaves the database new. A test compares the result with what
    the migrations build.
    """
    executor.recorder.ensure_schema()
    with connection.schema_editor() as editor:
        for model in _models_with_tables():
            editor.create_model(model)
        call_command("createcachetable", verbosity=0)
        executor.migrate(executor.loader.graph.leaf_nodes(), fake=True)


def _models_with_tables() -> list[type[models.Model]]:
    return [model for model in apps.get_models() if model._meta.can_migrate(connection)]
