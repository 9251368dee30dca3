"""What a board says about who judged."""

from leaderboard.catalog.models import Judgments
from leaderboard.common.wording import listing

LABELLED = {"all": "model-labelled", "some": "partly model-labelled", "none": ""}


def judge_label(name: str, version: Judgments) -> str:
    return f"{name} ({words})" if (words := LABELLED[version.model_labelled]) else name


def model_caveat(version: Judgments, *, is_hidden: bool) -> str:
    """The start of a sentence, in lower case. Empty if no grade is a model's."""
    models, is_all = version.model_sources, version.model_labelled == "all"
    if not models:
        return ""
    if is_hidden:
        return f"{'the' if is_all else 'some of the'} grades are model-labelled."
    share = "the" if is_all else f"{sum(models.values()):,} of the {version.summary['judgments']:,}"
    return f"{share} grades are model-labelled ({listing(sorted(models), 5)})."
