"""Finds the systems in a run's file, by its TREC tags or by a column of their names.

Several names are not always several systems: some runs tag each line with its source, or each query with its shard.
They are systems if they rank the same queries, each in a ranking of its own.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property

import polars as pl

from ..model.notes import InputError, note, refusal
from .columns import aliases
from .columns.advice import asked_about
from .columns.cells import checked_batches, clean_ids
from .columns.numbers import is_number
from .columns.roles import run_columns
from .options import MAX_CHOICES_LISTED, PART, SYSTEM
from .raw_table import Columns, RawTable

_SAMPLED_QUERIES = 200
_SAMPLED_ROWS = 2_000_000


class SeveralSystemsError(InputError):
    """The file holds these systems, and none was chosen."""

    names: list[str]
    was_chosen: bool  # Whether the user named a part, though none of these.


def _system_column(table: RawTable, columns: Columns) -> int | None:
    taken = {*columns.values(), *table.list_columns}
    if table.has_header:
        found = [at for tier in aliases.SYSTEM for at in aliases.matching(table.names, [tier], taken)]
    else:  # A tag that holds spaces makes several columns, and the last is the likeliest to differ.
        last = max(taken)
        found = [at for at in range(len(table.names) - 1, last, -1) if last >= 3]
        found.sort(key=lambda at: len(found) > 1 and is_number(table.column(at)[0]))
    varying = (at for at in found if len(set(table.column(at))) > 1)
    return next(varying, found[0]) if found else None


def _are_all(names: pl.Series, name: str | None) -> bool:
    """As `eq_missing(name).all()`, in half the time."""
    return names.null_count() == len(names) if name is None else not names.has_nulls() and (names == name).all()


def row_counts(table: RawTable, chosen: Mapping[str, str]) -> dict[str, int]:
    """The number of rows of each system in a run. If it is one system, or one was chosen, its name is empty."""
    if not table.sample:
        return {"": 0}
    with asked_about("run"):
        columns = run_columns(table, chosen)
        systems = Systems(table, columns, chosen)
        try:
            return {"": sum(map(len, systems.batches()))}
        except SeveralSystemsError as several:
            if several.was_chosen:
                raise
    counts = Counter[str]()
    for rows in systems.named_batches():
        counts.update(dict(rows.group_by(SYSTEM, maintain_order=True).len().iter_rows()))
    return counts


class Systems:
    """The rows of the one system that a table holds, or of the one that was chosen."""

    def __init__(self, table: RawTable, columns: Columns, chosen: Mapping[str, str], *, merge: bool = False) -> None:
        self.table, self.columns, self.chosen, self.merge = table, columns, chosen, merge
        self.at = _system_column(table, columns)

    def batches(self) -> Iterator[pl.DataFrame]:
        if self.at is None:
            yield from (batch.rows for batch in checked_batches(self.table, self.columns))
        elif wanted := self._wanted():
            count = 0
            for rows in self.named_batches():
                yield (own := rows.filter(pl.col(SYSTEM) == wanted).drop(SYSTEM))
                count += own.height
            if not count:
                raise self._question()
        else:
            first, is_checked = None, False
            for batch in checked_batches(self.table, {**self.columns, SYSTEM: self.at}):
                names = batch.rows[SYSTEM]
                if len(names) and not is_checked:
                    first = first or names[0]
                    if is_checked := not _are_all(names, first):
                        self._check_is_one()
                yield batch.rows.drop(SYSTEM)

    def _wanted(self) -> str | None:
        """A part may be meant for something else, such as a sheet or the judgments, so it need not be a system."""
        if SYSTEM in self.chosen:
            return self.chosen[SYSTEM]
        return self.chosen[PART] if PART in self.chosen and self.chosen[PART] in self.names else None

    def named_batches(self) -> Iterator[pl.DataFrame]:
        assert self.at is not None
        for batch in checked_batches(self.table, {**self.columns, SYSTEM: self.at}):
            yield batch.rows.with_columns(clean_ids(batch.rows[SYSTEM].fill_null("")))

    @cached_property
    def _survey(self) -> tuple[list[str], pl.Series]:
        """The first names, and the hashes of some queries that have several."""
        names: dict[str, None] = {}
        spans = pl.DataFrame(schema=dict.fromkeys(("query", "low", "high"), pl.UInt64))
        for rows in self.named_batches():
            if len(names) <= MAX_CHOICES_LISTED:
                names |= dict.fromkeys(rows[SYSTEM].unique(maintain_order=True).head(MAX_CHOICES_LISTED + 1))
            hashed = rows.select(pl.col("query").hash(), low=pl.col(SYSTEM).hash(), high=pl.col(SYSTEM).hash())
            spans = pl.concat([spans, hashed]).group_by("query").agg(pl.min("low"), pl.max("high"))
            self.table.allowance.check_held_rows(spans.height)
        return list(names), spans.filter(pl.col("low") != pl.col("high"))["query"].sort().head(_SAMPLED_QUERIES)

    @property
    def names(self) -> list[str]:
        return self._survey[0]

    @cached_property
    def are_several(self) -> bool:
        if self.at is None or (shared := self._survey[1]).is_empty():
            return False
        parts: list[pl.DataFrame] = []
        for rows in self.named_batches():
            rank = pl.col("rank") if "rank" in rows.columns else pl.lit(None, pl.Float64)
            hashed = rows.select(pl.col("query", "doc", SYSTEM).hash(), rank=rank)
            parts.append(hashed.filter(pl.col("query").is_in(shared.implode())))
            if sum(map(len, parts)) > _SAMPLED_ROWS:  # Go on with fewer queries.
                shared = shared.head(max(len(shared) // 2, 1))
                parts = [pl.concat(parts).filter(pl.col("query").is_in(shared.implode()))]
                self.table.allowance.check_held_rows(len(parts[0]))
        rows = pl.concat(parts)
        one_ranking = pl.col("rank").n_unique() == pl.len()
        same_document = pl.struct(SYSTEM, "doc").n_unique() > pl.col("doc").n_unique()
        if self.table.has_header and aliases.matching([self.table.names[self.at]], aliases.SYSTEM[:1]):
            ranked_again = same_document | ~one_ranking
        else:
            names_recur = rows[SYSTEM].n_unique() * 2 <= rows.height
            own_ranks = (pl.struct(SYSTEM, "rank").n_unique() == pl.len()) & pl.col("rank").is_not_null().all()
            ranked_again = ~one_ranking & (same_document | (own_ranks & names_recur))
        verdicts = rows.group_by("query").agg(again=ranked_again)["again"]
        return int(verdicts.sum()) * 2 >= len(verdicts)

    def _check_is_one(self) -> None:
        if len(self.names) < 2:
            return
        if not self.are_several:
            self.table.add_note(note("several_tags", names=self.names[:5]))
        elif self.merge:
            self.table.add_note(note("merged_systems", names=self.names[:5]))
        else:
            raise self._question()

    def _question(self) -> InputError:
        for rows in self.named_batches() if "" in self.names else ():
            if len(lines := rows.filter(pl.col(SYSTEM) == "")["line"]):
                return refusal("blank_cell", file=self.table.file, at=f"{self.table.place} {lines[0]}", role=SYSTEM)
        key = SYSTEM if self.chosen.keys() & {PART, SYSTEM} else PART
        choices = self.names[:MAX_CHOICES_LISTED]
        error = SeveralSystemsError([note("which_part", file=self.table.file, what=SYSTEM, key=key, choices=choices)])
        error.names, error.was_chosen = self.names, key == SYSTEM
        return error
