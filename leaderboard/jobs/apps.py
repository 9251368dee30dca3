from django.apps import AppConfig, apps
from django.db.models.signals import post_delete


class JobsConfig(AppConfig):
    name = "leaderboard.jobs"

    def ready(self) -> None:
        from leaderboard.jobs.models import Rebuild
        from leaderboard.jobs.new_files import file_fields, release_files_of
        from leaderboard.jobs.rebuilds import run_rebuild
        from leaderboard.jobs.registry import KINDS, JobKind

        KINDS.append(JobKind(Rebuild, run_rebuild))

        for model in filter(file_fields, apps.get_models()):
            post_delete.connect(release_files_of, sender=model)
