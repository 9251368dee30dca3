from django.apps import AppConfig


class CatalogConfig(AppConfig):
    name = "leaderboard.catalog"

    def ready(self) -> None:
        from leaderboard.catalog.keys import retarget_outdated
        from leaderboard.catalog.models import Judgments
        from leaderboard.catalog.reading import read_dataset
        from leaderboard.jobs.registry import CHORES, KINDS, JobKind

        KINDS.append(JobKind(Judgments, read_dataset))
        CHORES.append(retarget_outdated)
