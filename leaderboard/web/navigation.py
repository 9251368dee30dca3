"""The tabs of a task or a dataset, and the links to what the viewer may do there.

A template tests only whether a link is there. No data depends on that: the reads have already left out what is secret.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse

from leaderboard.accounts.access import policy
from leaderboard.accounts.models import ExportViewer, Viewer
from leaderboard.boards.choices import CHOICE_NAMES, DEFAULT_CHOICES, PERMANENT_CHOICES
from leaderboard.boards.report import BoardInfo
from leaderboard.catalog.models import Benchmark, Dataset, Judge, Task
from leaderboard.catalog.reads.find import current_judgments, has_thresholds, other_judges
from leaderboard.catalog.reads.segments import has_segments
from leaderboard.runs.reads.find import visible_runs
from leaderboard.runs.reads.systems import organises_all, tasks_of

Pairs = list[tuple[str, str]]  # The parameters of a URL.


class Tab(NamedTuple):
    name: str
    label: str
    url: str
    pages: "tuple[Tab, ...]" = ()  # For a tab that groups several pages. It leads to the first.

    @property
    def names(self) -> list[str]:
        return [page.name for page in self.pages] or [self.name]


_DATASET_TABS = {
    "Leaderboard": ["board"],
    "Compare": ["compare"],
    "Does it hold?": ["thresholds", "segments", "judges"],
    "History": ["history"],
    "Data": ["dataset", "queries", "versions"],
    "Judging": ["judging"],
}


def navigation(request: HttpRequest, page: Mapping[str, Any]) -> dict[str, Any]:
    """Returns `tabs` and `links` for the dataset in a page's context, or else for its task or benchmark."""
    viewer, tab = request.user, page.get("tab")
    if dataset := page.get("dataset"):
        tabs = _dataset_tabs(request, dataset, page.get("board"), page.get("judge"), tab)
        return {"tabs": tabs, "links": _dataset_links(viewer, dataset, tab)}
    if task := page.get("task"):
        return {"tabs": _task_tabs(request, task, tab), "links": _task_links(viewer, task)}
    if benchmark := page.get("benchmark"):
        return {"links": _benchmark_links(viewer, benchmark)}
    return {}


def chosen_columns(request: HttpRequest) -> Pairs:
    """The leaderboard's choice of columns. The other tabs only hand it on."""
    return [(name, value) for name in ("metrics", "col", "show") for value in request.GET.getlist(name)]


def _chosen_metric(request: HttpRequest, tab: str | None, offered: Iterable[str]) -> Pairs:
    names = ("sort", "by", "metric") if tab == "board" else ("metric",)
    return [("metric", value) for name, value in _given(request, names) if value in offered][:1]


def _given(request: HttpRequest, names: Iterable[str]) -> Pairs:
    return [(name, str(request.GET[name])) for name in names if request.GET.get(name)]


def _url(path: str, pairs: Pairs) -> str:
    return f"{path}?{urlencode(pairs, safe='@,')}".removesuffix("?")


def _dataset_tabs(
    request: HttpRequest, dataset: Dataset, board: BoardInfo | None, judge: Judge | None, current: str | None
) -> list[Tab]:
    if board:
        kept = list(board.choices.parameters(with_version=False).items())
    else:
        # A page without scores is always of today, and its judge may have no board to go to.
        kept = _given(request, (name for name in CHOICE_NAMES if name not in (*PERMANENT_CHOICES, "judge")))
    if judge and judge.has_board:
        kept.append(("judge", judge.name))
    kept += _chosen_metric(
        request, current, [metric.name for metric in board.metrics] if board else dataset.task.metrics
    )
    kept += chosen_columns(request)

    choices = board.choices if board else DEFAULT_CHOICES
    labels = _board_labels(request.user, dataset, board, current)
    tabs = [Tab(name, label, _url(choices.path(dataset, name), kept)) for name, label in labels.items()]
    about = ["dataset"] if dataset.lacks_judgments else ["dataset", "versions"]
    tabs += [Tab(name, name.title(), _url(dataset.url(name), kept)) for name in about]
    if dataset.has_board and policy.assess(request.user, dataset):
        page = "judging" if policy.change_dataset(request.user, dataset) else "assess"
        tabs.append(Tab("judging", "Judging", dataset.url(page)))
    return _grouped({tab.name: tab for tab in tabs})


def _grouped(pages: Mapping[str, Tab]) -> list[Tab]:
    """A page that is alone in its group is a tab under its own name."""
    groups = {label: tuple(pages[name] for name in names if name in pages) for label, names in _DATASET_TABS.items()}
    return [own[0]._replace(label=label, pages=own) if own[1:] else own[0] for label, own in groups.items() if own]


