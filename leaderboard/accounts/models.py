from functools import cached_property

from django.contrib.auth.models import AbstractUser, AnonymousUser
from django.db import models
from django.db.models.functions import Lower


class User(AbstractUser):
    allowance_full_at = models.DateTimeField(null=True, editable=False)  # See allowance.py.

    class Meta:
        # Signing in ignores case, so two names that differ only in case would lock each other out.
        constraints = [
            models.UniqueConstraint(
                Lower("username"),
                name="one_user_per_name",
                violation_error_message="A user with that name already exists.",
            )
        ]

    @property
    def is_admin(self) -> bool:
        return self.is_active and (self.is_staff or self.is_superuser)

    @cached_property
    def roles(self) -> dict[int, str]:
        """By task id. Loaded once, so that a list can ask about every row; see `forget_access`."""
        return dict(self.memberships.values_list("task", "role"))

    @cached_property
    def team_ids(self) -> set[int]:
        return set(self.teams.values_list("id", flat=True))

    def forget_access(self) -> None:
        """Have `roles` and `team_ids` loaded again when they are next needed."""
        for name in ("roles", "team_ids"):
            self.__dict__.pop(name, None)


class SystemActor:
    """Whoever runs a command on the server. The policy allows it everything."""

    def __str__(self) -> str:
        return "the site"


SYSTEM = SystemActor()
Viewer = User | AnonymousUser  # Who a read is for.
Actor = User | AnonymousUser | SystemActor  # Who a write is made by.


class Team(models.Model):
    name = models.CharField(max_length=100, unique=True)
    members = models.ManyToManyField(User, related_name="teams")

    def __str__(self) -> str:
        return self.name

    @property
    def members_by_joining(self) -> list[User]:
        joined = Team.members.through.objects.filter(team=self).order_by("id")
        return [row.user for row in joined.select_related("user")]


class Token(models.Model):
    """An API token. Only its hash is kept."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100, blank=True)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    prefix = models.CharField(max_length=12, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{self.prefix}…"
