"""Parse a regular table of decimal numbers from bytes, without the GIL.

Anything irregular makes it give up, and the caller's general reader then takes over.
"""

from fractions import Fraction

import numpy as np

from ccal.kernels.compile import helper, kernel
from ccal.kernels.types import Floats, Integers

TAB, NEWLINE, RETURN, SPACE, QUOTE, HASH, PLUS, MINUS, POINT, ZERO = b'\t\n\r "#+-.0'
LETTER_E = ord("e")
MAX_EXPONENT = 99
# Powers of ten as the sum of two doubles, so that a product is rounded only once.
_POWERS = [Fraction(10) ** n for n in range(-MAX_EXPONENT, MAX_EXPONENT + 1)]
_HIGH = np.array([float(power) for power in _POWERS])
_LOW = np.array([float(power - Fraction(float(power))) for power in _POWERS])


@helper
def _halves(x: float) -> tuple[float, float]:
    scaled = 134217729.0 * x
    high = scaled - (scaled - x)
    return high, x - high


@helper
def _scaled(digits: np.uint64, exponent: int) -> float:
    """digits * 10^exponent, by Dekker's exact product."""
    if digits < 2**53 and -22 <= exponent <= 0:  # both operands are exact
        return float(digits / _HIGH[MAX_EXPONENT - exponent])
    power, index = _HIGH[exponent + MAX_EXPONENT], exponent + MAX_EXPONENT
    high = float(digits)
    low = float(np.int64(digits - np.uint64(high)))
    product = high * power
    (a, b), (c, d) = _halves(high), _halves(power)
    error = ((a * c - product) + a * d + b * c) + b * d
    return float(product + (error + (high * _LOW[index] + low * power)))


@helper
def _number(text: Integers, at: int) -> tuple[float, int]:
    """The number that starts at `at`, or NaN, and where it ends. `text` ends with a newline."""
    sign = -1.0 if text[at] == MINUS else 1.0
    at += text[at] == MINUS or text[at] == PLUS
    digits, count, point = np.uint64(0), 0, -1
    while True:
        digit = np.uint64(text[np.uint64(at)]) - np.uint64(ZERO)
        if digit < 10:
            if digits >= 10**18:
                return np.nan, at
            digits, count = digits * np.uint64(10) + digit, count + 1
        elif text[at] == POINT and point < 0:
            point = count
        else:
            break
        at += 1
    exponent = 0
    if text[at] | 32 == LETTER_E:
        negative = text[at + 1] == MINUS
        at += 1 + (negative or text[at + 1] == PLUS)
        start = at
        while ZERO <= text[at] <= ZERO + 9 and at < start + 4:
            exponent, at = 10 * exponent + int(text[at]) - ZERO, at + 1
        count *= at > start
        exponent *= -1 if negative else 1
    exponent -= count - point if point >= 0 else 0
    if count == 0 or abs(exponent) > MAX_EXPONENT:
        return np.nan, at
    return sign * _scaled(digits, exponent), at


@kernel
def parse_rows(text: Integers, rows: int, separator: int, slots: Integers) -> Floats:
    """Shape (slot, row), or empty. Column i goes to `slots[i]`, or is skipped if that is -1.

    `rows` bounds their number. With SPACE as the separator, any run of blanks separates.
    """
    values, failed = np.empty((slots.max() + 1, rows)), np.empty((0, 0))
    other_blank = TAB if separator != TAB else SPACE
    at, row = 0, 0
    while at < text.size:
        for column in range(slots.size):
            while text[at] == SPACE or text[at] == other_blank:
                at += 1
            ended = text[at] == NEWLINE or text[at] == RETURN or text[at] == HASH
            if ended and column == 0:
                break
            if ended and (separator == SPACE or slots[column] >= 0):
                return failed
            if slots[column] >= 0:
                values[slots[column], row], at = _number(text, at)
                if np.isnan(values[slots[column], row]):
                    return failed
            else:
                while text[at] > SPACE and text[at] not in (separator, QUOTE, HASH):
                    at += 1
            end = at
            while text[at] == SPACE or text[at] == other_blank:
                at += 1
            if column + 1 == slots.size:
                row += 1
            elif separator != SPACE and text[at] == separator:
                at += 1
            elif separator != SPACE or at == end:
                return failed
        if text[at] == HASH:
            while text[at] != NEWLINE and text[at] != RETURN:
                at += 1
        at += text[at] == RETURN
        if text[at] != NEWLINE:
            return failed
        at += 1
    return values[:, :row].copy()
