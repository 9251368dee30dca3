"""Tells from a file's path which dataset it is for."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from leaderboard.catalog.models import Dataset, Phase, Task
from rankboard.metrics.model.notes import SAMPLE_SIZE, Note, note, refusal
from rankboard.metrics.readers.io.containers import run_name

LISTED = 50


class Match(NamedTuple):
    closeness: int  # 2 for the file's whole name, 1 for a folder's, 0 for a part of either.
    datasets: list[Dataset]  # More than one where the name fits several equally well.


def _words(name: str) -> str:
    """Sets the words between spaces, so that "en" is in "run_en" and not in "french"."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", name).casefold())
    return f" {' '.join(words)} "


def match(path: str, datasets: Sequence[Dataset]) -> Match:
    file = PurePosixPath(path)
    stem, folders = _words(run_name(file.name)), [_words(folder) for folder in file.parts[:-1]]
    names = [(_words(name), d) for d in datasets for name in (d.slug, d.name) if _words(name).strip()]
    to_the_letter = [d for d in datasets if d.slug == run_name(file.name)]
    tiers = [
        (2, to_the_letter or [d for name, d in names if name == stem]),
        *((1, [d for name, d in names if name == folder]) for folder in reversed(folders)),
        *((0, _named_within(text, names)) for text in (stem, *reversed(folders))),
    ]
    return next((Match(closeness, list(dict.fromkeys(fit))) for closeness, fit in tiers if fit), Match(0, []))


def _named_within(text: str, names: Sequence[tuple[str, Dataset]]) -> list[Dataset]:
    """In "run_en-es", the dataset "en-es" wins over "en" and "es"."""
    inside = [(name, dataset) for name, dataset in names if name in text]
    return [d for name, d in inside if not any(name != longer and name in longer for longer, _ in inside)]


def _other_pair(path: str, dataset: Dataset) -> str:
    """The "en-zh" in "run_en-zh.trec", which only contains the name of the dataset "en"."""
    for pair in re.findall(r"(?<![a-z-])[a-z]{2}-[a-z]{2}(?![a-z0-9])", path.casefold()):
        if dataset.slug.casefold() in pair.split("-") and len(set(pair.split("-"))) == 2:
            return str(pair)
    return ""


def assign(
    archive: str, paths: Sequence[str], task: Task, phase: Phase | None
) -> tuple[dict[Dataset, str], list[Note]]:
    """A path for each wanted dataset that has one, and notes on the rest."""
    datasets = list(task.datasets.prefetch_related("all_versions"))
    wanted = [one for one in datasets if not one.lacks_judgments and (not phase or phase.covers(one))]
    offers: dict[Dataset, list[tuple[int, str]]] = defaultdict(list)
    unused: dict[str, str] = {}
    for path in paths:
        closeness, fit = match(path, datasets)
        if not fit and len(paths) == len(datasets) == 1:  # There is only one place where it can go.
            closeness, fit = 0, datasets
        if len(fit) != 1:
            unused[path] = f"its name fits {' and '.join(d.slug for d in fit) or 'no dataset'}"
        elif closeness == 0 and (pair := _other_pair(path, fit[0])):
            unused[path] = f"it is named after {pair}, which is not the dataset {fit[0].slug}"
        elif fit[0].lacks_judgments:
            unused[path] = f"{fit[0].slug} has no judgments"
        elif fit[0] not in wanted:
            unused[path] = f"{fit[0].slug} is not part of this phase"
        else:
            offers[fit[0]].append((closeness, path))
    matched = {}
    for dataset, candidates in offers.items():
        (closest, matched[dataset]), *others = sorted(candidates, key=lambda candidate: -candidate[0])
        if others and others[0][0] == closest:
            rivals = [matched[dataset], others[0][1]]
            raise refusal("two_files_match", file=archive, paths=rivals, dataset=dataset.slug)
        unused |= {path: f"{matched[dataset]} is a closer match for {dataset.slug}" for _, path in others}
    if not matched:
        sample, names = paths[:SAMPLE_SIZE], [dataset.slug for dataset in wanted[:LISTED]]
        raise refusal("no_file_matches", file=archive, paths=sample, datasets=names)
    notes = [note("file_not_used", path=path, reason=reason) for path, reason in unused.items()]
    if missing := [dataset.slug for dataset in wanted if dataset not in matched]:
        notes.insert(0, note("datasets_missing", datasets=missing[:LISTED]))
    return matched, notes[:LISTED]
