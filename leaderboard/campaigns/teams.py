"""Teams and invitations. A team is the same in every task that it enters, and a user has one team in a task."""

from collections.abc import Iterable

from django.db import IntegrityError, transaction
from django.utils import timezone

from leaderboard.accounts.models import Team, User
from leaderboard.accounts.services import find_user
from leaderboard.catalog import audit
from leaderboard.catalog.keys import lock_task
from leaderboard.catalog.models import Invitation, Role, Task
from leaderboard.catalog.receipts import ConflictError
from leaderboard.catalog.selectors import found
from leaderboard.runs.entrants import Entrant
from leaderboard.runs.models import Run, Submission, System


def members(team: Team) -> list[User]:
    """In the order in which they joined."""
    joined = Team.members.through.objects.filter(team=team).order_by("id")
    return [row.user for row in joined.select_related("user")]


def _bring_in(users: Iterable[User], team: Team, task: Task) -> None:
    """Their runs in phases that are still open become the team's, or each would be an entrant of their own too."""
    for user in users:
        if other := task.teams.filter(members=user).exclude(id=team.id).first():
            raise ConflictError(f"{user} is already in the team {other} in a task that {team} takes part in.")
        alone, now = Entrant(user=user), timezone.now()
        phases = [phase for phase in task.schedule if phase.is_open(now, alone.deadline(phase))]
        decided = set(Entrant(team=team).runs.filter(official=True, phase__in=phases).values_list("phase", flat=True))
        for system in System.objects.filter(owner=user):
            runs = Run.objects.filter(system=system, phase__in=phases)
            submissions = Submission.objects.filter(system=system, phase__in=phases)
            if runs.exists() or submissions.exists():
                shared = Entrant(team=team).system(system.name)
                runs.filter(phase__in=decided).update(official=False)
                runs.update(system=shared, pinned=False)
                submissions.update(system=shared)


def _save_as(user: User, team: Team, name: str) -> None:
    taken = ConflictError(f'The name "{name}" is taken.')
    if Team.objects.filter(name__iexact=name).exclude(id=team.pk).exists() or find_user(name) not in (None, user):
        raise taken
    team.name = name
    try:
        team.save()
    except IntegrityError:
        raise taken from None


@transaction.atomic
def rename_team(user: User, team: Team, name: str) -> None:
    old = team.name
    _save_as(user, team, name)
    for task in team.tasks.all():
        audit.record(user, task, f"Renamed the team {old} to {name}.")


@transaction.atomic
def create_team(user: User, task: Task, name: str) -> Team:
    team = Team()
    _save_as(user, team, name)
    team.members.add(user)
    enter(user, task, team)
    return team


def _lock_team(team: Team) -> None:
    """Before its tasks' locks, so that its members and its tasks do not change at once."""
    Team.objects.select_for_update(no_key=True).get(id=team.id)


@transaction.atomic
def enter(user: User, task: Task, team: Team) -> None:
    _lock_team(team)
    current = found(lock_task(task.id), "task")
    _bring_in(members(team), team, current)
    current.teams.add(team)
    current.invitations.get_or_create(team=team)
    audit.record(user, task, f"Entered the team {team}.")


@transaction.atomic
def accept(user: User, invitation: Invitation) -> None:
    if team := invitation.team:
        _lock_team(team)
        found(Invitation.objects.filter(id=invitation.id).first(), "invitation")
        for task_id in team.tasks.order_by("id").values_list("id", flat=True):
            task = found(lock_task(task_id), "task")
            _bring_in([user], team, task)
            audit.record(user, task, f"Joined the team {team}.")
        team.members.add(user)
        return
    task = found(lock_task(invitation.task_id), "task")
    # A link never changes a role, so it cannot undo an organiser's decision.
    if task.memberships.get_or_create(user=user, defaults={"role": invitation.role})[1]:
        audit.record(user, task, f"Joined as a {Role(invitation.role).label.lower()}, by invitation.")


@transaction.atomic
def set_invitation(task: Task, team: Team, *, active: bool) -> None:
    """Whichever of its tasks a team's earlier links were made in, they stop working."""
    _lock_team(team)
    team.invitations.all().delete()
    if active:
        team.invitations.create(task=task)


@transaction.atomic
def remove_member(actor: User, team: Team, member: User) -> None:
    """The team keeps its runs. Its link is revoked, or they could walk back in."""
    _lock_team(team)
    has_entries = Entrant(team=team).runs.filter(phase__isnull=False, phase__published_at=None).exists()
    if has_entries and members(team) == [member]:  # Or one person could enter team after team.
        raise ConflictError(f"{team} has runs that await their results, so its last member cannot leave.")
    team.members.remove(member)
    team.invitations.all().delete()
    for task in team.tasks.all():
        audit.record(
            actor, task, f"Left the team {team}." if actor == member else f"Removed {member} from the team {team}."
        )
