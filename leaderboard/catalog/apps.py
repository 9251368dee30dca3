from django.apps import AppConfig


class CatalogConfig(AppConfig):
    name = "leaderboard.catalog"

    def ready(self) -> None:
        from leaderboard.catalog import keys
        from leaderboard.catalog.backfill import backfill_segments
        from leaderboard.catalog.generated import split_raters
        from leaderboard.catalog.models import Exclusions, Judgments, NewTexts, RaterFile, SegmentsBackfill, Texts
        from leaderboard.catalog.read_judgments import read_dataset
        from leaderboard.catalog.read_texts import read_new_texts
        from leaderboard.catalog.rebuilding import rebuild_excerpts, rebuild_exclusions, rebuild_of_judgments
        from leaderboard.jobs.registry import KINDS, REBUILDERS, SWEEP_STEPS, JobKind

        KINDS.extend([JobKind(Judgments, read_dataset), JobKind(NewTexts, read_new_texts)])
        KINDS.extend([JobKind(SegmentsBackfill, backfill_segments), JobKind(RaterFile, split_raters)])
        REBUILDERS.update({Judgments: rebuild_of_judgments, Texts: rebuild_excerpts, Exclusions: rebuild_exclusions})
        SWEEP_STEPS.extend([keys.retarget_outdated, keys.switch_ready_boards])
