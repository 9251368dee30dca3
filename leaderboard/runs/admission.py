"""Whether a phase takes an upload, and what that uses of its quota."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from django.db import models
from django.db.models import Exists, OuterRef, Q

from leaderboard.accounts.access import policy
from leaderboard.accounts.models import User, Viewer
from leaderboard.catalog.models import Dataset, Phase, Task
from leaderboard.common.errors import ConflictError
from leaderboard.common.wording import in_utc
from leaderboard.jobs.models import PENDING, Priority
from leaderboard.runs.models import Charge, Entrant, Run, Submission

AWAITS_FIRST_SCORES = Q(scorings=None) | Q(scorings__status__in=PENDING, scorings__priority=Priority.UPLOAD)


def _counts() -> Q:
    """A charge counts while its runs are pending, and for good once one is scored. If all fail, it stops counting."""
    return (
        Q(spent=True)
        | Exists(Run.objects.filter(AWAITS_FIRST_SCORES, charge=OuterRef("id")))
        | Exists(Submission.objects.filter(charge=OuterRef("id"), status__in=PENDING))
    )


class Quota(NamedTuple):
    """An entrant's deadline in a phase, and what they have left of its quota, at one moment. None means no limit."""

    phase: Phase
    entrant: Entrant
    moment: datetime
    closes_at: datetime | None
    left_today: int | None
    left_in_all: int | None

    @classmethod
    def of(cls, entrant: Entrant, phases: Sequence[Phase], moment: datetime) -> "list[Quota]":
        charges = set(entrant.charges.filter(_counts(), phase__in=phases).values_list("id", "phase", "created_at"))
        models.prefetch_related_objects(phases, "extensions")

        def in_phase(phase: Phase) -> Quota:
            days = [time.astimezone(UTC).date() for _, phase_id, time in charges if phase_id == phase.id]
            used = ((phase.daily_quota, days.count(moment.astimezone(UTC).date())), (phase.total_quota, len(days)))
            today, in_all = (None if limit is None else max(limit - count, 0) for limit, count in used)
            return cls(phase, entrant, moment, entrant.deadline(phase), today, in_all)

        return list(map(in_phase, phases))

    @property
    def is_open(self) -> bool:
        return self.phase.is_open(self.moment, self.closes_at)

    @property
    def is_extended(self) -> bool:
        return self.closes_at != self.phase.closes_at

    @property
    def day_ends_at(self) -> datetime:
        return self.moment.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=1)

    def shortfall(self, count: int = 1) -> str:
        """Why `count` more submissions do not fit. Empty if they do."""
        limits = (
            (self.left_in_all, f"{self.phase.total_quota} in all", ""),
            (
                self.left_today,
                f"{self.phase.daily_quota} a day",
                f" The next day starts at {in_utc(self.day_ends_at)}.",
            ),
        )
        for left, quota, more in limits:
            if left is not None and left < count:
                needs = f", and this upload needs {count}" if left else ""
                return (
                    f"The quota of {self.phase.name} is {quota}. {self.entrant} has {left or 'none'} left{needs}.{more}"
                )
        return ""

    def require_room(self, count: int = 1) -> None:
        if reason := self.shortfall(count):
            raise ConflictError(reason, code="quota_used")

    def charge(self, count: int) -> list[Charge]:
        """The task must have been locked since this quota was read."""
        self.require_room(count)
        users, team = self.entrant.users, self.entrant.team
        charges = [Charge.objects.create(phase=self.phase, team=team, created_at=self.moment) for _ in range(count)]
        for charge in charges:
            charge.users.set(users)
        return charges


def phases_apply(viewer: Viewer, task: Task) -> bool:
    """Organisers upload outside the phases."""
    return bool(task.schedule) and not policy.organise(viewer, task)


def quotas(viewer: Viewer, task: Task, moment: datetime, dataset: Dataset | None = None) -> list[Quota]:
    """The viewer's, in each phase of the task or of one dataset."""
    if not isinstance(viewer, User) or not phases_apply(viewer, task):
        return []
    phases = [phase for phase in task.schedule if not dataset or phase.covers(dataset)]
    return Quota.of(Entrant.of(viewer, task), phases, moment)


def _why_closed(closed: Sequence[Quota]) -> str:
    past = [quota for quota in closed if quota.closes_at and quota.closes_at <= quota.moment]
    future = [quota.phase for quota in closed if quota.moment < quota.phase.opens_at]
    parts = [f"{quota.phase.name} closed at {in_utc(quota.closes_at)}." for quota in past[-1:] if quota.closes_at]
    parts += [f"{phase.name} opens at {in_utc(phase.opens_at)}." for phase in future[:1]]
    return " ".join(["No phase is open for this upload.", *parts])


def must_accept_rules(viewer: Viewer, task: Task) -> bool:
    """Once is enough. A later change to the text stops nobody's script at a deadline."""
    if not (task.require_acceptance and task.rules_page and isinstance(viewer, User)) or policy.organise(viewer, task):
        return False
    return not viewer.acceptances.filter(rules__task=task).exists()


def require_accepted_rules(user: User, task: Task) -> None:
    if must_accept_rules(user, task):
        raise ConflictError(
            f"Accept the rules of {task.name} before your first upload: on the page {task.url('rules')}, or with "
            f"POST /api/v1/tasks/{task.slug}/rules/accept.",
            code="rules_not_accepted",
        )


def admit(
    user: User, task: Task, moment: datetime, *, dataset: Dataset | None = None, phase_id: int | None = None
) -> Quota | None:
    """The quota of the open phase that takes an upload, or None where phases do not apply."""
    policy.take_part.require(user, task)
    require_accepted_rules(user, task)
    if not phases_apply(user, task):
        return None
    candidates = [quota for quota in quotas(user, task, moment, dataset) if phase_id in (None, quota.phase.id)]
    open_now = [quota for quota in candidates if quota.is_open]
    if not open_now:
        raise ConflictError(_why_closed(candidates), code="no_open_phase")
    if len(open_now) > 1 and not dataset:  # A dataset is in two only through an extension, which comes first.
        choices = ", ".join(f"{quota.phase.id} ({quota.phase.name})" for quota in open_now)
        message = f"Several phases are open. Say which one this is for: {choices}."
        raise ConflictError(message, code="several_phases_open", field="phase")
    return open_now[0]


def readmit(run: Run) -> None:
    """A failed run gave its place in the quota back, and needs one again to be retried. The task must be locked."""
    if not (run.phase and run.charge):
        return
    if run.phase.published_at:
        message = f"The results of {run.phase.name} are published, so its runs are not read again."
        raise ConflictError(message, code="phase_published")
    if not Charge.objects.filter(_counts(), id=run.charge.id).exists():
        Quota.of(run.entrant, [run.phase], run.charge.created_at)[0].require_room()
