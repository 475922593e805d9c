"""An EoS prior from a file of weights, matched to the set."""

import re
from collections.abc import Sequence

import numpy as np

from ccal.errors import CcalError, about, listing
from ccal.files.layout import has_decimal_commas, is_filled, name_and_unit, split
from ccal.files.paths import decode, read_bytes, shown, stem
from ccal.kernels.types import Floats
from ccal.models.eos_priors import as_probabilities

_WEIGHT = "(eos)?(w|weights?|prob|probability|prior)"
_NAME = "eos|name|file|model|id|index|number"


def _fields(line: str, separator: str | None) -> list[str]:
    return split(line.lstrip("# ").partition("#")[0].strip().rstrip(separator), separator)


def _weight(field: str) -> float | None:
    try:
        return float(field.strip('"').replace(",", "."))
    except ValueError:
        return None


def _weight_rows(text: str) -> list[tuple[str, float]]:
    """(name or "", weight) for each row. Without a header, they are its first and last fields."""
    lines = text.splitlines()
    last = next((line for line in reversed(lines) if is_filled(line)), "").partition("#")[0]
    separator = next((mark for mark in ";\t|," if mark in last.strip()), None)
    if all(line.lstrip().startswith("0,") for line in [*filter(is_filled, lines)][-2:]):
        separator = None  # one column, with decimal commas
    width, rows = len(_fields(last, separator)), list[tuple[str, float]]()
    written: dict[int, str] = {}
    name_at, weight_at = 0, width - 1
    for number, line in enumerate(lines, 1):
        fields = _fields(line, separator)
        weight = _weight(fields[weight_at]) if len(fields) == width > 0 else None
        if weight is not None and is_filled(line):
            rows.append((fields[name_at].strip('"') if width > 1 else "", weight))
            written[number] = fields[weight_at]
        elif rows and is_filled(line):
            raise CcalError(f"line {number} lacks a weight, or has other fields than the rest")
        elif not rows and len(fields) == width:
            headings = [name_and_unit(field)[0] for field in fields]
            named = [i for i, heading in enumerate(headings) if re.fullmatch(_WEIGHT, heading)]
            if not named and any(re.fullmatch(f"(log|ln).*{_WEIGHT}", h) for h in headings):
                raise CcalError("it holds logarithms; give plain weights, in a column `weight`")
            if named:
                names = [i for i, heading in enumerate(headings) if re.match(_NAME, heading)]
                weight_at = named[0]
                name_at = next((i for i in names if i != weight_at), int(weight_at == 0))
    if not rows:
        raise CcalError("give each row a weight, or each row an EoS name and a weight")
    with_comma = [number for number, field in written.items() if "," in field]
    if with_comma and not has_decimal_commas(" ".join(written.values())):
        raise CcalError(
            f"line {with_comma[0]} has {written[with_comma[0]]}, whose comma may mark thousands; "
            "write a plain number such as 1234.5"
        )
    return rows


def read_weights(location: str, names: Sequence[str]) -> Floats:
    """Match a file's weights to the set: by name, by number (line i is `i.dat`), or in order."""
    with about(shown(location)):
        rows = _weight_rows(decode(read_bytes(location)))
        weights = np.array([weight for _, weight in rows])
        if rows[0][0]:
            by_name = {stem(name).lower(): weight for name, weight in rows}
            if len(by_name) < len(rows):
                raise CcalError("it names an EoS twice; keep one row for each")
            if missing := [name for name in names if name.lower() not in by_name]:
                raise CcalError(f"it has no weight for {listing(missing)}; add a row for each")
            return as_probabilities(np.array([by_name[name.lower()] for name in names]))
        if all(name.isdecimal() for name in names):
            numbers = np.array([int(name) for name in names])
            numbers -= min(numbers.min(), 1)
            if numbers.max() < weights.size:
                return as_probabilities(weights[numbers])
        if weights.size != len(names):
            raise CcalError(
                f"it has {weights.size} weights for {len(names)} EoS; give one for each, "
                "or put the EoS's name before each weight"
            )
        return as_probabilities(weights)
