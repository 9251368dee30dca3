"""Whether a phase takes an upload, and what that uses of its quota."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q

from leaderboard.accounts.models import User
from leaderboard.catalog import access
from leaderboard.catalog.audit import in_utc
from leaderboard.catalog.models import Dataset, Phase, Task
from leaderboard.catalog.receipts import ConflictError
from leaderboard.jobs.models import PENDING, Priority
from leaderboard.runs.entrants import Entrant
from leaderboard.runs.models import Charge, Run, Submission

AWAITS_FIRST_SCORES = Q(scorings=None) | Q(scorings__status__in=PENDING, scorings__priority=Priority.UPLOAD)


def _counts() -> Q:
    """A charge is spent once a run of it has been scored, and held until then. If all fail, it lapses by itself."""
    return (
        Q(spent=True)
        | Exists(Run.objects.filter(AWAITS_FIRST_SCORES, charge=OuterRef("id")))
        | Exists(Submission.objects.filter(charge=OuterRef("id"), status__in=PENDING))
    )


class Standing(NamedTuple):
    """An entrant's position in a phase at one moment. None means no limit."""

    phase: Phase
    entrant: Entrant
    moment: datetime
    closes_at: datetime | None
    left_today: int | None
    left_in_all: int | None

    @classmethod
    def of(cls, entrant: Entrant, phase: Phase, moment: datetime) -> "Standing":
        theirs = Q(team=entrant.team.id if entrant.team else 0) | Q(users__in=entrant.users)
        used = dict(phase.charges.filter(theirs, _counts()).values_list("id", "created_at")).values()
        today = sum(time.astimezone(UTC).date() == moment.astimezone(UTC).date() for time in used)
        left = [
            None if quota is None else max(quota - count, 0)
            for quota, count in ((phase.daily_quota, today), (phase.total_quota, len(used)))
        ]
        return cls(phase, entrant, moment, entrant.deadline(phase), left[0], left[1])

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
        """Why so many submissions do not fit, or nothing."""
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

    def charge(self, count: int) -> list[Charge]:
        """To be called under the task's lock, like the reading of this standing."""
        if reason := self.shortfall(count):
            raise ConflictError(reason)
        users, team = self.entrant.users, self.entrant.team
        charges = [Charge.objects.create(phase=self.phase, team=team, created_at=self.moment) for _ in range(count)]
        for charge in charges:
            charge.users.set(users)
        return charges


def phases_apply(user: User, task: Task) -> bool:
    """Organisers upload outside the phases."""
    return bool(task.schedule) and not access.organises(user, task)


def standings(user: User, task: Task, moment: datetime, dataset: Dataset | None = None) -> list[Standing]:
    """In each phase of the task, or of one dataset."""
    if not phases_apply(user, task):
        return []
    entrant = Entrant.of(user, task)
    return [Standing.of(entrant, phase, moment) for phase in task.schedule if not dataset or phase.covers(dataset)]


def closed_reason(found: Sequence[Standing]) -> str:
    """Why none of these is open."""
    past = [s for s in found if s.closes_at and s.closes_at <= s.moment]
    parts = [f"{s.phase.name} closed at {in_utc(s.closes_at)}." for s in past[-1:] if s.closes_at]
    parts += [f"{s.phase.name} opens at {in_utc(s.phase.opens_at)}." for s in found if s.moment < s.phase.opens_at][:1]
    return " ".join(["No phase is open for this upload.", *parts])


def admit(
    user: User, task: Task, moment: datetime, *, dataset: Dataset | None = None, phase_id: int | None = None
) -> Standing | None:
    """The open phase that takes an upload, or None where phases do not apply."""
    access.require_submitter(user, task)
    if not phases_apply(user, task):
        return None
    found = [s for s in standings(user, task, moment, dataset) if phase_id in (None, s.phase.id)]
    open_now = [standing for standing in found if standing.is_open]
    if not open_now:
        raise ConflictError(closed_reason(found))
    if len(open_now) > 1 and not dataset:  # A dataset is in two only through an extension, which comes first.
        choices = ", ".join(f"{s.phase.id} ({s.phase.name})" for s in open_now)
        raise ConflictError(f"Several phases are open. Say which one this is for: {choices}.")
    return open_now[0]


def readmit(run: Run) -> None:
    """A failed run gave its place in the quota back, and needs it again to be retried. Under the task's lock."""
    if not (run.phase and run.charge):
        return
    if run.phase.published_at:
        raise ConflictError(f"The results of {run.phase.name} are published, so its runs are not read again.")
    standing = Standing.of(Entrant.behind(run.system), run.phase, run.charge.created_at)
    if not Charge.objects.filter(_counts(), id=run.charge.id).exists() and (reason := standing.shortfall()):
        raise ConflictError(reason)
