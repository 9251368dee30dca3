"""Changes to the versions of a dataset's judgments."""

from collections.abc import Mapping
from typing import Any

from django.core.files import File
from django.db import transaction

from leaderboard.accounts.access import policy
from leaderboard.accounts.access.permission import signed_in
from leaderboard.accounts.allowance import use_allowance
from leaderboard.accounts.models import Actor
from leaderboard.catalog import keys
from leaderboard.catalog.doubts import DOUBTS
from leaderboard.catalog.locks import locked_dataset
from leaderboard.catalog.models import Dataset, Judgments
from leaderboard.catalog.selectors import current_judgments
from leaderboard.common import audit, validation
from leaderboard.common.errors import ConflictError
from leaderboard.common.idempotency import Once
from leaderboard.common.validation import Input
from leaderboard.jobs.attempts import reset_fields
from leaderboard.jobs.models import PENDING, Status
from leaderboard.jobs.new_files import NewFiles
from leaderboard.jobs.queue import cancel
from leaderboard.jobs.wake import wake_on_commit

_INPUTS = {
    "mode": Input("the mode", validation.choice(("merge", "replace"))),
    "comment": Input("the comment", validation.text(500)),
    "columns": validation.columns("judgments"),
}
_TEXT_FIELDS = ("query_texts", "document_texts", "public_queries", "public_documents")


def add_judgments(
    actor: Actor,
    dataset: Dataset,
    *,
    judgments: "File[Any]",
    mode: str,
    comment: str = "",
    columns: str | Mapping[str, str] = "",
    from_page: bool = False,
    use_anyway: bool = False,
    request_id: str = "",
) -> Judgments:
    """Queue a new version. It replaces the last one, or adds to it if `mode` is "merge"."""
    policy.change_dataset.require(actor, dataset)
    user, details = signed_in(actor), validation.clean(_INPUTS, {"mode": mode, "comment": comment, "columns": columns})
    details |= {"merges": details.pop("mode") == "merge", "uploader": user}
    details |= {"from_page": from_page, "use_anyway": use_anyway}
    use_allowance(user, request_id)
    with NewFiles() as files:
        stored = files.save_upload("uploads", judgments)
        with transaction.atomic():
            current = locked_dataset(dataset)
            policy.change_dataset.require(actor, current)
            once = Once(user, request_id, "judgments", dataset.id, mode, details["columns"], stored["sha256"])
            if earlier := current.versions.filter(id=once.earlier_id).first():
                return earlier
            if not current.has_board or current.versions.filter(status__in=PENDING).exists():
                message = "The last judgments have not been read yet. Wait for them, or cancel them."
                raise ConflictError(message, code="not_ready")
            current.versions.filter(status=Status.FAILED).delete()
            number = current.versions.latest("version").version + 1
            version = Judgments.objects.create(dataset=current, version=number, **details, **stored)
            once.record(version.id)
            audit.record(user, current.task, f"Uploaded version {number} of the judgments of {current.name}.")
            files.keep()
            wake_on_commit()
    return version


@transaction.atomic
def cancel_judgments(actor: Actor, dataset: Dataset) -> None:
    """Stop reading the newest version, if it is still being read."""
    current = locked_dataset(dataset)
    policy.change_dataset.require(actor, current)
    if cancel(current.versions.all()):
        audit.record(actor, current.task, f"Cancelled the reading of the judgments of {current.name}.")


@transaction.atomic
def retry_judgments(actor: Actor, dataset: Dataset, columns: Mapping[str, str] | None = None) -> None:
    """Queue the newest version again if it failed, optionally with another choice of columns, or else the runs that
    keep the board from moving to it.
    """
    current = locked_dataset(dataset)
    policy.change_dataset.require(actor, current)
    newest = current.versions.latest("version")
    changes = reset_fields() | validation.clean(_INPUTS, {} if columns is None else {"columns": columns})
    if any(error["code"] in DOUBTS for error in newest.errors):  # This retry is "Use it anyway".
        changes["use_anyway"] = True
    was_failed = current.versions.filter(id=newest.id, status=Status.FAILED).update(**changes)
    if was_failed or any(key.status == Status.FAILED for key in keys.in_use(current)):
        keys.retarget(current.id)
        audit.record(
            actor, current.task, f"Had version {newest.version} of the judgments of {current.name} read again."
        )
        wake_on_commit()
    elif keys.upcoming(current) and keys.stranded(current).update(**reset_fields()):
        audit.record(actor, current.task, f"Had the runs of {current.name} that the site failed to score tried again.")
        wake_on_commit()


@transaction.atomic
def dismiss_judgments(actor: Actor, dataset: Dataset) -> None:
    """Delete a version that was refused. A dataset with no other version keeps it."""
    current = locked_dataset(dataset)
    policy.change_dataset.require(actor, current)
    if current.has_board and current.versions.filter(status=Status.FAILED).delete()[0]:
        audit.record(actor, current.task, f"Dismissed the refused judgments of {current.name}.")


@transaction.atomic
def delete_version(actor: Actor, dataset: Dataset, number: int) -> None:
    """Delete a version that has left the board, with its scores. Texts that only it holds pass to the next version."""
    current = locked_dataset(dataset)
    policy.delete_dataset.require(actor, current)
    version = keys.named(current, str(number)).judgments
    if number >= current_judgments(current).version:
        raise ConflictError("Only a version that has been replaced can be deleted. Upload the right judgments first.")
    earlier = current.versions.filter(version__lt=number)
    following = current.versions.filter(version__gt=number).earliest("version")
    for name in _TEXT_FIELDS:
        if not getattr(following, name) and not earlier.exclude(**{name: ""}).exists():
            current.versions.filter(id=following.id).update(**{name: str(getattr(version, name))})
            setattr(version, name, "")
    audit.record(actor, current.task, f"Deleted version {number} of the judgments of {current.name}.")
    version.delete()
