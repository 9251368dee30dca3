"""Values as they stand in a sentence."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime

from django.utils.text import Truncator, get_text_list


def in_utc(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def listing(items: Iterable[object], most: int = 12) -> str:
    words = [str(item) for item in items]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1} others"]
    return get_text_list(words, "and")


def in_words(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if not value:
        return "none"
    if isinstance(value, datetime):
        return in_utc(value)
    if isinstance(value, list):
        return listing(value, 30)
    if isinstance(value, str):
        return f'"{Truncator(" ".join(value.split())).chars(80)}"'
    return Truncator(json.dumps(value, ensure_ascii=False)).chars(200)
