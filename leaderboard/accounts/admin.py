from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.models import Group
from django.http import HttpRequest

from leaderboard.accounts.models import Token, User

admin.site.unregister(Group)  # Roles are set on each task.


@admin.register(User)
class SiteUserAdmin(UserAdmin[User]):
    fieldsets = [
        (None, {"fields": ["username", "password", "email", "last_login", "date_joined"]}),
        ("Access", {"fields": ["is_active", "is_staff", "is_superuser"]}),
    ]
    readonly_fields = ("last_login", "date_joined")
    list_display = ("username", "email", "is_staff", "is_active")
    list_filter = ("is_staff", "is_active")


@admin.register(Token)
class TokenAdmin(admin.ModelAdmin[Token]):
    list_display = ("prefix", "user", "created_at")
    readonly_fields = ("user",)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False
