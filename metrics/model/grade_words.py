"""Grades written as words."""

from collections.abc import Collection, Mapping

SCALES: tuple[dict[str, float], ...] = (
    {f"L{level}": level for level in range(10)},
    {"E": 3, "S": 2, "C": 1, "I": 0},
    {"Exact": 3, "Substitute": 2, "Complement": 1, "Irrelevant": 0},
    {"Exact": 2, "Partial": 1, "Irrelevant": 0},
    {"yes": 1, "no": 0, "y": 1, "n": 0},
    {"true": 1, "false": 0},
    {"relevant": 1, "not relevant": 0, "non-relevant": 0, "irrelevant": 0},
)


def fold(word: str) -> str:
    return " ".join(word.casefold().replace("_", " ").split())


_WORDS = {fold(word) for scale in SCALES for word in scale}


def is_grade_word(text: str) -> bool:
    return fold(text) in _WORDS


def best_scale(words: Collection[str], own_labels: Mapping[str, float]) -> Mapping[str, float]:
    """The scale that contains the most of these words. A task's own labels win a tie."""
    folded = {fold(word) for word in words}
    return max((own_labels, *SCALES), key=lambda scale: len(folded & {fold(word) for word in scale}))
