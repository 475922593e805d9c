"""Work out a text table's separator, columns and header from its first lines."""

import csv
import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from ccal.errors import CcalError

MAX_COLUMNS = 3000
_NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)([ed][-+]?\d+)?|nan|inf)", re.IGNORECASE)
_COMMA_NUMBER = re.compile(r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?")
_NAME_WITH_UNIT = re.compile(r'"[^"]*"|(?:[^\s\[(]|\s*\[[^\]]*\]|\s*\([^)]*\))+')
_SPELT_OUT = str.maketrans(
    {"λ": "lambda", "δ": "delta", "ε": "epsilon", "\u03c1": "rho", "☉": "sun", "⊙": "sun"}
)
_COMMENT_MARKS = "#%!`"
_FILLER = ' \t,;|"\x1a'  # a row of nothing else is blank


class Layout(NamedTuple):
    separator: str | None  # None means white space
    width: int
    numeric: tuple[int, ...]  # the columns that hold numbers
    has_words: bool


def is_filled(line: str) -> bool:
    """Whether a line is neither blank nor a comment."""
    bare = line.lstrip(_FILLER)
    return bool(bare) and bare[0] not in _COMMENT_MARKS


def split(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return line.split()
    try:
        fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return [line]
    return [field.strip() for field in fields]


def _separator(row: str) -> str | None:
    bare = re.sub(r'"[^"]*"', "0", row)
    for separator in ";|":
        if separator in bare:
            return separator
    words = bare.split()
    decimal_commas = len(words) > 1 and all(map(_COMMA_NUMBER.fullmatch, words))
    if "," in bare and not decimal_commas:
        return "," if "\t" not in bare.strip() or re.search(r",\s", bare) else "\t"
    # A tab keeps empty cells and words with spaces apart, unless spaces separate numbers too.
    needs_tabs = bare.startswith("\t") or not all(map(_NUMBER.fullmatch, words))
    return "\t" if "\t" in bare and needs_tabs else None


def layout_of(line: str) -> Layout | None:
    """None unless the line is a row of data: two or more numbers, and more of them than words."""
    if not is_filled(line):
        return None
    row = line.partition("#")[0]
    separator = _separator(row)
    fields = split(row, separator)
    numeric = tuple(i for i, field in enumerate(fields) if _NUMBER.fullmatch(field.strip('"')))
    words = sum(map(bool, fields)) - len(numeric)
    if len(numeric) < max(2, words + 1) or len(fields) > MAX_COLUMNS:
        return None
    return Layout(separator, len(fields), numeric, words > 0)


def _readings(line: str, layout: Layout) -> list[list[str]]:
    """The ways in which a line may name the columns."""
    line = line.lstrip(_COMMENT_MARKS + " ")
    readings = [split(line, mark) for mark in (layout.separator or "\t", ",") if mark in line]
    spaced = [name.strip('"') for name in _NAME_WITH_UNIT.findall(line)]
    readings += [spaced, re.split(r"\s{2,}", line.strip())]
    if spaced and spaced[0].endswith(":"):  # as in "columns: m1 m2"
        readings.append(spaced[1:])
    for names in readings:  # a separator may end the header but not the rows, or the reverse
        while len(names) > layout.width and not names[-1]:
            names.pop()
        if layout.separator and len(names) == layout.width - 1 == layout.numeric[-1] + 1:
            names.append("")
    return readings


@lru_cache(maxsize=64)
def find_header(
    preamble: tuple[str, ...], layout: Layout, is_known: Callable[[str], object]
) -> tuple[str, ...] | None:
    """The line with most known names, joined to any row of units below it."""
    best: list[str] = []
    most, misfit = 0, None
    for number, line in enumerate(preamble, 1):
        for names in _readings(line, layout) if line.strip(_FILLER + _COMMENT_MARKS) else ():
            known = sum(bool(is_known(name)) for name in names)
            if len(names) != layout.width:
                if known >= 2 and 2 * known > len(names):
                    misfit = (
                        f"line {number} names {len(names)} columns but rows have {layout.width}"
                    )
                continue
            if known >= max(most, 1) or (not most and is_filled(line)):
                best, most = names, known
            elif most and is_filled(line):
                best = [f"{name} [{unit}]" for name, unit in zip(best, names, strict=True)]
            break
    if misfit and not most:
        raise CcalError(f"{misfit}; give each column one name")
    return tuple(best) or None


def name_and_unit(heading: str) -> tuple[str, str]:
    """A heading's name and bracketed unit, in lower case and without punctuation."""
    heading = unicodedata.normalize("NFKC", heading).lower().translate(_SPELT_OUT)  # ³ becomes 3
    name, _, unit = heading.replace("(", "[").partition("[")
    return re.sub(r"[^a-z0-9]", "", name), re.sub(r"[^a-z0-9/]", "", unit)


def has_decimal_commas(numbers: str) -> bool:
    """Beside decimal points, or always before three digits, a comma may mark thousands instead."""
    has_points = re.search(r"\d\.\d+(?![\deE])", numbers)
    return not has_points and bool(re.search(r"\d,(\d{1,2}|\d{4,})(?!\d)|\b0,\d", numbers))
