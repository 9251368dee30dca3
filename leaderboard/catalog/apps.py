from django.apps import AppConfig


class CatalogConfig(AppConfig):
    name = "leaderboard.catalog"

    def ready(self) -> None:
        from leaderboard.catalog import keys
        from leaderboard.catalog.models import Judgments, NewTexts
        from leaderboard.catalog.read_judgments import read_dataset
        from leaderboard.catalog.read_texts import read_new_texts
        from leaderboard.jobs.registry import KINDS, SWEEP_STEPS, JobKind

        KINDS.extend([JobKind(Judgments, read_dataset), JobKind(NewTexts, read_new_texts)])
        SWEEP_STEPS.extend([keys.retarget_outdated, keys.switch_ready_boards])
