"""The queue, and the grades that people give. An assessor's single steps stay out of the audit log."""

from collections.abc import Sequence
from datetime import timedelta

from django import forms
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from leaderboard.accounts.access import policy
from leaderboard.accounts.access.permission import signed_in
from leaderboard.accounts.models import Actor, User
from leaderboard.assessing.applying import filling_fields
from leaderboard.assessing.models import Assessment, Pool
from leaderboard.assessing.selectors import gaps, given_grades, open_gaps, scale_of, unapplied
from leaderboard.catalog import keys
from leaderboard.catalog.locks import locked_dataset
from leaderboard.catalog.models import Dataset, Judgments
from leaderboard.catalog.new_versions import add_version
from leaderboard.common import audit, validation
from leaderboard.common.errors import ConflictError, InvalidError
from leaderboard.common.idempotency import Once
from leaderboard.common.validation import Input
from leaderboard.common.wording import listing
from leaderboard.jobs.models import PENDING
from leaderboard.jobs.new_files import NewFiles
from leaderboard.jobs.wake import wake_on_commit
from leaderboard.runs.reducing import TOP_RESULTS
from metrics.model.conventions import show_grade
from metrics.model.sources import PEOPLE

HELD_FOR = timedelta(minutes=10)  # Then an item on someone's screen goes to others too.
_DEPTH = {"depth": Input("the depth", forms.IntegerField(min_value=1, max_value=TOP_RESULTS).clean)}


@transaction.atomic
def make_queue(
    actor: Actor, dataset: Dataset, depth: int = 10, runs: Sequence[int] = (), *, with_text_only: bool = False
) -> None:
    """Replace the queue with the unjudged results in these runs' top `depth`. Grades that were given stay."""
    current = locked_dataset(dataset)
    policy.change_dataset.require(actor, current)
    depth = validation.clean(_DEPTH, {"depth": depth})["depth"]
    if not current.has_board:
        raise ConflictError("The judgments have not been read yet.", code="not_ready")
    if current.runs.filter(keys.with_current_scoring(held=False), id__in=runs).count() < len(set(runs)):
        raise InvalidError("One of these runs is not on this board. It may have been deleted.", field="runs")
    if current.model_judgings.filter(status__in=PENDING).exists():
        raise ConflictError("A model is working on the queue. Wait for it, or cancel it.", code="not_ready")
    scale_of(current)
    Pool.objects.filter(dataset=current).delete()
    current.assessments.filter(grade=None).delete()
    Pool.objects.create(dataset=current, depth=depth, runs=sorted(set(runs)), with_text_only=with_text_only)
    audit.record(actor, current.task, f"Made a queue of the unjudged results in the top {depth} of {current.name}.")
    wake_on_commit()


@transaction.atomic
def take_item(actor: Actor, dataset: Dataset) -> None:
    """Give the assessor the first open item that nobody else has on screen, unless they have one."""
    _take(_assessor(actor, dataset), dataset)


@transaction.atomic
def grade_item(actor: Actor, dataset: Dataset, digest: str, grade: float | None) -> None:
    """Save a grade, or skip the item if that is None, and take the next."""
    user, scale = _assessor(actor, dataset), scale_of(dataset)
    if grade is not None and grade not in scale:
        raise InvalidError(f"Give one of the grades {listing(map(show_grade, scale))}.", field="grade")
    if not (item := gaps(dataset.id).filter(digest=digest).first()):
        raise ConflictError("That result is no longer in the queue, so its grade was not saved.", code="stale")
    own = dataset.assessments.filter(digest=digest, assessor=user)
    if own.exists() and not unapplied(own).exists():
        raise ConflictError("Your earlier grade for that result has been applied, and it stays.", code="stale")
    own.delete()
    dataset.assessments.create(**item.pair_fields, assessor=user, grade=grade)
    gaps(dataset.id).filter(id=item.id, assessor=user).update(assessor=None)
    _take(user, dataset)


@transaction.atomic
def undo_grade(actor: Actor, dataset: Dataset, assessment_id: int) -> None:
    """Take back one's own grade or skip that is not applied yet, and return to its item."""
    user = _assessor(actor, dataset)
    if not (assessment := dataset.assessments.filter(id=assessment_id, assessor=user).first()):
        return  # A second click.
    if not unapplied(dataset.assessments.filter(id=assessment_id)).exists():
        raise ConflictError("That grade has been applied, so it cannot be undone here.", code="stale")
    Assessment.objects.filter(id=assessment_id).delete()
    gaps(dataset.id).filter(assessor=user).update(assessor=None)
    open_gaps(dataset.id).filter(digest=assessment.digest).update(assessor=user, taken_at=timezone.now())
    _take(user, dataset)


def apply_grades(actor: Actor, dataset: Dataset, request_id: str = "") -> Judgments:
    """Make one version of the official judgments from the grades that wait. It changes no existing grade."""
    policy.change_dataset.require(actor, dataset)
    with NewFiles() as files, transaction.atomic():
        current, user = locked_dataset(dataset), signed_in(actor)
        policy.change_dataset.require(actor, current)
        once = Once(user, request_id, "assessments", dataset.id)
        if earlier := current.versions.filter(id=once.earlier_id).first():
            return earlier
        waiting = unapplied(given_grades(dataset.id))
        rows = list(waiting.order_by("id").values_list("id", "query", "doc", "grade", "assessor__username"))
        if not rows:
            raise ConflictError("No grade is waiting to be applied.")
        sourced = ((query, doc, grade, f"{PEOPLE}:{name or 'a former user'}") for _, query, doc, grade, name in rows)
        fields = filling_fields(sourced, "assessors' grades", files)
        version = add_version(current, None, **fields, uploader=user, recipe={"method": "assessors"})
        unapplied(given_grades(dataset.id)).update(version=version)
        once.record(version.id)
        audit.record(user, current.task, f"Applied {len(rows):,} of the assessors' grades to {current.name}.")
        files.keep()
    return version


def _assessor(actor: Actor, dataset: Dataset) -> User:
    policy.assess.require(actor, locked_dataset(dataset))
    return signed_in(actor)


def _take(user: User, dataset: Dataset) -> None:
    now, items = timezone.now(), open_gaps(dataset.id)
    items = items.exclude(digest__in=dataset.assessments.filter(assessor=user).values("digest"))
    free = items.filter(Q(assessor=None) | Q(taken_at__lt=now - HELD_FOR))
    if item := items.filter(assessor=user).first() or free.first():
        gaps(dataset.id).filter(id=item.id).update(assessor=user, taken_at=now)
