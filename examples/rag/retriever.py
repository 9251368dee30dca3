"""Stands in for your retriever: prints the best chunks for each question of the golden set, as JSON.

The shop's articles and the golden set are invented and model-labelled. The golden set names articles, such as
"refunds", and the retriever returns their chunks, such as "refunds#2".
"""

import json
import math
import re
from pathlib import Path
from typing import Any

TOP = 5


def records(name: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()]


def stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"\w+", text.lower())}


chunks = {chunk["id"]: stems(chunk["text"]) for chunk in records("chunks.jsonl")}


def rarity(stem: str) -> float:
    return math.log(len(chunks) / sum(stem in own for own in chunks.values()))


def retrieve(question: str) -> list[str]:
    scores = {name: math.fsum(map(rarity, own & stems(question))) for name, own in chunks.items()}
    return sorted(scores, key=lambda name: -scores[name])[:TOP]


print(json.dumps({row["question"]: retrieve(row["question"]) for row in records("golden.jsonl")}, indent=1))
