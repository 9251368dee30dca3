from django.http import Http404, HttpRequest, HttpResponseBase, StreamingHttpResponse

from leaderboard.boards.entries import scored_entries
from leaderboard.boards.exports import download_headers
from leaderboard.boards.presenting import present
from leaderboard.boards.queries import all_query_scores_csv, difficulty_table, query_ids, run_list
from leaderboard.boards.results import OpenedQuery
from leaderboard.boards.scope import Scope
from leaderboard.boards.standings import Standings
from leaderboard.boards.views.compare import MAX_COMPARED
from leaderboard.boards.views.pages import Page, named_entries, page_of, run_numbers, scored_page
from leaderboard.catalog.stored import query_texts
from leaderboard.runs.scoring import TOP_RESULTS
from metrics.model.conventions import check_choice

RESULT_COUNTS = ("10", "20", "50", str(TOP_RESULTS))


@scored_page
def queries(request: HttpRequest, scope: Scope) -> Page:
    scope.require_judgments()
    metric, entries = scope.metric(request.GET.get("metric")), scored_entries(scope)
    table = present(request, difficulty_table(scope, entries, metric), "mean", main=True) if entries else None
    return page_of("queries", scope, metric=metric, table=table)


@scored_page
def query_scores_csv(request: HttpRequest, scope: Scope) -> HttpResponseBase:
    scope.require_judgments()
    lines = all_query_scores_csv(scope, scored_entries(scope, all_runs=request.GET.get("rows") == "all"))
    return StreamingHttpResponse(lines, headers=download_headers(scope.subject, "per-query", "csv"))


@scored_page
def query(request: HttpRequest, scope: Scope) -> Page:
    ids, query_id, metric = query_ids(scope), request.GET.get("id", ""), scope.metric(request.GET.get("metric"))
    entries = named_entries(scope, run_numbers(request, "runs"), MAX_COMPARED)
    entries = entries or [entry for _, entry in Standings(scope, scored_entries(scope), metric).ranked[:2]]
    if query_id not in ids or not entries:
        raise Http404("There is no such query, or no run to show for it.")
    top = check_choice("number of results", request.GET.get("top", RESULT_COUNTS[0]), RESULT_COUNTS)
    opened = OpenedQuery(scope, entries, ids.index(query_id), int(top))
    return page_of(
        "query",
        scope,
        tab="queries",
        results=present(request, opened.results_table(), main=True, page_size=TOP_RESULTS),
        scores=present(request, opened.scores_table()),
        missed=present(request, opened.missed_table()),
        query_id=query_id,
        text=query_texts(scope.key.judgments).get(query_id),
        metric=metric,
        runs=run_list(entries) if len(entries) > 1 else "",
        top=top,
        tops=RESULT_COUNTS,
    )
