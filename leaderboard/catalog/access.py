"""The one access policy, for pages and the API alike."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db.models import Q, QuerySet

from leaderboard.accounts.models import User, Viewer
from leaderboard.catalog.models import Dataset, Membership, Role, Task, Uploaders, Visibility
from leaderboard.jobs.messages import Worded, worded

Stored = Sequence[Mapping[str, Any]]

HIDDEN = "The judgments of this dataset are hidden, so only its organisers see more than mean scores."


class SignInRequiredError(Exception):
    """A visitor asked for something that may be theirs once they sign in."""


class NotAllowedError(Exception):
    """The message says who may."""


def is_admin(viewer: Viewer) -> bool:
    return isinstance(viewer, User) and viewer.is_admin


def visible_tasks(viewer: Viewer) -> QuerySet[Task]:
    if not isinstance(viewer, User):
        return Task.objects.filter(visibility=Visibility.PUBLIC)
    if viewer.is_admin:
        return Task.objects.all()
    joined = Membership.objects.filter(user=viewer).values("task")
    return Task.objects.filter(~Q(visibility=Visibility.PRIVATE) | Q(id__in=joined))


def role_of(viewer: Viewer, task: Task) -> str | None:
    """Admins organise every task."""
    if not isinstance(viewer, User):
        return None
    if viewer.is_admin:
        return Role.ORGANISER
    return task.memberships.filter(user=viewer).values_list("role", flat=True).first()


def organises(viewer: Viewer, task: Task) -> bool:
    return role_of(viewer, task) == Role.ORGANISER


def may_submit(viewer: Viewer, task: Task) -> bool:
    """Of a task that the viewer can see, as for all that follows."""
    role = role_of(viewer, task)
    return role != Role.VIEWER if role else viewer.is_authenticated and not task.invitation_only


def may_add_dataset(viewer: Viewer, task: Task) -> bool:
    is_open = task.dataset_uploaders == Uploaders.ANYONE and not task.is_campaign
    return may_submit(viewer, task) if is_open else organises(viewer, task)


def may_change_dataset(viewer: Viewer, dataset: Dataset) -> bool:
    return (viewer.pk == dataset.owner_id and not dataset.task.is_campaign) or organises(viewer, dataset.task)


def may_delete_dataset(viewer: Viewer, dataset: Dataset) -> bool:
    """Once others have uploaded runs to it, a dataset is no longer its owner's alone."""
    if dataset.runs.exclude(owner=dataset.owner_id).exists():
        return organises(viewer, dataset.task)
    return may_change_dataset(viewer, dataset)


def may_read_judgments(viewer: Viewer, dataset: Dataset) -> bool:
    return not dataset.is_hidden or organises(viewer, dataset.task)


def shown_errors(viewer: Viewer, dataset: Dataset, errors: Stored, *, may_mend: bool) -> list[Worded]:
    """A refusal quotes the file, which may have been the wrong one and private, so others learn only that it failed."""
    if not may_mend and any(error["code"] not in ("failure", "cancelled") for error in errors):
        return [Worded("This upload could not be used. Its owner and the organisers can see why.", warning=True)]
    return worded(errors, may_read_judgments=may_read_judgments(viewer, dataset)) if errors else []


def shown_dataset_errors(viewer: Viewer, dataset: Dataset, errors: Stored) -> list[Worded]:
    return shown_errors(viewer, dataset, errors, may_mend=may_change_dataset(viewer, dataset)) if errors else []


def shown_dataset_notes(viewer: Viewer, dataset: Dataset, notes: Stored) -> list[Worded]:
    return worded(notes, may_read_judgments=True) if notes and may_read_judgments(viewer, dataset) else []


def signed_in(viewer: Viewer) -> User:
    if not isinstance(viewer, User):
        raise SignInRequiredError
    return viewer


def require(viewer: Viewer, allowed: bool, message: str) -> User:
    user = signed_in(viewer)
    if not allowed:
        raise NotAllowedError(message)
    return user


def require_admin(viewer: Viewer, action: str = "define tasks") -> User:
    return require(viewer, is_admin(viewer), f"Only admins can {action}.")


def require_submitter(viewer: Viewer, task: Task) -> User:
    refusal = "Only this task's participants can upload runs. Ask its organisers for an invitation."
    return require(viewer, may_submit(viewer, task), refusal)


def require_judgments_reader(viewer: Viewer, dataset: Dataset) -> None:
    if not may_read_judgments(viewer, dataset):
        raise NotAllowedError(HIDDEN)


def require_dataset_uploader(viewer: Viewer, task: Task) -> User:
    return require(viewer, may_add_dataset(viewer, task), "Only its organisers can add datasets to this task.")


def require_judgments_uploader(viewer: Viewer, dataset: Dataset) -> User:
    allowed = may_change_dataset(viewer, dataset)
    return require(viewer, allowed, "Only its owner and the organisers can change a dataset's judgments.")


def require_organiser(viewer: Viewer, task: Task, action: str = "edit it") -> User:
    return require(viewer, organises(viewer, task), f"Only the task's organisers can {action}.")


def require_dataset_deleter(viewer: Viewer, dataset: Dataset) -> User:
    refusal = "Only organisers can delete a dataset, or its owner while it holds nobody else's runs."
    return require(viewer, may_delete_dataset(viewer, dataset), refusal)
