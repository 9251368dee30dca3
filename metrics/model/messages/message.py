"""The form of one message."""

from typing import NamedTuple


class Message(NamedTuple):
    text: str
    from_judgments: str = ""  # Added only for those who may read the judgments.
    warning: bool = False
