from allauth.account.decorators import secure_admin_login
from django.contrib import admin
from django.urls import URLPattern, URLResolver, include, path, re_path

from leaderboard.accounts import views as accounts
from leaderboard.api.app import api
from leaderboard.boards.views import board, compare, history, overall, overview, queries, run, thresholds, versions
from leaderboard.campaigns.views import organising, results, teams
from leaderboard.catalog import overall_views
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
    path("edit/", catalog.edit_dataset, name="edit_dataset"),
    path("texts/<slug:kind>/", catalog.download_texts, name="download_texts"),
    path("versions/", versions.versions, name="versions"),
    path("versions/new/", catalog.upload_judgments, name="upload_judgments"),
    path("versions/<int:number>/delete/", catalog.delete_version, name="delete_version"),
    path("organise/", runs.organise_runs, name="organise_runs"),
    path("upload/", runs.upload_runs, name="upload_runs"),
    path("retry/", catalog.retry_dataset, name="retry_dataset"),
    path("cancel/", catalog.cancel_dataset, name="cancel_dataset"),
    path("delete/", catalog.delete_dataset, name="delete_dataset"),
]
phase_routes = [
    path("", organising.edit_phase, name="edit_phase"),
    path("delete/", organising.delete_phase, name="delete_phase"),
    path("extend/", organising.extend, name="extend"),
    path("official/", teams.official, name="official"),
    path("publish/", results.publish, name="publish"),
]
task_routes: list[URLPattern | URLResolver] = [
    path("", overview.task, name="task"),
    path("-/edit/", catalog.edit_task, name="edit_task"),
    path("-/delete/", catalog.delete_task, name="delete_task"),
    path("-/upload/", catalog.upload_dataset, name="upload_dataset"),
    path("-/datasets/", overall_views.choose_datasets, name="choose_datasets"),
    path("-/thresholds/", overall.task_thresholds, name="task_thresholds"),
    path("-/submit/", runs.submit, name="submit"),
    path("-/rules/", results.rules, name="rules"),
    path("-/results/<int:number>/", results.results, name="results"),
    path("-/team/", teams.team, name="team"),
    path("-/team/change/", teams.change_team, name="change_team"),
    path("-/campaign/", organising.campaign, name="campaign"),
    path("-/campaign/invite/", organising.invite, name="invite"),
    path("-/campaign/log/", organising.audit_log, name="audit_log"),
    path("-/campaign/runs.zip", organising.download_archive, name="download_archive"),
    path("-/phases/new/", organising.edit_phase, name="new_phase"),
    path("-/phases/<int:phase_id>/", include(phase_routes)),
    path("<slug:dataset>/", include(dataset_routes)),
]
run_routes = [
    path("", run.run, name="run"),
    path("file/", runs.download_run, name="download_run"),
    path("edit/", runs.edit_run, name="edit_run"),
    path("retry/", runs.retry_run, name="retry_run"),
    path("cancel/", runs.cancel_run, name="cancel_run"),
    path("delete/", runs.delete_run, name="delete_run"),
    path("disqualify/", organising.disqualify, name="disqualify"),
]
urlpatterns = [
    path("", overview.home, name="home"),
    path("healthz", health.healthz, name="healthz"),
    path("readyz", health.readyz, name="readyz"),
    path("status/", status.status, name="status"),
    path("tasks/-/new/", catalog.new_task, name="new_task"),
    path("tasks/<slug:task>/", include(task_routes)),
    path("runs/<int:run_id>/", include(run_routes)),
    path("submissions/<int:submission_id>/", runs.submission, name="submission"),
    path("invitations/<slug:token>/", teams.invitation, name="invitation"),
    path("benchmarks/-/new/", overall_views.edit_benchmark, name="new_benchmark"),
    path("benchmarks/<slug:benchmark>/", overall.benchmark, name="benchmark"),
    path("benchmarks/<slug:benchmark>/edit/", overall_views.edit_benchmark, name="edit_benchmark"),
    path("benchmarks/<slug:benchmark>/delete/", overall_views.delete_benchmark, name="delete_benchmark"),
    path("accounts/setup/<str:key>/", accounts.first_admin, name="first_admin"),
    path("accounts/profile/", accounts.profile, name="profile"),
    path("accounts/email/", accounts.change_email, name="account_email"),
    path("accounts/tokens/<int:token_id>/revoke/", accounts.revoke_token, name="revoke_token"),
    path("accounts/", include("allauth.urls")),
    path("admin/", admin.site.urls),
    path("api/v1/", api.urls),
]
handler500 = errors.server_error
