"""Tells how a text table is laid out: its separator, its header if any, and where its rows start."""

from collections import Counter
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

from metrics.notes import refusal
from metrics.readers import trec
from metrics.readers.aliases import is_header
from metrics.readers.delimited import SEPARATORS, cells, delimited_table
from metrics.readers.grades import is_grade_word
from metrics.readers.numbers import is_number
from metrics.readers.source import Source
from metrics.readers.table import SAMPLE_ROWS, Table
from metrics.readers.text import numbered_lines

TITLE_LINES = 30
WHITE_SPACE = " "
_JUDGED_LINES = 200

Line = tuple[int, str]


class _Guess(NamedTuple):
    separator: str
    width: int
    fit: float


def _split(line: str, separator: str) -> list[str]:
    return trec.fields(line) if separator == WHITE_SPACE else cells(line, separator)


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_grade_word(cell)


def first_lines(source: Source) -> list[Line]:
    lines = list(islice(((n, line) for n, line in numbered_lines(source) if line.strip(" \t,;")), SAMPLE_ROWS))
    if not lines:
        raise refusal("empty", file=source.name)
    return lines


def headed_table(source: Source, lines: list[Line], accepts: Callable[[list[str]], bool]) -> Table | None:
    """The table under the first line that reads as a header. What stands above that line is a title."""
    for index, (number, line) in enumerate(lines[:TITLE_LINES]):
        below = [text for _, text in lines[index + 1 :] if not trec.is_comment(text)]
        for separator in (*SEPARATORS, WHITE_SPACE):
            header = _split(line, separator)
            if trec.is_comment(line) and (separator == WHITE_SPACE or header[0].strip() != "#"):
                continue
            widths = Counter(len(_split(text, separator)) for text in below[:_JUDGED_LINES])
            if not accepts(header) or (widths and max(widths) < 2):
                continue
            if separator != WHITE_SPACE:
                return delimited_table(source, separator, len(header), header, number + 1)
            if not widths or widths.most_common(1)[0][0] == len(header):
                return trec.trec_table(source, len(header), header, number + 1, below)
        if _best_guess([line]).fit == 1 and not trec.is_comment(line) and _same_shape(line, below):
            break  # Rows have begun, and must not be dropped as a title.
    return None


def _same_shape(line: str, below: list[str]) -> bool:
    return bool(below) and _best_guess([line, below[0]]).fit == 1


def text_table(source: Source) -> Table:
    lines = first_lines(source)
    return headed_table(source, lines, is_header) or _unheaded_table(source, lines)


def _unheaded_table(source: Source, lines: list[Line]) -> Table:
    lines = [line for line in lines if not trec.is_comment(line[1])]
    if not lines:
        raise refusal("empty", file=source.name)
    separator, width, _ = _best_guess([text for _, text in lines[:_JUDGED_LINES]])
    if width < 2:
        expected = "columns parted by white space, tabs, commas or semicolons, or JSON"
        raise refusal("unknown_layout", file=source.name, at=f"line {lines[0][0]}", text=lines[0][1], expected=expected)

    def row(line: Line) -> list[str]:
        return trec.fields(line[1], width) if separator in (WHITE_SPACE, "\t") else cells(line[1], separator)

    start = 1
    while len(lines) > 1 and _is_title(lines[0][1], separator):
        start = lines.pop(0)[0] + 1
    header = None
    if len(lines) > 1 and _is_unknown_header(row(lines[0]), row(lines[1])):
        header, start = row(lines[0]), lines.pop(0)[0] + 1
    if separator == WHITE_SPACE or (separator == "\t" and not header and not _is_quoted(lines[0][1])):
        return trec.trec_table(source, width, header, start, [text for _, text in lines])
    return delimited_table(source, separator, width, header, start)


def _is_title(line: str, separator: str) -> bool:
    """Text in one cell alone. Between white space a title cannot be told from a broken row, so there is none."""
    filled = [cell for cell in _split(line, separator) if cell.strip()]
    return separator != WHITE_SPACE and len(filled) == 1 and _best_guess([line]).fit < 1


def _is_unknown_header(first: list[str], second: list[str]) -> bool:
    """Words alone, above a row with a number. Ids such as q1 have digits, so a broken first row is not dropped."""
    words = not any(_is_value(cell) for cell in first) and not any(c.isdigit() for c in "".join(first[:2]))
    return len(first) == len(second) and words and any(map(_is_value, second))


def _is_quoted(line: str) -> bool:
    return any(len(cell) > 1 and cell[0] == cell[-1] == '"' for cell in line.split("\t"))


def _best_guess(lines: list[str]) -> _Guess:
    guesses = {separator: _guess(lines, separator) for separator in (*SEPARATORS, WHITE_SPACE)}
    spaced = guesses[WHITE_SPACE]
    second_fields = {tuple(trec.fields(line)[1:2]) for line in lines}
    if spaced.width in (4, 6) and spaced.fit > 0.5 and second_fields <= {("0",), ("Q0",)}:
        return spaced
    best = max(guesses.values(), key=lambda guess: guess.fit)  # The first of equals wins.
    if best.separator == WHITE_SPACE:
        # Sentences split into many words, but a separator that every line has is the better evidence.
        steady = (g for g in guesses.values() if g.width > 1 and all(g.separator in line for line in lines))
        return next(steady, best) if best.fit <= 0.5 else best
    return best


def _guess(lines: list[str], separator: str) -> _Guess:
    """The usual number of fields, and the share of lines that have it. Those with no grade or score count half."""
    rows = [_split(line, separator) for line in lines]
    if all(not row[-1].strip() for row in rows if row):
        rows = [row[:-1] for row in rows]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return _Guess(separator, 1, 0.0)
    width = widths.most_common(1)[0][0]
    value_at = 4 if width >= 6 else width - 1
    fit = sum(1.0 if width > 2 and _is_value(row[value_at]) else 0.5 for row in rows if len(row) == width)
    return _Guess(separator, width, fit / len(rows))
