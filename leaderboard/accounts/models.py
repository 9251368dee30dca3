from functools import cached_property

from django.contrib.auth.models import AbstractUser, AnonymousUser
from django.core.exceptions import ValidationError
from django.db import models

from leaderboard.accounts.names import NameKeyField, name_key


class User(AbstractUser):
    allowance_full_at = models.DateTimeField(null=True, editable=False)  # See allowance.py.
    name_key = NameKeyField(source="username")
    namesake = models.PositiveIntegerField(default=0, editable=False)  # See names.py.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name_key", "namesake"], name="one_user_per_name_key")]

    def clean(self) -> None:
        super().clean()
        alike = User.objects.filter(name_key=name_key(self.username))
        if alike.exclude(id=self.id).exists() and not alike.filter(id=self.id).exists():
            raise ValidationError({"username": "A user with that name already exists."})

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
    name_key = NameKeyField(source="name")
    namesake = models.PositiveIntegerField(default=0, editable=False)  # See names.py.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name_key", "namesake"], name="one_team_per_name_key")]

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
