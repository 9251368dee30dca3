from typing import Any

from django.db import transaction
from django.db.models import F
from django.http import HttpRequest
from ninja import Query, Router, Status

from leaderboard.accounts.models import User
from leaderboard.api.common import TASK, FormError, Paged, Paging, as_typed, valid
from leaderboard.api.schemas import Member, TaskChange, TaskIn, TaskOut
from leaderboard.campaigns.forms import SettingsForm
from leaderboard.campaigns.organising import change_settings
from leaderboard.catalog import access, services
from leaderboard.catalog.forms import TaskForm
from leaderboard.catalog.models import Task
from leaderboard.catalog.receipts import ConflictError
from leaderboard.catalog.selectors import found, get_task

router = Router(tags=["tasks"])


@transaction.atomic
def _save(user: User, task: Task, changes: dict[str, Any]) -> Task:
    if "grade_labels" in changes:
        changes["grade_labels"] = "\n".join(f"{grade} = {label}" for grade, label in changes["grade_labels"].items())
    if "visibility" in changes:
        changes["visibility"] = changes["visibility"].replace("_", "-")
    changes |= {
        name: " ".join(changes[name])
        for name in ("metrics", "organisers", "participants", "viewers")
        if name in changes
    }
    form = valid(TaskForm(as_typed(TaskForm(instance=task), changes), instance=task))
    services.save_task(task, form.roles, user)
    settings = valid(SettingsForm(as_typed(SettingsForm(instance=task), changes), instance=task)).cleaned_data
    change_settings(user, task, {name: settings[name] for name in services.CAMPAIGN_SETTINGS})
    return task


@router.get("/tasks", response=Paged[TaskOut])
def list_tasks(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    return paging.of(access.visible_tasks(request.user))


@router.post("/tasks", response={201: TaskOut})
def create_task(request: HttpRequest, body: TaskIn) -> Status[Task]:
    user = access.require_admin(request.user)
    if not body.slug:
        raise FormError("slug: This field is required.")
    if body.slug.isprintable() and Task.objects.filter(slug=body.slug).exists():
        raise ConflictError(f'There is already a task with the short name "{body.slug}".')
    return Status(201, _save(user, Task(), body.dict() | {"organisers": [user.username]}))


@router.get(TASK, response=TaskOut)
def read_task(request: HttpRequest, task: str) -> Task:
    return get_task(request.user, task)


@router.get(f"{TASK}/members", response=Paged[Member])
def list_members(request: HttpRequest, task: str, paging: Query[Paging]) -> dict[str, Any]:
    current = get_task(request.user, task)
    access.require(
        request.user, access.organises(request.user, current), "Only its organisers can list a task's members."
    )
    return paging.of(current.memberships.order_by("id").values("role", name=F("user__username")))


@router.patch(TASK, response=TaskOut)
def edit_task(request: HttpRequest, task: str, body: TaskChange) -> Task:
    """Changes the fields that are given. A change to the scoring re-scores every run."""
    current = get_task(access.signed_in(request.user), task)
    user = access.require_organiser(request.user, current)
    with transaction.atomic():
        locked = found(Task.objects.select_for_update(no_key=True).filter(id=current.id).first(), "task")
        return _save(user, locked, body.dict(exclude_none=True))


@router.delete(TASK, response={204: None})
def delete_task(request: HttpRequest, task: str) -> Status[None]:
    """With all its datasets and runs."""
    current = get_task(access.signed_in(request.user), task)
    access.require_admin(request.user, "delete tasks")
    services.delete_task(current)
    return Status(204, None)
