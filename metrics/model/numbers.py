"""Numbers as people write them: with a decimal point or comma, with or without thousands separators."""

import re

import polars as pl

_NUMBER = re.compile(r"[-+\u2212]?(?:(?:[0-9][0-9.,]*|[.,][0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity|nan)", re.IGNORECASE)


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text.strip()) is not None


def _grouped(mark: str, fraction: str = "") -> str:
    return rf"^[-+]?[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+{fraction}$"


def parse_numbers(cells: pl.Series, *, decimal_comma: bool = False, ranks: bool = False) -> tuple[pl.Series, pl.Series]:
    """Returns the values (null where a cell is not a number), and a mask of the cells that are ambiguous.

    Whether 1,234 is over a thousand or about one is decided from the rest of the column, and never guessed.
    """
    text = cells.str.strip_chars()
    values, nothing_unclear = text.cast(pl.Float64, strict=False), pl.repeat(False, len(cells), eager=True)
    if ranks and text.str.contains("^[0-9]{3}$").any() and text.str.contains(r"^[0-9]+(?:[.,][0-9]{3})*$").all():
        return text.str.replace_all("[.,]", "").cast(pl.Float64, strict=False), nothing_unclear
    if values.null_count() == text.null_count():
        return values, nothing_unclear

    text = text.str.replace("\u2212", "-", literal=True)
    spaced = "[ \u00a0\u202f']"
    text = text.str.replace_all(spaced, "").zip_with(text.str.contains(_grouped(spaced, "(?:[.,][0-9]+)?")), text)
    comma_either_way, point_either_way = text.str.contains(_grouped(",")), text.str.contains(_grouped(r"\."))
    comma_is_decimal = text.str.contains(r",[0-9]+(?:[eE][-+]?[0-9]+)?$") & ~comma_either_way
    point_is_decimal = text.str.contains(r"\.[0-9]+(?:[eE][-+]?[0-9]+)?$") & ~point_either_way
    by_comma, by_point = comma_is_decimal.any(), point_is_decimal.any()

    european = text.str.contains(_grouped(r"\.", ",[0-9]+"))
    english = text.str.contains(_grouped(",", r"\.[0-9]+"))
    unclear = nothing_unclear
    if by_point and not by_comma and english.any():
        english |= comma_either_way
    elif by_comma and not by_point and european.any():
        european |= point_either_way
    elif not by_point and (by_comma or decimal_comma):
        unclear = point_either_way
    else:
        unclear = comma_either_way
    text = text.str.replace_all(".", "", literal=True).zip_with(european, text)
    text = text.str.replace_all(",", "", literal=True).zip_with(english, text)
    return text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False), unclear.fill_null(False)
