"""Who competes in a task: a team, or a user who is in none of its teams."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from django.db.models import Q, QuerySet

from leaderboard.accounts.models import Team, User
from leaderboard.catalog.models import Phase, Task
from leaderboard.runs.models import Run, System


@dataclass(frozen=True)
class Entrant:
    user: User | None = None
    team: Team | None = None

    @classmethod
    def of(cls, user: User, task: Task) -> "Entrant":
        team = task.teams.filter(members=user).first()
        return cls(team=team) if team else cls(user=user)

    @classmethod
    def behind(cls, system: System) -> "Entrant":
        return cls(system.owner, system.team)

    def __str__(self) -> str:
        return str(self.team or self.user)

    @cached_property
    def users(self) -> list[User]:
        return list(self.team.members.order_by("username")) if self.team else [self.user] if self.user else []

    @property
    def runs(self) -> QuerySet[Run]:
        return Run.objects.filter(system__owner=self.user, system__team=self.team)

    def system(self, name: str) -> System:
        return System.objects.get_or_create(owner=self.user, team=self.team, name=name)[0]

    def deadline(self, phase: Phase) -> datetime | None:
        if phase.closes_at is None:
            return None
        # A user's own extension goes with them into a team.
        granted = phase.extensions.filter(Q(team=self.team.id if self.team else 0) | Q(user__in=self.users))
        return max([phase.closes_at, *granted.values_list("closes_at", flat=True)])
