"""Tables of numbers in text, as people save them: any separator, titles, comments, blank rows."""

import csv
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ccal.errors import CcalError
from ccal.kernels.compile import Floats

MAX_PREAMBLE_LINES = 1000
MAX_COLUMNS = 5000
_NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)([ed][-+]?\d+)?|nan|inf)", re.IGNORECASE)
_FORTRAN_EXPONENT = re.compile(r"(?<=[\d.])[dD](?=[-+]?\d)")
_DECIMAL_COMMAS = re.compile(
    r"\s*([-+]?\d+(,\d+)?([eE][-+]?\d+)?\s+)+[-+]?\d+(,\d+)?([eE][-+]?\d+)?\s*"
)
_NAME_WITH_UNIT = re.compile(r"\"[^\"]*\"|(?:[^\s\[(]|\s*\[[^\]]*\]|\s*\([^)]*\))+")
_COMMENT_MARKS = "#%!"
_FILLER = ' \t,;|"\x1a'  # a row of nothing else is blank


def _split(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return line.split()
    fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [field.strip() for field in fields]


def _separator(line: str) -> str | None:
    """The separator of a row of data; None means white space."""
    bare = re.sub(r'"[^"]*"', "0", line) if '"' in line else line
    for separator in ";|":
        if separator in bare:
            return separator
    if "," in bare and not _DECIMAL_COMMAS.fullmatch(bare):
        return "," if "\t" not in bare.strip() or re.search(r",\s", bare) else "\t"
    # A tab keeps empty cells and words with spaces apart, unless spaces separate numbers too.
    has_words = not all(_NUMBER.fullmatch(field) for field in bare.split())
    return "\t" if "\t" in bare and (has_words or bare.startswith("\t")) else None


def _numbers_in(line: str) -> tuple[int, int]:
    """How many of a line's filled fields are numbers, and how many are filled."""
    line = line.partition("#")[0]
    fields = [field.strip('"') for field in _split(line, _separator(line)) if field]
    return sum(bool(_NUMBER.fullmatch(field)) for field in fields), len(fields)


def is_filled(line: str) -> bool:
    bare = line.lstrip(_FILLER)
    return bool(bare) and bare[0] not in _COMMENT_MARKS


@dataclass(frozen=True)
class TextTable:
    """A table whose columns are parsed on demand, so that unused ones may hold anything."""

    lines: list[str]
    start: int  # index of the first row of data
    separator: str | None
    width: int
    names: list[str] | None

    @property
    def preamble(self) -> list[str]:
        return self.lines[: self.start]

    @property
    def filled_columns(self) -> list[int]:
        """The columns that hold a number in the first row."""
        fields = _split(self.lines[self.start].partition("#")[0], self.separator)
        return [i for i, field in enumerate(fields) if _NUMBER.fullmatch(field.strip('"'))]

    def read(self, columns: Sequence[int]) -> Floats:
        """The given columns, as shape (column, row)."""
        headers = set(self.preamble) if self.names else set()  # repeated where files were joined
        rows = [
            line for line in self.lines[self.start :] if is_filled(line) and line not in headers
        ]
        kinds = np.dtype([(str(i), "f8" if i in columns else "U1") for i in range(self.width)])
        try:
            table = self._parse(rows, kinds)
        except ValueError:
            rows = self._respelt(rows)
            try:
                table = self._parse(rows, kinds)
            except ValueError as error:
                raise CcalError(self._first_fault(rows, columns) or str(error)) from None
        return np.array([table[str(i)] for i in columns])

    def _parse(self, rows: list[str], kinds: np.dtype[np.void]) -> np.ndarray:
        return np.loadtxt(rows, kinds, delimiter=self.separator, quotechar='"', ndmin=1)

    def _respelt(self, rows: list[str]) -> list[str]:
        """Rows with Fortran's exponents and decimal commas written the usual way."""
        body = _FORTRAN_EXPONENT.sub("e", "\n".join(row.partition("#")[0] for row in rows))
        # Beside decimal points, or always before three digits, a comma may mark thousands.
        if not re.search(r"\d\.\d", body) and re.search(r"\d,(\d{1,2}|\d{4,})(?!\d)|\b0,\d", body):
            if self.separator != ",":
                body = body.replace(",", ".")
            else:
                body = re.sub(r'"([-+]?\d+),(\d+([eE][-+]?\d+)?)"', r"\1.\2", body)
        return body.split("\n")

    def _first_fault(self, rows: list[str], columns: Sequence[int]) -> str | None:
        headers = set(self.preamble) if self.names else set()
        numbers = (
            number
            for number, line in enumerate(self.lines[self.start :], self.start + 1)
            if is_filled(line) and line not in headers
        )
        for number, row in zip(numbers, rows, strict=True):
            fields = _split(row, self.separator)
            if len(fields) != self.width:
                return (
                    f"line {number} has {len(fields)} fields where the first row has {self.width}; "
                    "mend it, or start it with # if it is not data"
                )
            for column in columns:
                try:
                    float(fields[column].strip('"'))
                except ValueError:
                    name = self.names[column] if self.names else f"column {column + 1}"
                    return (
                        f"line {number} has {fields[column][:40]!r} for {name}; write a plain number "
                        "such as 1234.5, or start the line with # if it is not data"
                    )
        return None


def parse_table(text: str, is_known: Callable[[str], object], min_width: int = 2) -> TextTable:
    """Find a table's rows and separator. Its header is the line above with most known names."""
    lines = text.replace("\u2212", "-").replace("\xa0", " ").splitlines()
    candidates = (i for i, line in enumerate(lines[:MAX_PREAMBLE_LINES]) if is_filled(line))
    for start in candidates:
        if len(lines[start]) > 40 * MAX_COLUMNS:
            break
        numbers, filled = _numbers_in(lines[start])
        if numbers >= min_width and 2 * numbers > filled:
            row = lines[start].partition("#")[0]
            separator = _separator(row)
            fields = _split(row, separator)
            if len(fields) > MAX_COLUMNS:
                break
            names = _find_header(lines[:start], separator, fields, is_known)
            return TextTable(lines, start, separator, len(fields), names)
    raise CcalError(
        f"no rows of numbers found (they must start within {MAX_PREAMBLE_LINES} lines "
        f"and have {min_width} to {MAX_COLUMNS} columns)"
    )


def _header_readings(line: str, separator: str | None) -> list[list[str]]:
    line = line.lstrip(_COMMENT_MARKS + " ")
    spaced = [name.strip('"') for name in _NAME_WITH_UNIT.findall(line)]
    separated = [_split(line, mark) for mark in (separator or "\t", ",") if mark in line]
    return [
        *separated,
        spaced,
        re.split(r"\s{2,}", line.strip()),
        spaced[1:] if spaced and spaced[0].endswith(":") else [],
    ]


def _find_header(
    preamble: list[str], separator: str | None, row: list[str], is_known: Callable[[str], object]
) -> list[str] | None:
    best: list[str] | None = None
    most, misfit = 0, None
    for number, line in enumerate(preamble, 1):
        if len(line) > 40 * MAX_COLUMNS or not line.strip(_FILLER + _COMMENT_MARKS):
            continue
        for names in _header_readings(line, separator):
            known = sum(bool(is_known(name)) for name in names)
            while len(names) > len(row) and not names[-1]:
                names = names[:-1]
            if len(names) < len(row) and not any(row[len(names) :]):
                names = names + [""] * (len(row) - len(names))
            if len(names) != len(row):
                if known >= 2 and 2 * known > len(names):
                    misfit = (
                        f"line {number} names {len(names)} columns but the rows have {len(row)}"
                    )
            elif best and not known and is_filled(line) and most:
                best = [
                    f"{name} [{unit.strip('[]()')}]" for name, unit in zip(best, names, strict=True)
                ]
                break
            elif known >= max(most, 1) or (not most and is_filled(line)):
                best, most = names, known
                break
    if misfit and not most:
        raise CcalError(f"{misfit}; give each column one name")
    return best


def name_and_unit(heading: str) -> tuple[str, str]:
    """A heading's name and bracketed unit, in lower case and without punctuation."""
    heading = heading.lower().replace("λ", "lambda").replace("δ", "delta").replace("☉", "sun")
    name, unit = re.fullmatch(r"([^\[(]*)(.*)", heading, re.DOTALL).groups()  # type: ignore[union-attr]
    return re.sub(r"[^a-z0-9]", "", name), re.sub(r"[^a-z0-9/]", "", unit)
