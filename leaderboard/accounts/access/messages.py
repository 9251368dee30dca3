"""Which of a job's notes and errors a viewer may read. They quote files, and count over the judgments."""

from typing import TYPE_CHECKING

from leaderboard.accounts.access import policy
from leaderboard.accounts.models import Viewer
from leaderboard.common.wording import NoteText, StoredNotes, render_notes

if TYPE_CHECKING:
    from leaderboard.catalog.models import Dataset
    from leaderboard.runs.models import Run

# Marks a note that was made without the judgments, for those who may not read them.
PUBLIC = "public"
# Notes on the run's file alone. Any other could tell which queries or documents are judged.
_ABOUT_THE_FILE = frozenset(
    {
        "above_top_grade",
        "archive_runs",
        "bare_queries",
        "blank_score_column",
        "commented_rows",
        "distances_fall",
        "file_order",
        "from_submission",
        "ids_like_lists",
        "ids_like_texts",
        "ids_with_spaces",
        "listed_ids",
        "matrix_before_merge",
        "merged_systems",
        "numbered_header",
        "other_dataset",
        "padding",
        "positions_or_scores",
        "rewritten_ids",
        "rounded_ids",
        "scores_against_ranks",
        "scores_rise",
        "several_tags",
        "spaced_ids",
        "third_column_ranks",
        "third_column_scores",
        "user_then_items",
        "which_column",
    }
)
# These quote a file that was set aside, which may have been the wrong one and private.
_ABOUT_UNUSED_FILES = frozenset({"texts_not_used", "texts_passed_over"})
_WITHHELD = NoteText("This upload could not be used. Its owner and the organisers can see why.", True, "refused")
_ASKS_THE_OWNER = "This run's ids would match the judged ones if the dataset were read in another way."
# Questions about a run whose first answer is an option of its dataset.
FOR_THE_DATASET = ("ids_like_chunks", "lists_in_judgments")
# Notes on a run that advise an option of its dataset.
_ADVISE_AN_OPTION = (*FOR_THE_DATASET, "maybe_chunks", "returns_itself")


def _errors(viewer: Viewer, dataset: "Dataset", errors: StoredNotes, *, is_theirs: bool) -> list[NoteText]:
    """A refusal quotes the file, which may have been the wrong one and private, so others learn only that it failed."""
    if not is_theirs and any(error["code"] not in ("failure", "cancelled") for error in errors):
        return [_WITHHELD]
    return render_notes(errors, may_read_judgments=policy.read_judgments(viewer, dataset))


def dataset_errors(viewer: Viewer, dataset: "Dataset", errors: StoredNotes) -> list[NoteText]:
    return _errors(viewer, dataset, errors, is_theirs=policy.change_dataset(viewer, dataset)) if errors else []


def dataset_notes(viewer: Viewer, dataset: "Dataset", notes: StoredNotes) -> list[NoteText]:
    if not policy.read_judgments(viewer, dataset):
        return []
    if not policy.change_dataset(viewer, dataset):
        notes = [note for note in notes if note["code"] not in _ABOUT_UNUSED_FILES]
    return render_notes(notes, may_read_judgments=True)


def _with_who_decides(viewer: Viewer, dataset: "Dataset", shown: list[NoteText], what_then: str) -> list[NoteText]:
    """Advice to set an option of the dataset says who can, to a viewer who cannot."""
    if all(one.code not in _ADVISE_AN_OPTION for one in shown) or policy.change_dataset(viewer, dataset):
        return shown
    owner_can = policy.change_dataset(dataset.owner, dataset)
    who = f"the dataset's owner, {dataset.owner}, or an organiser" if owner_can else "an organiser"
    advice = f"Only {who} can set that, since it is an option of the whole dataset. {what_then}"
    return [one._replace(text=f"{one.text} {advice}") if one.code in _ADVISE_AN_OPTION else one for one in shown]


def run_errors(viewer: Viewer, run: "Run", errors: StoredNotes) -> list[NoteText]:
    """The dataset's owner also gets an answer that is theirs to give, which quotes nothing from the run."""
    if not errors:
        return []
    shown = _errors(viewer, run.dataset, errors, is_theirs=policy.inspect_upload(viewer, run))
    if shown == [_WITHHELD] and errors[0]["code"] in FOR_THE_DATASET and policy.change_dataset(viewer, run.dataset):
        return [_WITHHELD._replace(text=_ASKS_THE_OWNER, answers=errors[0]["data"]["answers"][:1])]
    what_then = (
        "The question is on their home page, and if they agree, this run is scored with no new upload. "
        "Or replace the file with one that has the ids as they are judged."
    )
    return _with_who_decides(viewer, run.dataset, shown, what_then)


def run_notes(viewer: Viewer, run: "Run", notes: StoredNotes) -> list[NoteText]:
    if policy.read_judgments(viewer, run.dataset):
        shown = render_notes([note for note in notes if PUBLIC not in note["data"]], may_read_judgments=True)
        return _with_who_decides(viewer, run.dataset, shown, "Ask them, or make the change in the run's file.")
    if not policy.inspect_upload(viewer, run):
        return []
    harmless = [note for note in notes if PUBLIC in note["data"] or note["code"] in _ABOUT_THE_FILE]
    return render_notes(harmless, may_read_judgments=False)
