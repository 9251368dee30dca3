"""How an upload was understood, as pages show it."""

from collections.abc import Mapping
from typing import Any

from metrics.readers.cells import ROLE_NAMES


def describe_reading(reading: Mapping[str, Any]) -> dict[str, Any]:
    roles = {at: ROLE_NAMES.get(role, "query text") for role, at in reading.get("columns", {}).items()}
    return {**reading, "headings": [(name, roles.get(at, "")) for at, name in enumerate(reading.get("names", []))]}
