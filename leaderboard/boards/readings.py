"""How an upload was understood, as pages show it."""

from collections.abc import Mapping, Sequence
from typing import Any

from leaderboard.web.column_choice import ColumnsForm
from metrics.readers.columns.cells import ROLE_NAMES


def describe_reading(reading: Mapping[str, Any]) -> dict[str, Any]:
    roles = {at: ROLE_NAMES.get(role, "query text") for role, at in reading.get("columns", {}).items()}
    return {**reading, "headings": [(name, roles.get(at, "")) for at, name in enumerate(reading.get("names", []))]}


def column_choice(kind: str, errors: Sequence[Mapping[str, Any]], chosen: Mapping[str, str]) -> dict[str, Any]:
    form = ColumnsForm(kind, errors, chosen)
    return {"columns_form": form, "sample": describe_reading(form.table or {})}
