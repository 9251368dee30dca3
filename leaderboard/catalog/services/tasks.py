"""Changes to a task."""

from collections.abc import Mapping, Sequence

from django.db import IntegrityError, transaction

from leaderboard.accounts.models import User, Viewer
from leaderboard.catalog import audit
from leaderboard.catalog.keys import lock_task, retarget
from leaderboard.catalog.models import Dataset, Membership, Task
from leaderboard.catalog.receipts import ConflictError
from leaderboard.catalog.services.datasets import delete_dataset

CAMPAIGN_SETTINGS = ("hidden_judgments", "invitation_only", "rules_page")


@transaction.atomic
def save_task(task: Task, roles: Mapping[User, str], actor: Viewer | None = None) -> Task:
    """Saves a validated task and its people, and re-scores its datasets if that has become necessary."""
    if before := task.pk and lock_task(task.pk):
        # These have a form of their own, and an edit that began earlier must not undo it.
        for name in CAMPAIGN_SETTINGS:
            setattr(task, name, getattr(before, name))
        _record_changes(actor, before, task, roles)
    try:
        task.save()
    except IntegrityError:
        raise ConflictError(f'There is already a task with the short name "{task.slug}".') from None
    task.memberships.all().delete()
    Membership.objects.bulk_create(Membership(task=task, user=user, role=role) for user, role in roles.items())
    for dataset_id in task.datasets.order_by("id").values_list("id", flat=True):
        retarget(dataset_id)
    return task


def _record_changes(actor: Viewer | None, before: Task, after: Task, roles: Mapping[User, str]) -> None:
    old, new = (task.rules.to_json() | {"visibility": task.visibility} for task in (before, after))
    old |= {f"the role of {row.user}": row.role for row in before.memberships.select_related("user")}
    new |= {f"the role of {user}": role for user, role in roles.items()}
    for name in old | new:
        if old.get(name) != new.get(name):
            change = f"from {old.get(name) or 'none'} to {new.get(name) or 'none'}"
            audit.record(actor, before, f"Changed {name} {change}.")


@transaction.atomic
def place_datasets(actor: User, task: Task, datasets: Sequence[Dataset]) -> None:
    """Saves whether each counts, and its groups."""
    for dataset in sorted(datasets, key=lambda dataset: dataset.id):
        task.datasets.filter(id=dataset.id).update(counts=dataset.counts, groups=dataset.groups)
        counts, groups = "counts" if dataset.counts else "does not count", ", ".join(dataset.groups) or "none"
        audit.record(actor, task, f"Set that {dataset.name} {counts} overall. Its groups: {groups}.")


@transaction.atomic
def delete_task(task: Task) -> None:
    lock_task(task.id)
    for dataset in task.datasets.order_by("id"):
        delete_dataset(dataset)
    task.delete()
