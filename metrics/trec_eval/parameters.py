"""What may follow the full stop in `-m MEASURE.PARAMETERS`.

Each kind turns that text into the lines that the measure prints: the end of each one's name, and its argument.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Variants = list[tuple[str, Any]]
_LARGEST = 2**63 - 1


@dataclass(frozen=True)
class Parameters:
    expected: str  # Completes "must be ...".
    default: str
    read: Callable[[str], Any]  # Raises ValueError.
    ending: str = ""  # If there is a line for each value, the format of that value in its name.

    def variants(self, text: str) -> Variants:
        value = self.read(text or self.default)
        if self.ending:
            return [(f"_{one:{self.ending}}", one) for one in value]
        return [(f"_{text}" if text else "", value)]


def _require(is_right: bool) -> None:
    if not is_right:
        raise ValueError


def whole_number(text: str, least: int = 0) -> int:
    _require(least <= (value := int(text)) <= _LARGEST)
    return value


def _numbers(text: str, least: float = -math.inf, most: float = math.inf, count: int = 0) -> list[float]:
    values = [float(part) for part in text.split(",")]
    _require(all(math.isfinite(value) and least <= value <= most for value in values) and count in (0, len(values)))
    return values


def _distinct(values: list[Any]) -> list[Any]:
    _require(len(set(values)) == len(values))
    return sorted(values)


def _gains(text: str) -> dict[float, float]:
    pairs = [part.split("=") for part in text.split(",")] if text else []
    gains = {float(whole_number(grade)): _numbers(gain)[0] for grade, gain in pairs}
    _require(len(gains) == len(pairs))
    return gains


def _persistence(text: str) -> float:
    [p] = _numbers(text.removeprefix("p="), 0, 1)
    _require(text.startswith("p=") and p < 1)
    return p


def cutoffs(default: str = "5,10,15,20,30,100,200,500,1000") -> Parameters:
    def read(text: str) -> list[int]:
        # trec_eval drops a fraction, and its own test has the cutoff 23.4.
        return _distinct([whole_number(re.sub(r"\.[0-9]*$", "", part), 1) for part in text.split(",")])

    return Parameters("different whole numbers from 1 up, such as 5,10", default, read, "d")


_TENTHS = "0,.1,.2,.3,.4,.5,.6,.7,.8,.9,1"
RECALLS = Parameters("different numbers from 0 to 1", _TENTHS, lambda text: _distinct(_numbers(text, 0, 1)), ".2f")
AVERAGED_RECALLS = Parameters("numbers from 0 to 1", _TENTHS, lambda text: _numbers(text, 0, 1))
MULTIPLES = Parameters(
    "different numbers from 0 up", ".2,.4,.6,.8,1,1.2,1.4,1.6,1.8,2", lambda text: _distinct(_numbers(text, 0)), ".2f"
)
GAINS = Parameters("GRADE=GAIN for different whole grades from 0 up, such as 1=1,2=3", "", _gains)
WORTH = Parameters("four numbers, such as 2,-1,0,0", "1,-1,0,0", lambda text: _numbers(text, count=4))
WEIGHT = Parameters("one number from 0 up", "1", lambda text: _numbers(text, 0, count=1)[0])
LENGTH = Parameters("one whole number", "10", whole_number)
PERSISTENCE = Parameters("p=NUMBER alone, from 0 to below 1, such as p=0.8", "p=0.9", _persistence)
