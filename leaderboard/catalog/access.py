"""The one access policy, for pages and the API alike."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db.models import Q, QuerySet

from leaderboard.accounts.models import User, Viewer
from leaderboard.catalog.models import Dataset, Membership, Role, Task, Uploaders, Visibility
from leaderboard.jobs.messages import Worded, worded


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


def organises(viewer: Viewer, task: Task) -> bool:
    if not isinstance(viewer, User):
        return False
    return viewer.is_admin or task.memberships.filter(user=viewer, role=Role.ORGANISER).exists()


def may_add_dataset(viewer: Viewer, task: Task) -> bool:
    """Of a task that the viewer can see, as for all that follows."""
    return viewer.is_authenticated and (task.dataset_uploaders == Uploaders.ANYONE or organises(viewer, task))


def may_change(viewer: Viewer, task: Task, owner_id: int) -> bool:
    """A run or a dataset is its owner's and the organisers' to change."""
    return viewer.pk == owner_id or organises(viewer, task)


def may_delete_dataset(viewer: Viewer, dataset: Dataset) -> bool:
    """Once others have uploaded runs to it, a dataset is no longer its owner's alone."""
    owns_all = viewer.pk == dataset.owner_id and not dataset.runs.exclude(owner=dataset.owner_id).exists()
    return owns_all or organises(viewer, dataset.task)


def may_read_judgments(viewer: Viewer, task: Task) -> bool:
    return visible_tasks(viewer).filter(id=task.id).exists()


def shown_errors(viewer: Viewer, task: Task, owner_id: int, errors: Sequence[Mapping[str, Any]]) -> list[Worded]:
    """A refusal quotes the file, which may have been the wrong one and private, so others learn only that it failed."""
    if any(error["code"] not in ("failure", "cancelled") for error in errors) and not may_change(
        viewer, task, owner_id
    ):
        return [Worded("This upload could not be used. Its owner and the organisers can see why.", warning=True)]
    return shown_notes(viewer, task, errors)


def shown_notes(viewer: Viewer, task: Task, notes: Sequence[Mapping[str, Any]]) -> list[Worded]:
    return worded(notes, may_read_judgments=may_read_judgments(viewer, task)) if notes else []


def signed_in(viewer: Viewer) -> User:
    if not isinstance(viewer, User):
        raise SignInRequiredError
    return viewer


def require(viewer: Viewer, allowed: bool, message: str) -> User:
    user = signed_in(viewer)
    if not allowed:
        raise NotAllowedError(message)
    return user


def require_admin(viewer: Viewer) -> User:
    return require(viewer, is_admin(viewer), "Only admins can define tasks.")


def require_dataset_uploader(viewer: Viewer, task: Task) -> User:
    return require(viewer, may_add_dataset(viewer, task), "Only its organisers can add datasets to this task.")


def require_judgments_uploader(viewer: Viewer, dataset: Dataset) -> User:
    allowed = may_change(viewer, dataset.task, dataset.owner_id)
    return require(viewer, allowed, "Only its owner and the organisers can change a dataset's judgments.")


def require_organiser(viewer: Viewer, task: Task) -> User:
    return require(viewer, organises(viewer, task), "Only its organisers can edit a task.")


def require_dataset_deleter(viewer: Viewer, dataset: Dataset) -> User:
    refusal = "Only organisers can delete a dataset, or its owner while it holds nobody else's runs."
    return require(viewer, may_delete_dataset(viewer, dataset), refusal)


def require_run_owner(viewer: Viewer, task: Task, owner_id: int, action: str = "change a run") -> User:
    return require(
        viewer, may_change(viewer, task, owner_id), f"Only its owner and the task's organisers can {action}."
    )
