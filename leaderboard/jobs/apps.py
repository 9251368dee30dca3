from django.apps import AppConfig, apps
from django.db.models.signals import post_delete


class JobsConfig(AppConfig):
    name = "leaderboard.jobs"

    def ready(self) -> None:
        from leaderboard.jobs.new_files import file_fields, release_files_of

        for model in filter(file_fields, apps.get_models()):
            post_delete.connect(release_files_of, sender=model)
