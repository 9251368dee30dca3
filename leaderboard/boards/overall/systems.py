"""The rows of an overall board. Each is an entry that stands for a system, and has no means of its own."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from leaderboard.boards.overall.parts import Part
from leaderboard.boards.scores.entries import Entry, ListedRun, RunWarning
from leaderboard.common.cache import cached
from leaderboard.common.errors import InvalidError
from leaderboard.common.wording import listing
from leaderboard.runs.models import SystemDetails
from rankboard.metrics.model.notes import excerpt
from rankboard.params import Flat, flat_params

_NEVER = datetime.min.replace(tzinfo=UTC)  # When a system that has only reported scores was run.


def systems_of(parts: Sequence[Part], name_of: Callable[[Part], str]) -> list[Entry]:
    """Lists each system that has a score in any part, by id, with the warnings of all its runs."""
    runs: dict[int, list[ListedRun]] = defaultdict(list)
    warnings: dict[int, list[RunWarning]] = defaultdict(list)
    details: dict[int, set[int]] = defaultdict(set)
    members: dict[int, set[int]] = defaultdict(set)
    for part in parts:
        for system, run in part.runs.items():
            runs[system].append(run)
            if run.warnings:
                warnings[system] += (one._replace(text=f"on {name_of(part)}, {one.text}") for one in run.warnings)
        for system, at in part.reported_positions.items():
            details[system].add(part.reported.details[at])
        for system, other in part.same_as.items():
            if system in part.names:
                members[other].add(system)
    keys = [part.key for part in parts if part.key]
    is_by_model = any(key.judgments.model_sources for key in keys)
    is_all_by_model = is_by_model and all(key.judgments.model_labelled == "all" for key in keys)
    names, reported = parts[0].names if parts else {}, _reported_details({i for own in details.values() for i in own})
    if any(part.names is not names for part in parts):
        names = {system: name for part in parts for system, name in part.names.items()}

    def entry(system: int) -> Entry:
        own, params = runs.get(system, []), dict[str, Flat]()
        for one in sorted(details.get(system, ())):
            params |= reported[one]
        shares = [run.model_share for run in own] if is_by_model else []
        time = datetime.fromisoformat(max(run.time_text for run in own)).replace(tzinfo=UTC) if own else _NEVER
        return Entry(
            scoring=0,
            run=own[0].run if own else 0,
            system_id=system,
            system=names[system].name,
            owner=", ".join(dict.fromkeys(names[one].owner for one in (system, *sorted(members.get(system, ()))))),
            pinned=False,
            created_at=time,
            depth=0,
            warnings=tuple(warnings.get(system, ())),
            means={},
            is_baseline=bool(own) and own[0].is_baseline,
            tags=sorted({tag for text in {run.tags_text for run in own} for tag in json.loads(text)}),
            commit="",
            time=time,
            model_share=sum(filter(None, shares)) / len(own) if set(shares) - {None} else None,
            usage={},
            params_text="",
            short_params=params | _agreed(frozenset(run.params_text for run in own)),
            has_only_model_grades=is_all_by_model,
        )

    return list(map(entry, sorted({*runs, *details})))


@cached
def _agreed(texts: frozenset[str]) -> dict[str, Flat]:
    """Returns the parameters on which a system's runs do not differ. Those describe the system itself."""
    agreed, differing = dict[str, Flat](), set[str]()
    for text in sorted(texts):
        for name, value in flat_params(json.loads(text)).items():
            if agreed.setdefault(name, value) != value:
                differing.add(name)
    return {name: value for name, value in agreed.items() if name not in differing}


def _reported_details(ids: Collection[int]) -> Mapping[int, Mapping[str, Flat]]:
    rows = SystemDetails.objects.filter(id__in=ids).values_list("id", "params")
    return defaultdict(dict, {row_id: flat_params(params) for row_id, params in rows})


class SystemOption(NamedTuple):
    system_id: int
    name: str  # With the owner, where two systems have the same name.


def system_options(systems: Sequence[Entry]) -> list[SystemOption]:
    owners: dict[str, list[Entry]] = {}
    for entry in sorted(systems, key=lambda entry: entry.system.casefold()):
        owners.setdefault(entry.system, []).append(entry)
    return [
        SystemOption(entry.system_id, name if len(alike) == 1 else f"{name} ({entry.owner})")
        for name, alike in owners.items()
        for entry in alike
    ]


def find_system(systems: Sequence[Entry], wanted: str, field: str) -> SystemOption:
    """Finds a system by its id, or else by its name."""
    found = [s for s in systems if str(s.system_id) == wanted] or [s for s in systems if s.system == wanted]
    if len(found) > 1:
        ids = listing(f"{entry.system_id} ({entry.owner})" for entry in found)
        raise InvalidError(f'Several systems are named "{excerpt(wanted)}". Give one by its id: {ids}.', field=field)
    if not found:
        names = listing(excerpt(entry.system) for entry in systems) or "no system yet"
        what = "baseline" if field == "baseline" else "system"
        raise InvalidError(f'The {what} "{excerpt(wanted)}" is not on this board, which has {names}.', field=field)
    return next(option for option in system_options(systems) if option.system_id == found[0].system_id)
