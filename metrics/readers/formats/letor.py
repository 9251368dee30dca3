"""Learning-to-rank judgment lists, as Quepid, RankLib and LETOR write them: `grade qid:N features # document`."""

import re
from collections.abc import Iterator

from ...model.notes import refusal
from ..io.decoding import numbered_lines
from ..io.source import Source
from ..raw_table import RawTable
from .records import Record, records_table
from .trec import is_comment

_ROW = re.compile(r"\s*(?:([-+0-9.]+)\s+)?qid:([^\s#]+)(?:\s+[0-9]+:[^\s#]+)*+\s*(?:#\s*(.*))?")
_COMMENT = re.compile(r'(?:doc_?id\s*[=:]\s*)?(\S+?);?(?:\s+"?(.*?)"?)?', re.IGNORECASE)
_QUERY = re.compile(r"\s*#\s*qid:([^\s:]+):\s*(.*?)(?:\*[0-9]+)?")  # "*2" is the query's weight.


def is_judgment_list(lines: list[str]) -> bool:
    return any((row := _ROW.fullmatch(line)) and row[1] for line in lines[:20])


def judgment_list_table(source: Source, lines: list[str]) -> RawTable:
    # The words after the document are the query's if all its lines have the same. Otherwise they are titles.
    rows = filter(None, map(_ROW.fullmatch, lines))
    said = [(row[2], found[2]) for row in rows if (found := _COMMENT.fullmatch((row[3] or "").strip()))]
    ends_with_query = len(set(said)) == len(dict(said)) == len({words for _, words in said if words})

    def records() -> Iterator[Record]:
        texts = {}
        for number, line in numbered_lines(source):
            if query := _QUERY.fullmatch(line.rstrip()):
                texts[query[1]] = query[2]
            if not line.strip() or is_comment(line):
                continue
            row = _ROW.fullmatch(line)
            if not row or not (comment := _COMMENT.fullmatch((row[3] or "").strip())):
                expected = "a grade, qid:N, any features, and the document's id after a #"
                raise refusal("unknown_layout", file=source.name, at=f"line {number}", text=line, expected=expected)
            text = texts.get(row[2]) or (ends_with_query and comment[2])
            yield number, {"qid": row[2], "doc id": comment[1], "grade": row[1]} | ({"query": text} if text else {})

    return records_table(source.name, "learning-to-rank judgment list", records, "line")
