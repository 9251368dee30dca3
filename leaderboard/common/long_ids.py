"""Lets an id of any length be named in an address. Servers and proxies refuse addresses over a few thousand bytes."""

import hashlib
from collections.abc import Sequence

LONGEST_BYTES = 300  # Escaping can triple them, and a sign-in link escapes them again.
_PREFIX = "sha256:"


def id_for_link(text: str) -> str:
    """The id itself, or its digest if it is long."""
    data = text.encode()
    return text if len(data) <= LONGEST_BYTES else _PREFIX + hashlib.sha256(data).hexdigest()


def id_from_link(text: str, ids: Sequence[str]) -> str:
    if text.startswith(_PREFIX) and text not in ids:
        return next((one for one in ids if id_for_link(one) == text), text)
    return text
