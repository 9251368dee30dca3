"""Runs over time: all of a dataset's, or one system's."""

from datetime import timedelta

from django.http import Http404, HttpRequest

from leaderboard.boards.entries import mean_scores, scored_entries
from leaderboard.boards.presenting import present
from leaderboard.boards.scope import Scope
from leaderboard.boards.standings import distinct_names, metric_column, system_columns
from leaderboard.boards.tables import EVERYWHERE, FOR_PROGRAMS, Cell, Cells, Column, Style, score_cells, table_of
from leaderboard.boards.tracking import extra_columns, param_names
from leaderboard.boards.views.pages import Page, page_of, run_numbers, scored_page
from leaderboard.catalog import access
from leaderboard.catalog.models import Dataset
from leaderboard.runs.access import sealed_runs
from metrics.analysis.ordering import records

MOST_PARAMETERS = 8


@scored_page
def history(request: HttpRequest, scope: Scope) -> Page:
    metric, system = scope.metric(request.GET.get("metric")), next(iter(run_numbers(request, "system")), None)
    entries = [entry for entry in scored_entries(scope, all_runs=True) if system in (None, entry.system_id)]
    if system is not None and not entries:
        raise Http404("This system has no scored run here.")
    entries.sort(key=lambda entry: entry.time)
    scores = mean_scores(scope, entries, metric)
    best = records(scores)
    listed = entries if system else [entries[at] for at in best]
    varying = [name for name in param_names(listed) if len({entry.params.get(name) for entry in listed}) > 1]
    where = EVERYWHERE if any(entry.commit for entry in listed) else FOR_PROGRAMS
    filled = [
        (Column("time", "Time (UTC)", Style.MOMENT), [Cell(entry.time, entry.url) for entry in listed]),
        *system_columns(listed),
        *((metric_column(scope, m), score_cells(mean_scores(scope, listed, m))) for m in scope.grouped_metrics),
        *extra_columns(listed, varying[:MOST_PARAMETERS]),
        (Column("commit", "Commit", Style.TEXT, formats=where), Cells(entry.commit[:10] or None for entry in listed)),
    ]
    title = f"the runs of {entries[0].system}" if system else f"runs that raised the best {metric.label}"
    table = table_of("history", title, filled, keys=[entry.run for entry in listed], threshold=scope.threshold)
    # Runs that came in one upload would all stand on one spot of a time axis.
    is_one_batch = not entries or entries[-1].time - entries[0].time < timedelta(minutes=1)
    x = [at if is_one_batch else f"{entry.time:%Y-%m-%d %H:%M:%S.%f}" for at, entry in enumerate(entries, 1)]
    chart = {
        "x": x,
        "lineEnd": x[-1] if x else None,
        "y": scores.tolist(),
        "names": distinct_names(entries),
        "links": [entry.url for entry in entries],
        "marked": best,
        "axes": ["Runs, in order" if is_one_batch else "Time (UTC)", metric.label],
        "markedName": "best so far",
    }
    others = Dataset.objects.filter(runs__system=system or 0, task__in=access.visible_tasks(request.user))
    elsewhere = [
        dataset
        for dataset in others.exclude(id=scope.dataset.id).select_related("task").distinct()
        if dataset.runs.filter(system=system).exclude(id__in=sealed_runs(request.user, dataset)).exists()
    ]
    return page_of(
        "history",
        scope,
        table=present(request, table, "time", main=True) if entries else None,
        chart=chart if entries else None,
        metric=metric,
        system=entries[0] if system else None,
        elsewhere=elsewhere,
    )
