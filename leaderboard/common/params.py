"""A run's parameters: nested JSON, shown flat."""

import json
from collections.abc import Mapping
from typing import Any

Flat = str | float | int | None


def flat_params(params: Mapping[str, Any], prefix: str = "") -> dict[str, Flat]:
    """`{"bm25": {"k1": 0.9}}` as `{"bm25.k1": 0.9}`. Numbers stay numbers, and all else is text."""
    flat: dict[str, Flat] = {}
    for name, value in params.items():
        if isinstance(value, Mapping) and value:
            flat |= flat_params(value, f"{prefix}{name}.")
        else:
            is_number = type(value) is float or (type(value) is int and abs(value) < 2**63)
            flat[prefix + name] = (
                value if is_number or isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            )
    return flat
