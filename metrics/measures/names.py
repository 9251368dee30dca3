"""Parses a name such as `ndcg@10` into a `Metric`: a measure and its cutoff."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from ..model.notes import refusal
from .registry import MEASURES, Cutoff, Kind, Measure

DEFAULT_METRICS = ("ndcg@10", "map", "mrr", "recall@100", "hit@10", "rp@10")
MAX_CUTOFF = 1_000_000_000

_NAME = re.compile(r"([a-z_]+?)(?:(?:@|_at_|_|\.)([0-9]{1,20}))?")


@dataclass(frozen=True)
class Metric:
    measure: Measure
    k: int | None = None

    @property
    def name(self) -> str:
        return f"{self.measure.name}@{self.k}" if self.k else self.measure.name

    @property
    def label(self) -> str:
        return f"{self.measure.label}@{self.k}" if self.k else self.measure.label

    @property
    def is_binary(self) -> bool:
        return self.measure.kind is Kind.BINARY

    @property
    def description(self) -> str:
        text = self.measure.description
        if self.k and self.measure.cutoff is Cutoff.OPTIONAL:
            return f"{text} Only the top {self.k} count."
        return re.sub(r"\bk\b", str(self.k), text)


def parse_metric(name: str) -> Metric:
    match = _NAME.fullmatch("".join(str(name).split()).lower().replace("-", "_"))
    measure = match and next((m for m in MEASURES.values() if match[1] in (m.name, *m.aliases)), None)
    if not match or not measure:
        raise refusal("unknown_metric", name=str(name), known=[m.usage for m in MEASURES.values()])
    if match[2] is None:
        if measure.cutoff is Cutoff.REQUIRED:
            raise refusal("needs_cutoff", name=measure.name)
        return Metric(measure)
    if measure.cutoff is Cutoff.NONE:
        raise refusal("takes_no_cutoff", name=measure.name)
    if not 1 <= int(match[2]) <= MAX_CUTOFF:
        raise refusal("bad_cutoff", name=name, most=MAX_CUTOFF)
    return Metric(measure, int(match[2]))


def parse_metrics(names: str | Iterable[str]) -> list[Metric]:
    """Distinct metrics in the order given. One string may hold several, separated by commas or spaces."""
    texts = [names] if isinstance(names, str) else names
    words = (word for text in texts for word in re.split(r"[,;\s]+", re.sub(r"\s*@\s*", "@", str(text))) if word)
    metrics = list(dict.fromkeys(map(parse_metric, words)))
    if not metrics:
        raise refusal("no_metrics")
    return metrics
