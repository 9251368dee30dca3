"""Judged ranks from small, clean TREC files, for a command that would spend most of its time importing Polars."""

from collections.abc import Sequence

from .engine.dict_matching import match_dicts
from .model.dicts import UnusualError
from .model.judgments import Judgments
from .model.notes import Note
from .model.ranks import JudgedRanks
from .readers.small_trec import small_contents, small_judgments, small_run


def match_small_files(
    judgments: str, runs: Sequence[str], *, ignore_identical_ids: bool = False
) -> tuple[Judgments, list[tuple[JudgedRanks, list[Note]]]] | None:
    """What `read_judgments`, `read_run` and `match_run` give for these paths, or None if it takes those to tell."""
    try:
        qrels, *contents = small_contents([judgments, *runs])
        ids = small_judgments(qrels)
        matched = [match_dicts(ids, [small_run(data)], ignore_identical_ids=ignore_identical_ids) for data in contents]
    except UnusualError:
        return None
    # A file with ranks beside its scores is no copy of the judgments, whatever its scores are.
    return ids.judgments, [(ranks, [n for n in notes if n.code != "copies_judgments"]) for ranks, notes in matched]
