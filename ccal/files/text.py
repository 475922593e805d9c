"""Tables of numbers in text, as people save them: any separator, titles, comments, blank rows."""

import codecs
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from ccal.errors import CcalError
from ccal.files.layout import (
    MAX_COLUMNS,
    Layout,
    find_header,
    has_decimal_commas,
    is_filled,
    layout_of,
    split,
)
from ccal.files.paths import decode
from ccal.kernels.types import Floats, Integers

MAX_PREAMBLE_LINES = 1000
# NumPy reads a process's first bytes sooner than the compiled parser would load.
_bytes_left_for_numpy = 2**21
_LINE = re.compile(rb"([^\r\n]*)(?:\r\n?|\n)")
_SHEET_ERROR = re.compile(rb"#(N/A|DIV/0!|VALUE!|REF!|NUM!|NAME\?|NULL!)")  # not comments
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_FORTRAN_EXPONENT = re.compile(r"(?<=[\d.])[dD](?=[-+]?\d)")


def _as_text(content: bytes) -> str:
    return decode(content).replace("\u2212", "-").replace("\xa0", " ")


@lru_cache(maxsize=1024)
def _layout(line: bytes) -> Layout | None:
    """Rows that differ only in their digits share a layout, and an entry in this cache."""
    return layout_of(_as_text(line))


@lru_cache(maxsize=64)
def _slots(columns: tuple[int, ...], width: int) -> Integers:
    slots = np.full(width, -1)
    slots[list(columns)] = range(len(columns))
    return slots


class TextTable(NamedTuple):
    """A table whose columns are parsed on demand, so that unused ones may hold anything."""

    preamble: tuple[str, ...]  # the lines above the first row
    body: memoryview
    rows_at_most: int
    layout: Layout
    names: tuple[str, ...] | None

    def read(self, columns: Sequence[int]) -> Floats:
        """The given columns, as shape (column, row)."""
        global _bytes_left_for_numpy
        _bytes_left_for_numpy -= len(self.body)
        if _bytes_left_for_numpy > 0:
            return self._read_with_numpy(columns)
        from ccal.kernels.decimals import parse_rows

        values = parse_rows(
            np.frombuffer(self.body, np.uint8),
            self.rows_at_most,
            ord(self.layout.separator or " "),
            _slots(tuple(columns), self.layout.width),
        )
        return values if values.size else self._read_with_numpy(columns)

    def by_name(
        self, is_known: Callable[[str], object], names: Sequence[str] | None = None
    ) -> dict[str, Floats | None]:
        """The known columns, by the header's names or by those given. Other numbers are None."""
        names = names or self.names or ()
        wanted = [i for i, name in enumerate(names) if is_known(name)]
        read: dict[str, Floats] = {}
        for i, values in zip(wanted, self.read(wanted) if wanted else (), strict=True):
            if not np.array_equal(read.setdefault(names[i], values), values, equal_nan=True):
                raise CcalError(f"two of its columns share the name {names[i]}; drop one")
        listed = (n for i, n in enumerate(names) if i in self.layout.numeric or n in read)
        return {name: read.get(name) for name in listed}

    def _read_with_numpy(self, columns: Sequence[int]) -> Floats:
        repeats = set(self.preamble) if self.names else set()  # headers, where files were joined
        lines = enumerate(_as_text(bytes(self.body)).splitlines(), len(self.preamble) + 1)
        numbered = {n: line for n, line in lines if is_filled(line) and line not in repeats}
        rows = self._respelt("\n".join(numbered.values())).split("\n")
        blank = [i for i in columns if i not in self.layout.numeric and self._is_blank(rows, i)]
        filled = [i for i in columns if i not in blank]
        kinds = [(str(i), "f8" if i in filled else "U1") for i in range(self.layout.width)]
        try:
            table = np.loadtxt(rows, kinds, delimiter=self.layout.separator, quotechar='"', ndmin=1)
        except ValueError as error:
            for number, row in zip(numbered, rows, strict=True):
                self._check_row(number, row, filled)
            raise CcalError(f"its rows are not a table of numbers ({error})") from None
        return np.array(
            [np.full(len(rows), np.nan) if i in blank else table[str(i)] for i in columns]
        )

    def _is_blank(self, rows: list[str], column: int) -> bool:
        return not any(
            "".join(split(row, self.layout.separator)[column : column + 1]) for row in rows
        )

    def _respelt(self, body: str) -> str:
        """With Fortran's exponents and decimal commas written the usual way."""
        body = _FORTRAN_EXPONENT.sub("e", re.sub(r"#.*", "", body))
        if "," not in body or not has_decimal_commas(body):
            return body
        if self.layout.separator != ",":
            return body.replace(",", ".")
        return re.sub(r'"([-+]?\d+),(\d+([eE][-+]?\d+)?)"', r"\1.\2", body)

    def _check_row(self, number: int, row: str, columns: Sequence[int]) -> None:
        fields = split(row, self.layout.separator)
        if len(fields) != self.layout.width:
            raise CcalError(
                f"line {number} has {len(fields)} fields where the first row has "
                f"{self.layout.width}; mend it, or start it with # if it is not data"
            )
        for column in columns:
            try:
                float(fields[column].strip('"'))
            except ValueError:
                name = self.names[column] if self.names else f"column {column + 1}"
                raise CcalError(
                    f"line {number} has {fields[column][:40]!r} for {name}; write a plain number "
                    "such as 1234.5, or start the line with # if it is not data"
                ) from None


def _confirmed(layout: Layout, content: bytes, end: int) -> Layout | None:
    """Check a line that is not all numbers against the next: it may be a title, or a faulty row."""
    for match in islice(_LINE.finditer(content, end), MAX_PREAMBLE_LINES):
        if is_filled(_as_text(match[1])):
            following = _layout(match[1].translate(_DIGITS_TO_ZERO))
            if following is None or following.width != layout.width:
                return None if layout.has_words else layout
            return layout._replace(numeric=tuple(sorted({*layout.numeric, *following.numeric})))
    return layout


def parse_table(content: bytes, is_known: Callable[[str], object]) -> TextTable:
    """Find a table's rows and separator. Its header is the line above with most known names."""
    content = content.removeprefix(codecs.BOM_UTF8)
    content += b"" if content.endswith(b"\n") else b"\n"
    content = _SHEET_ERROR.sub(rb"\1", content) if b"#" in content else content
    preamble: list[str] = []
    for match in islice(_LINE.finditer(content), MAX_PREAMBLE_LINES):
        if len(match[1]) > 40 * MAX_COLUMNS:
            break
        layout = _layout(match[1].translate(_DIGITS_TO_ZERO))
        if layout and len(layout.numeric) < layout.width:
            layout = _confirmed(layout, content, match.end())
        if layout:
            names = find_header(tuple(preamble), layout, is_known)
            body = memoryview(content)[match.start() :]
            return TextTable(tuple(preamble), body, content.count(b"\n"), layout, names)
        preamble.append(_as_text(match[1]))
    raise CcalError(
        f"no rows of numbers found (they must start within {MAX_PREAMBLE_LINES} lines "
        f"and have 2 to {MAX_COLUMNS} columns)"
    )
