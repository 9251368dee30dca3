"""The queue, and the grades that people give. An assessor's single steps stay out of the audit log."""

from collections.abc import Sequence

from django import forms
from django.db import transaction
from django.db.models import OuterRef, Subquery
from django.utils import timezone

from leaderboard.accounts.access import policy
from leaderboard.accounts.access.permission import signed_in
from leaderboard.accounts.models import Actor, User
from leaderboard.assessing.jobs.applying import discard, filling_fields, require_up_to_date
from leaderboard.assessing.models import Pool
from leaderboard.assessing.reads.state import UNAPPLIED, GradingScale, JudgingState
from leaderboard.catalog.models import Dataset, Judgments
from leaderboard.catalog.shared import keys
from leaderboard.catalog.shared.locks import locked_dataset
from leaderboard.catalog.shared.versions import add_version
from leaderboard.common import audit, validation
from leaderboard.common.errors import ConflictError, InvalidError
from leaderboard.common.idempotency import Once
from leaderboard.common.validation import Input
from leaderboard.common.wording import listing
from leaderboard.jobs.attempts import reset_fields
from leaderboard.jobs.models import PENDING
from leaderboard.jobs.new_files import NewFiles
from leaderboard.jobs.wake import wake_on_commit
from leaderboard.runs.jobs.reducing import TOP_RESULTS
from rankboard.metrics.model.conventions import show_grade
from rankboard.metrics.model.sources import PEOPLE

USUAL_DEPTH, MOST_ASKED = 10, 1000
_DEPTH = {"depth": Input("the depth", forms.IntegerField(min_value=1, max_value=TOP_RESULTS).clean)}