def _board_labels(viewer: Viewer, dataset: Dataset, board: BoardInfo | None, current: str | None) -> dict[str, str]:
    """Leaves out the pages that the dataset has no data for."""
    has_scores = board.has_scores if board else dataset.has_board and not current_judgments(dataset).is_empty
    has_runs = has_scores and visible_runs(viewer, [dataset]).exists()
    has_details = has_runs and policy.read_judgments(viewer, dataset)
    tabs = [
        ("board", "Leaderboard", True),
        ("thresholds", "Thresholds", has_runs and (len(board.levels) > 1 if board else has_thresholds(dataset))),
        ("segments", "Segments", has_runs and (board.segments if board else has_segments(viewer, dataset))),
        ("judges", "Judges", board.has_judges if board else other_judges(viewer, dataset)),
        ("compare", "Compare", has_details),
        ("queries", "Queries", has_details),
        ("history", "History", has_runs),
    ]
    return {name: label for name, label, applies in tabs if applies or name == current}


def _task_tabs(request: HttpRequest, task: Task, current: str | None) -> list[Tab]:
    """Leaves out those that the task has no use for, so a task that is no campaign has few."""
    viewer, several = request.user, task.datasets.count() > 1
    organises, takes_part = policy.organise(viewer, task), policy.take_part(viewer, task)
    has_team = takes_part and task.teams.filter(members=viewer.pk).exists()
    tabs = [
        ("task", "Overview", True),
        ("task_thresholds", "Thresholds", several),
        ("rules", "Rules", bool(task.rules_page)),
        ("submit", "Submit", _offers_upload(viewer, task) and (several or task.is_campaign)),
        ("team", "Your team and runs", has_team or (takes_part and task.is_campaign and not organises)),
        ("campaign", "Campaign", organises and task.is_campaign),
    ]
    with_scores = {"task", "task_thresholds"}
    kept = _given(request, [*CHOICE_NAMES, "group"]) + _chosen_metric(request, current, task.metrics)
    return [
        Tab(name, label, _url(task.url(name), kept if {name, current} <= with_scores else []))
        for name, label, applies in tabs
        if applies or name == current
    ]


def _offers_upload(viewer: Viewer, task: Task) -> bool:
    """A visitor is offered it too, since they may be allowed once they sign in."""
    if isinstance(viewer, ExportViewer):
        return False
    return policy.take_part(viewer, task) or not (viewer.is_authenticated or settings.THROWAWAY_SECRET)


def _task_links(viewer: Viewer, task: Task) -> dict[str, str]:
    allowed = dict.fromkeys(("edit_task", "choose_datasets", "campaign"), policy.organise(viewer, task)) | {
        **dict.fromkeys(("delete_task", "webhook"), policy.administer(viewer, None)),
        "upload_dataset": policy.add_dataset(viewer, task),
        "submit": _offers_upload(viewer, task),
    }
    links = {name: task.url(name) for name, is_allowed in allowed.items() if is_allowed}
    links |= {"systems": task.url("task_systems")} if policy.organise(viewer, task) else {}
    return links | {"compare_systems": task.url("task_compare")}


def _benchmark_links(viewer: Viewer, benchmark: Benchmark) -> dict[str, str]:
    links = {"compare_systems": benchmark.url("benchmark_compare")}
    if policy.import_scores(viewer, None) and organises_all(viewer, tasks_of(benchmark)):
        links["systems"] = benchmark.url("benchmark_systems")
        links["import_scores"] = reverse("import_scores", query={"benchmark": benchmark.slug})
    return links | ({"edit_benchmark": benchmark.url("edit_benchmark")} if policy.administer(viewer, None) else {})


def _dataset_links(viewer: Viewer, dataset: Dataset, tab: str | None) -> dict[str, str]:
    is_judged = not dataset.has_board or not current_judgments(dataset).is_empty
    changes = ("edit_dataset", "upload_judgments", "add_judge", "combine_judges", "judging")
    allowed = dict.fromkeys(changes, policy.change_dataset(viewer, dataset)) | {
        "assess": tab == "board" and not is_judged and policy.assess(viewer, dataset),
        "judging_settings": policy.organise(viewer, dataset.task),
        **dict.fromkeys(
            ("upload_runs", "fuse_runs"), _offers_upload(viewer, dataset.task) and not dataset.lacks_judgments
        ),
        **dict.fromkeys(("compare", "judge_next"), policy.read_judgments(viewer, dataset)),
        "delete_dataset": tab == "dataset" and policy.delete_dataset(viewer, dataset),  # This one takes a query.
    }
    links = {name: dataset.url(name) for name, is_allowed in allowed.items() if is_allowed}
    return links | ({"edit_task": dataset.task.url("edit_task")} if allowed["judging_settings"] else {})
