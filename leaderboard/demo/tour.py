"""Links to what the demo shows."""

from django.urls import reverse

from leaderboard.accounts.models import Viewer
from leaderboard.catalog.models import Dataset
from leaderboard.catalog.selectors import visible_tasks
from leaderboard.demo.load import CAMPAIGN_SLUG, JUDGE, OWNER_NAME, TASK_SLUG


def tour(viewer: Viewer) -> dict[str, str]:
    """Each link's words and address. Empty unless the whole demo is there."""
    tasks = visible_tasks(viewer).filter(slug__in=[TASK_SLUG, CAMPAIGN_SLUG])
    datasets = Dataset.objects.filter(task__in=tasks, owner__username=OWNER_NAME, slug="english")
    if datasets.count() < 2 or not datasets.filter(judges__name=JUDGE, task__hidden_judgments=False).exists():
        return {}

    def page(name: str, **query: str) -> str:
        return reverse(name, args=[TASK_SLUG, "english"], query=query)

    return {
        "A win that fails at another threshold": page("thresholds"),
        "One that fails on a segment": page("segments"),
        "A judge that disagrees": page("judges", metric="map"),
        "Gaps to judge, once you sign in": page("judging"),
        "A sweep": page("board", rows="all", tag="n-gram size", x="n"),
        "A finished campaign": reverse("task", args=[CAMPAIGN_SLUG]),
    }
