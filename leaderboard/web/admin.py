"""Django's admin. It lists and searches; apart from users, every change goes through the site's own pages."""

from collections.abc import Callable
from typing import Any

from allauth.socialaccount import admin as social
from django.conf import settings
from django.contrib import admin, messages
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.forms import UserChangeForm
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest

from leaderboard.accounts.models import Actor, Token, User
from leaderboard.accounts.reads import find_user, require_free_address
from leaderboard.accounts.services import (
    ACCESS,
    add_user,
    change_access,
    change_email,
    disconnect_provider,
    make_reset_link,
    revoke_token,
)
from leaderboard.catalog.models import Dataset, Task
from leaderboard.catalog.services.datasets import delete_dataset
from leaderboard.catalog.services.tasks import delete_task
from leaderboard.common.errors import ConflictError, found
from leaderboard.runs.models import Run
from leaderboard.runs.services.changes import delete_run
from leaderboard.web.pages.accounts import NameForm

admin.site.unregister(Group)  # Roles are set on each task.
# The provider is set in the environment, and only its own user connects an account.
admin.site.unregister([social.SocialApp, social.SocialToken, social.SocialAccount])


class UserForm(UserChangeForm[User]):
    def clean_email(self) -> str:
        email = self.cleaned_data["email"].lower()
        if email != self.instance.email.lower():
            try:
                require_free_address(email, self.instance)
            except ConflictError as error:
                raise ValidationError(str(error)) from None
        return email


@admin.register(User)
class SiteUserAdmin(UserAdmin[User]):
    form = UserForm
    fieldsets = [
        (None, {"fields": ["username", "password", "email", "last_login", "date_joined"]}),
        ("Access", {"fields": ["is_active", "is_staff", "is_superuser"]}),
    ]
    readonly_fields = ("last_login", "date_joined")
    list_display = ("username", "email", "is_staff", "is_active")
    list_filter = ("is_staff", "is_active")
    actions = ["show_reset_links", "disconnect"]

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        actions = super().get_actions(request)
        if not settings.OIDC:
            actions.pop("disconnect", None)
        if not settings.HAS_PASSWORDS and (action := actions.get("show_reset_links")):
            actions["show_reset_links"] = (action[0], action[1], "Make a sign-in link")
        return actions

    def get_fieldsets(self, request: HttpRequest, obj: User | None = None) -> Any:
        if settings.HAS_PASSWORDS:
            return super().get_fieldsets(request, obj)
        if obj is None:
            return [(None, {"fields": ["username"]})]
        return [(None, {"fields": ["username", "email", "last_login", "date_joined"]}), *self.fieldsets[1:]]

    def get_form(self, request: HttpRequest, obj: User | None = None, change: bool = False, **options: Any) -> Any:
        if obj is None and not settings.HAS_PASSWORDS:
            options["form"] = NameForm
        return super().get_form(request, obj, change=change, **options)

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        if db_field.name == "is_staff":  # Django's own words would hide how much this allows.
            options |= {"label": "Admin", "help_text": "Can see and change every task, its hidden judgments included."}
        return super().formfield_for_dbfield(db_field, request, **options)

    def get_readonly_fields(self, request: HttpRequest, obj: User | None = None) -> tuple[str, ...]:
        return (*self.readonly_fields, *ACCESS) if obj == request.user else self.readonly_fields

    def has_delete_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        return obj != request.user and super().has_delete_permission(request, obj)

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        if not change:
            add_user(request.user, obj.username, password=form.cleaned_data.get("password1", ""))
            obj.id = found(find_user(obj.username), "user").id
            return
        if "email" in form.changed_data:
            change_email(request.user, obj, obj.email)
        change_access(request.user, obj, {name: getattr(obj, name) for name in ACCESS})
        super().save_model(request, obj, form, change)

    @admin.action(description="Make a password reset link", permissions=["change"])
    def show_reset_links(self, request: HttpRequest, users: QuerySet[User]) -> None:
        for user in users:
            link = request.build_absolute_uri(make_reset_link(request.user, user))
            self.message_user(request, f"Give this link to {user} alone. It works once, within three days: {link}")

    @admin.action(description="Disconnect from single sign-on", permissions=["change"])
    def disconnect(self, request: HttpRequest, users: QuerySet[User]) -> None:
        for user in users:
            try:
                disconnect_provider(request.user, user)
                self.message_user(request, f"{user} is disconnected.")
            except ConflictError as error:
                self.message_user(request, str(error), messages.ERROR)


class ServiceAdmin(admin.ModelAdmin[Any]):
    """Deletes through a service, and has no form that writes."""

    delete_service: Callable[[Actor, Any], None]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        self.delete_service(request.user, obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> None:
        for row in queryset:
            self.delete_model(request, row)


@admin.register(Task)
class TaskAdmin(ServiceAdmin):
    delete_service = staticmethod(delete_task)
    list_display = ("name", "slug", "visibility", "preset")
    search_fields = ("name", "slug")
    fields = ("name", "slug", "visibility", "created_at")


@admin.register(Dataset)
class DatasetAdmin(ServiceAdmin):
    delete_service = staticmethod(delete_dataset)
    list_display = ("name", "task", "owner", "created_at")
    list_filter = ("task",)
    fields = ("name", "task", "owner", "created_at")


@admin.register(Run)
class RunAdmin(ServiceAdmin):
    delete_service = staticmethod(delete_run)
    list_display = ("id", "system", "dataset", "owner", "created_at")
    list_select_related = ("system", "dataset__task", "owner")
    search_fields = ("system__name", "file_name")
    fields = ("system", "dataset", "owner", "file_name", "sha256", "params")


@admin.register(Token)
class TokenAdmin(ServiceAdmin):
    delete_service = staticmethod(revoke_token)
    list_display = ("prefix", "name", "user", "scope", "task", "created_at", "expires_at")
