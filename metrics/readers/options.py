from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class ReadOptions:
    duplicates: str = "resolve"
    grade_labels: Mapping[str, float] = field(default_factory=dict)  # Words that may stand for grades.
    columns: Mapping[str, str] = field(default_factory=dict)  # A role, and the name or number of its column.
