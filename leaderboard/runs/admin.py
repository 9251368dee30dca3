from django.contrib import admin
from django.http import HttpRequest

from leaderboard.runs.models import Run


@admin.register(Run)
class RunAdmin(admin.ModelAdmin[Run]):
    list_display = ("id", "system", "dataset", "owner", "created_at")
    list_select_related = ("system", "dataset__task", "owner")
    search_fields = ("system__name", "file_name")
    readonly_fields = ("system", "dataset", "owner", "file_name", "sha256", "params")
    fields = readonly_fields

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False
