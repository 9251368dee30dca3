"""The access policy for runs: whose they are, and what hidden judgments and blind phases keep back."""

from django.db.models import Q, QuerySet
from django.utils import timezone

from leaderboard.accounts.models import Viewer
from leaderboard.catalog import access
from leaderboard.catalog.access import Stored
from leaderboard.catalog.models import Dataset
from leaderboard.jobs.messages import Worded, worded
from leaderboard.jobs.models import Status
from leaderboard.runs.entrants import Entrant
from leaderboard.runs.models import Run, Submission

# Marks a note that was made without the judgments, for those who may not read them.
PUBLIC = "public"
# Notes on the run's file alone. Any other could tell which queries or documents are judged.
_ABOUT_THE_FILE = frozenset(
    {
        "above_top_grade",
        "archive_runs",
        "commented_rows",
        "file_order",
        "from_submission",
        "ids_like_lists",
        "ids_like_texts",
        "listed_ids",
        "matrix_before_merge",
        "numbered_header",
        "rewritten_ids",
        "third_column_ranks",
        "third_column_scores",
    }
)


def sealed_runs(viewer: Viewer, dataset: Dataset) -> QuerySet[Run]:
    """Those whose scores a blind phase keeps from the viewer, their own included."""
    blind = [phase for phase in dataset.task.schedule if phase.is_sealed]
    if not blind or access.organises(viewer, dataset.task):
        return Run.objects.none()
    sealed = Q(phase__in=blind)
    if any(phase.is_sealed for phase in dataset.phases):
        # Runs from outside the phases wait too, except a baseline that an open phase is measured against.
        has_open_phase = any(not phase.is_sealed for phase in dataset.phases)
        sealed |= Q(phase=None, baseline=False) if has_open_phase else Q(phase=None)
    return Run.objects.filter(sealed, dataset=dataset)


def is_sealed(viewer: Viewer, run: Run) -> bool:
    return sealed_runs(viewer, run.dataset).filter(id=run.id).exists()


def held_by(viewer: Viewer) -> Q:
    """Rows whose system is the viewer's or their team's."""
    return Q(system__owner=viewer.pk or 0) | Q(system__team__in=viewer.teams.all() if viewer.is_authenticated else [])


def visible_runs(viewer: Viewer, dataset: Dataset) -> QuerySet[Run]:
    """To all but its team, a sealed run does not exist."""
    return dataset.runs.exclude(id__in=sealed_runs(viewer, dataset).exclude(held_by(viewer)))


def holds(viewer: Viewer, upload: Run | Submission) -> bool:
    """Whether it is the viewer's, or their team's, or they organise its task."""
    team, task = upload.system.team, upload.dataset.task if isinstance(upload, Run) else upload.task
    is_theirs = team.members.filter(id=viewer.pk or 0).exists() if team else viewer.pk == upload.owner_id
    return is_theirs or access.organises(viewer, task)


def require_holder(viewer: Viewer, run: Run, action: str = "change a run") -> None:
    access.require(viewer, holds(viewer, run), f"Only its owner and the task's organisers can {action}.")


def why_fixed(viewer: Viewer, run: Run) -> str:
    """Why its team can no longer delete, rename, pin or archive it, or nothing."""
    if not (run.phase or run.disqualified) or access.organises(viewer, run.dataset.task):
        return ""
    if run.disqualified:
        return f"Run {run.id} is disqualified, so only the organisers can change it."
    if run.phase and not run.phase.is_open(timezone.now(), Entrant.behind(run.system).deadline(run.phase)):
        return f"{run.phase.name} has closed, so only the organisers can change run {run.id}."
    return ""


def require_unfixed(viewer: Viewer | None, run: Run) -> None:
    if viewer and (reason := why_fixed(viewer, run)):
        raise access.NotAllowedError(reason)


def may_read_file(viewer: Viewer, run: Run) -> bool:
    """A good run is nearly as telling as the judgments, and one that was not scored may be a private file."""
    is_contested = run.dataset.is_hidden or bool(run.phase and not run.phase.published_at)
    return (not is_contested and run.scorings.filter(status=Status.DONE).exists()) or holds(viewer, run)


def shown_run_errors(viewer: Viewer, run: Run, errors: Stored) -> list[Worded]:
    return access.shown_errors(viewer, run.dataset, errors, may_mend=holds(viewer, run)) if errors else []


def shown_run_notes(viewer: Viewer, run: Run, notes: Stored) -> list[Worded]:
    if not notes:
        return []
    if access.may_read_judgments(viewer, run.dataset):
        return worded((note for note in notes if PUBLIC not in note["data"]), may_read_judgments=True)
    if not holds(viewer, run):
        return []
    harmless = (note for note in notes if PUBLIC in note["data"] or note["code"] in _ABOUT_THE_FILE)
    return worded(harmless, may_read_judgments=False)
