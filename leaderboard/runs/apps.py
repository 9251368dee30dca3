from django.apps import AppConfig


class RunsConfig(AppConfig):
    name = "leaderboard.runs"

    def ready(self) -> None:
        from leaderboard.catalog.models import ScoreKey
        from leaderboard.jobs.registry import KINDS, JobKind
        from leaderboard.runs import rollout
        from leaderboard.runs.models import Scoring, Submission
        from leaderboard.runs.scoring import score_run
        from leaderboard.runs.submissions import read_submission

        KINDS.append(JobKind(ScoreKey, rollout.roll_out))
        KINDS.append(JobKind(Scoring, score_run, after=rollout.after_scoring))
        KINDS.append(JobKind(Submission, read_submission))
