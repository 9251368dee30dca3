from django.apps import AppConfig


class CatalogConfig(AppConfig):
    name = "leaderboard.catalog"

    def ready(self) -> None:
        from leaderboard.catalog.keys import retarget_outdated
        from leaderboard.catalog.models import Judgments, NewTexts
        from leaderboard.catalog.reading import read_dataset
        from leaderboard.catalog.texts import read_new_texts
        from leaderboard.jobs.registry import CHORES, KINDS, JobKind

        KINDS.append(JobKind(Judgments, read_dataset))
        KINDS.append(JobKind(NewTexts, read_new_texts))
        CHORES.append(retarget_outdated)
