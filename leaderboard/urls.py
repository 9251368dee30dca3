from allauth.account.decorators import secure_admin_login
from django.contrib import admin
from django.urls import URLPattern, URLResolver, include, path, re_path

from leaderboard.accounts import views as accounts
from leaderboard.api.app import api
from leaderboard.boards.views import board, compare, history, overview, queries, run, thresholds, versions
from leaderboard.catalog import views as catalog
from leaderboard.ops import errors, health, status
from leaderboard.runs import views as runs

admin.site.site_header = admin.site.site_title = "Rankboard admin"
admin.site.login = secure_admin_login(admin.site.login)  # type: ignore[method-assign]

# No slug starts with a hyphen, so routes under "-/" take no name away from tasks or datasets.
scored_routes = [
    path("", board.board, name="board"),
    path("thresholds/", thresholds.thresholds, name="thresholds"),
    path("compare/", compare.compare, name="compare"),
    path("queries/", queries.queries, name="queries"),
    path("query/", queries.query, name="query"),
    path("per-query.csv", queries.query_scores_csv, name="query_scores_csv"),
    path("history/", history.history, name="history"),
    path("changes/", versions.changes, name="changes"),
    path("judge-next.csv", versions.judge_next, name="judge_next"),
    path("judgments/", catalog.download_judgments, name="download_judgments"),
]
dataset_routes: list[URLPattern | URLResolver] = [
    *scored_routes,
    re_path(r"^v(?P<version>[0-9.]+)/", include(scored_routes)),
    path("about/", overview.dataset, name="dataset"),
    path("versions/", versions.versions, name="versions"),
    path("versions/new/", catalog.upload_judgments, name="upload_judgments"),
    path("organise/", runs.organise_runs, name="organise_runs"),
    path("upload/", runs.upload_runs, name="upload_runs"),
    path("retry/", catalog.retry_dataset, name="retry_dataset"),
    path("cancel/", catalog.cancel_dataset, name="cancel_dataset"),
    path("delete/", catalog.delete_dataset, name="delete_dataset"),
]
task_routes: list[URLPattern | URLResolver] = [
    path("", overview.task, name="task"),
    path("-/edit/", catalog.edit_task, name="edit_task"),
    path("-/upload/", catalog.upload_dataset, name="upload_dataset"),
    path("<slug:dataset>/", include(dataset_routes)),
]
run_routes = [
    path("", run.run, name="run"),
    path("file/", runs.download_run, name="download_run"),
    path("edit/", runs.edit_run, name="edit_run"),
    path("retry/", runs.retry_run, name="retry_run"),
    path("cancel/", runs.cancel_run, name="cancel_run"),
    path("delete/", runs.delete_run, name="delete_run"),
]
urlpatterns = [
    path("", overview.home, name="home"),
    path("healthz", health.healthz, name="healthz"),
    path("readyz", health.readyz, name="readyz"),
    path("status/", status.status, name="status"),
    path("tasks/-/new/", catalog.new_task, name="new_task"),
    path("tasks/<slug:task>/", include(task_routes)),
    path("runs/<int:run_id>/", include(run_routes)),
    path("accounts/setup/<str:key>/", accounts.first_admin, name="first_admin"),
    path("accounts/profile/", accounts.profile, name="profile"),
    path("accounts/tokens/<int:token_id>/revoke/", accounts.revoke_token, name="revoke_token"),
    path("accounts/", include("allauth.urls")),
    path("admin/", admin.site.urls),
    path("api/v1/", api.urls),
]
handler500 = errors.server_error
