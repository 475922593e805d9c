"""Prior probabilities over an EoS set."""

import re
from collections.abc import Sequence

import numpy as np

from ccal.errors import CcalError, about, listing
from ccal.files.layout import is_filled
from ccal.files.paths import decode, read_bytes, shown, stem
from ccal.kernels.compile import Floats

RADIUS_BIN = 0.1  # km


def normalised(weights: Floats) -> Floats:
    if not 0 <= weights.min() <= weights.max() < np.inf or weights.max() == 0:
        raise CcalError("EoS weights must be finite, not negative, and not all zero")
    return np.asarray(weights / weights.sum(), float)


def flat_in_radius(radius: Floats) -> Floats:
    """Weights under which R(1.4) is flat between its least and greatest values in the set.

    The members of each 0.1 km bin share the stretch of radius that is nearer to them than to
    any other bin's. An EoS without a star of 1.4 Msun gets nothing.
    """
    held = np.flatnonzero(np.isfinite(radius))
    if held.size == 0:
        raise CcalError("flat-radius needs R(1.4), which no EoS in the set has")
    held = held[np.argsort(radius[held], kind="stable")]
    ordered = radius[held].astype(float)
    _, starts, counts = np.unique(ordered // RADIUS_BIN, return_index=True, return_counts=True)
    between = (ordered[starts[1:] - 1] + ordered[starts[1:]]) / 2
    widths = np.diff([ordered[0], *between, ordered[-1]])
    weights = np.zeros(radius.size)
    weights[held] = np.repeat(np.maximum(widths, 1e-9) / counts, counts)
    return normalised(weights)


def _weight_rows(text: str) -> list[tuple[str, float]]:
    """(name or "", weight) for each row, after any title or header."""
    rows: list[tuple[str, float]] = []
    lines = [(n, line) for n, line in enumerate(text.splitlines(), 1) if is_filled(line)]
    decimal_commas = not any(re.search(r"\d\.\d", line) for _, line in lines) and any(
        re.search(r"(^|[\s;])\d,\d+(e[-+]?\d+)?\s*$", line, re.IGNORECASE)
        and (";" in line or "\t" in line or line.lstrip().startswith("0,"))
        for _, line in lines[-1:]
    )
    for number, line in lines:
        bare = line.partition("#")[0].replace('"', "").strip(" \t,;|")
        bare = bare.replace(",", ".") if decimal_commas else bare
        name, value = re.fullmatch(r"(.*?)[\s,;|]*([^\s,;|]*)", bare).groups()  # type: ignore[union-attr]
        try:
            rows.append((name, float(value)))
        except ValueError:
            if rows:
                raise CcalError(f"line {number} does not end in a weight; mend it") from None
            if re.match(r"(log|ln)", value, re.IGNORECASE):
                raise CcalError(
                    f"its column {value} holds logarithms; give plain weights"
                ) from None
    if rows and not rows[-1][0]:  # a title that ends in a number is not a row
        while rows[0][0]:
            del rows[0]
    if not rows or len({bool(name) for name, _ in rows}) > 1:
        raise CcalError("give each row a weight, or each row an EoS name and a weight")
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
            return normalised(np.array([by_name[name.lower()] for name in names]))
        if all(name.isdecimal() for name in names):
            numbers = np.array([int(name) for name in names])
            numbers -= min(numbers.min(), 1)
            if numbers.max() < weights.size:
                return normalised(weights[numbers])
        if weights.size != len(names):
            raise CcalError(
                f"it has {weights.size} weights for {len(names)} EoS; give one for each, "
                "or put the EoS's name before each weight"
            )
        return normalised(weights)
