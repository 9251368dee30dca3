"""A run's parameters: nested JSON, shown flat."""

import json
from collections.abc import Mapping
from typing import Any

Flat = str | float | int | None

MAX_PARAMS, MAX_NAME_LENGTH = 1000, 200  # Of the flat names of one run. Earlier releases stored more and longer ones.


def flat_params(params: Mapping[str, Any], prefix: str = "") -> dict[str, Flat]:
    """`{"bm25": {"k1": 0.9}}` as `{"bm25.k1": 0.9}`. Numbers stay numbers, and all else is text.

    What is nested under an overlong name stays one text, since each of its parts would repeat that name.
    """
    flat: dict[str, Flat] = {}
    for name, value in params.items():
        kind = type(value)
        if kind is str or kind is float or (kind is int and abs(value) < 2**63):
            flat[prefix + name] = value
        elif isinstance(value, Mapping) and value and len(prefix) + len(name) <= MAX_NAME_LENGTH:
            flat |= flat_params(value, f"{prefix}{name}.")
        else:
            flat[prefix + name] = json.dumps(value, ensure_ascii=False)
    return flat