@transaction.atomic
def make_queue(
    actor: Actor, dataset: Dataset, depth: int = USUAL_DEPTH, runs: Sequence[int] = (), *, with_text_only: bool = False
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
    GradingScale.of(current)  # Refuses judgments that have no scale on which to grade.
    choices = {"depth": depth, "runs": sorted(set(runs)), "with_text_only": with_text_only, "asked": []}
    pool, _ = Pool.objects.update_or_create(reset_fields() | choices | {"created_at": timezone.now()}, dataset=current)
    pool.items.update(place=None)
    current.assessments.filter(grade=None).delete()
    audit.record(actor, current.task, f"Made a queue of the unjudged results in the top {depth} of {current.name}.")
    wake_on_commit()


@transaction.atomic
def start_judging(actor: Actor, dataset: Dataset) -> None:
    """Make the usual queue, unless there is one."""
    policy.change_dataset.require(actor, current := locked_dataset(dataset))
    if not JudgingState(current).pool:
        make_queue(actor, current)


@transaction.atomic
def queue_results(actor: Actor, dataset: Dataset, query: str, docs: Sequence[str]) -> None:
    """Put these results of one query at the head of the queue, so that they can be graded on its page."""
    _, state = _assessor(actor, dataset)
    policy.read_judgments.require(actor, state.dataset)
    GradingScale.of(state.dataset)  # Refuses judgments that have no scale on which to grade.
    pool = state.pool or Pool.objects.create(dataset=state.dataset, depth=USUAL_DEPTH)
    new = [[query, doc] for doc in docs]
    asked = [*new, *(pair for pair in pool.asked if pair not in new)][:MOST_ASKED]
    Pool.objects.filter(id=pool.id).update(**reset_fields(), asked=asked)
    wake_on_commit()


@transaction.atomic
def take_item(actor: Actor, dataset: Dataset) -> None:
    """Give the assessor the first open item that nobody else has on screen, unless they have one."""
    _take(*_assessor(actor, dataset))


@transaction.atomic
def grade_item(actor: Actor, dataset: Dataset, screen_id: str, grade: float | None, *, take_next: bool = True) -> None:
    """Save a grade, or skip the item if that is None."""
    user, state = _assessor(actor, dataset)
    if not (item := state.item_on_screen(screen_id)):
        message = "That result has left the queue, or its text or the scale has changed, so its grade was not saved."
        raise ConflictError(message, code="stale")
    if grade is not None and grade not in state.scale.grades:
        raise InvalidError(f"Give one of the grades {listing(map(show_grade, state.scale.grades))}.", field="grade")
    own = state.own(user.id).filter(digest=item.digest)
    if item.judged_by == PEOPLE or own.exclude(UNAPPLIED).exists():
        raise ConflictError("A person's grade for that result has been applied, and it stays.", code="stale")
    discard(own)
    given = {"assessor": user, "source": f"{PEOPLE}:{user.username}", "grade": grade}
    dataset.assessments.create(**item.as_shown, **state.scale.fields, **given)
    state.items.filter(id=item.id, assessor=user).update(assessor=None)
    if take_next:
        _take(user, state)


@transaction.atomic
def undo_grade(actor: Actor, dataset: Dataset, assessment_id: int) -> None:
    """Take back one's own grade or skip that is not applied yet, and return to its item."""
    user, state = _assessor(actor, dataset)
    own = state.assessments.filter(id=assessment_id, assessor=user)
    if not (assessment := own.first()):
        return  # A second click.
    if not discard(own.filter(UNAPPLIED)):
        raise ConflictError("That grade has been applied, so it cannot be undone here.", code="stale")
    state.items.filter(assessor=user).update(assessor=None)
    state.open_items.filter(digest=assessment.digest).update(assessor=user, taken_at=timezone.now())
    _take(user, state)


def apply_grades(actor: Actor, dataset: Dataset, request_id: str = "") -> Judgments:
    """Make one version of the official judgments from the grades that wait. No grade by people changes."""
    policy.change_dataset.require(actor, dataset)
    with NewFiles() as files, transaction.atomic():
        current, user = locked_dataset(dataset), signed_in(actor)
        policy.change_dataset.require(actor, current)
        once = Once(user, request_id, "assessments", dataset.id)
        if earlier := current.versions.filter(id=once.earlier_id).first():
            return earlier
        require_up_to_date(state := JudgingState(current))
        fields = filling_fields(state.waiting, "assessors' grades", files)
        version = add_version(current, None, **fields, uploader=user, recipe={"method": "assessors"})
        count = state.waiting.update(version=version)
        once.record(version.id)
        audit.record(user, current.task, f"Applied {count:,} of the assessors' grades to {current.name}.")
        files.keep()
    return version


@transaction.atomic
def discard_grades(
    actor: Actor, dataset: Dataset, *, stale: bool = False, assessor: str = "", up_to: int | None = None
) -> None:
    """Drop the grades that wait, or else the stale ones: all, or one assessor's. `up_to` spares later ids."""
    state = _for_owner(actor, dataset)
    grades = state.stale if stale else state.waiting
    grades = grades.filter(source=f"{PEOPLE}:{assessor}") if assessor else grades
    if count := discard(grades if up_to is None else grades.filter(id__lte=up_to)):
        whose = f"{'stale' if stale else 'waiting'} grades of {assessor or 'the assessors'}"
        audit.record(actor, state.dataset.task, f"Discarded {count:,} {whose} for {dataset.name}.")


@transaction.atomic
def renew_grades(actor: Actor, dataset: Dataset, revision: str = "") -> None:
    """Declare that the stale grades hold for today's texts and scale, as after a corrected typing error."""
    state = _for_owner(actor, dataset)
    if revision not in ("", state.revision):
        raise ConflictError("The texts or the scale have changed again since you opened this page.", code="stale")
    item = state.items.filter(digest=OuterRef("digest"))
    digests = {name: Subquery(item.values(name)) for name in ("query_digest", "text_digest")}
    if not state.why_no_scale and (count := state.renewable.update(**digests, **state.scale.fields)):
        audit.record(actor, state.dataset.task, f"Declared that {count:,} stale grades for {dataset.name} still hold.")


def _for_owner(actor: Actor, dataset: Dataset) -> JudgingState:
    state = JudgingState(locked_dataset(dataset))
    policy.change_dataset.require(actor, state.dataset)
    require_up_to_date(state)
    return state


def _assessor(actor: Actor, dataset: Dataset) -> tuple[User, JudgingState]:
    state = JudgingState(locked_dataset(dataset))
    policy.assess.require(actor, state.dataset)
    if not state.dataset.has_board:
        raise ConflictError("The judgments have not been read yet.", code="not_ready")
    return signed_in(actor), state


def _take(user: User, state: JudgingState) -> None:
    items = state.free_for(user.id)
    if item := items.filter(assessor=user).first() or items.first():
        state.items.filter(id=item.id).update(assessor=user, taken_at=timezone.now())
