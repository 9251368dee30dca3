from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from leaderboard.catalog.forms import TaskForm
from leaderboard.catalog.models import Dataset, Task
from leaderboard.catalog.services import save_task


@admin.register(Task)
class TaskAdmin(admin.ModelAdmin[Task]):
    form = TaskForm
    list_display = ("name", "slug", "visibility", "preset")
    search_fields = ("name", "slug")

    def save_model(self, request: HttpRequest, obj: Task, form: Any, change: bool) -> None:
        save_task(obj, form.roles, request.user)


@admin.register(Dataset)
class DatasetAdmin(admin.ModelAdmin[Dataset]):
    fields = ("name", "description", "owner")
    list_display = ("name", "task", "owner", "created_at")
    list_filter = ("task",)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False  # A dataset comes with its files, through the site's own form.
