from django.apps import AppConfig


class AssessingConfig(AppConfig):
    name = "leaderboard.assessing"

    def ready(self) -> None:
        from leaderboard.assessing.asking import ask_model
        from leaderboard.assessing.models import ModelJudging, Pool
        from leaderboard.assessing.pooling import fill_pool
        from leaderboard.jobs.registry import KINDS, JobKind

        KINDS.extend([JobKind(Pool, fill_pool), JobKind(ModelJudging, ask_model, waits=True)])
