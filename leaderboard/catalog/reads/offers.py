"""Answers to a question about a file that change how the whole dataset is read."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from leaderboard.accounts.access import policy
from leaderboard.accounts.models import Viewer
from leaderboard.catalog.editable.reading import latest_version
from leaderboard.catalog.models import Dataset
from leaderboard.catalog.selectors import current_judgments
from leaderboard.common.messages import NoteText
from leaderboard.jobs.progress import answers_about


class Offer(NamedTuple):
    """A reading option of the dataset, and the value to give it."""

    label: str
    option: str
    value: str
    version: int  # The one that it is about.


def offers(viewer: Viewer, dataset: Dataset, notes: Iterable[NoteText]) -> list[Offer]:
    """Those that these notes and errors call for, for someone who can choose them."""
    notes = [one for one in notes if one.answers or one.code == "returns_itself"]
    if not notes or not policy.change_dataset(viewer, dataset):
        return []
    found, version = [], current_judgments(dataset)
    if latest_version(dataset) != version:
        return []
    for one in notes:
        if one.code == "returns_itself":
            found.append(Offer("Ignore identical ids", "ignore_identical_ids", "on", version.version))
        for answer in one.answers:
            if separator := answer["options"].get("chunk_separator"):
                found.append(Offer(answer["label"], "chunk_separator", separator, version.version))
        for answer in () if version.merges or version.is_generated else answers_about("judgments", one.answers):
            if answer["options"]:  # Without any, it is about reading a run again.
                found.append(Offer(answer["label"], "columns", json.dumps(answer["options"]), version.version))
    return found
