"""The one exception that users are meant to see, and the wording of messages."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class CcalError(ValueError):
    """Bad input. The message names the cause and the remedy."""


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Put the file or event at fault in front of the message."""
    try:
        yield
    except CcalError as error:
        raise CcalError(f"{subject}: {error}" if subject else error) from None


def count_of(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"


def listing(names: Iterable[object], most: int = 8) -> str:
    shown = [str(name) for name in names]
    rest = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def printable(text: object) -> str:
    """Users' text, with control characters spelt out so that a terminal does not obey them."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in str(text))


def notify(message: str) -> None:
    """Tell the user what was left out or filled in: on standard error, unless logging is set up."""
    logging.getLogger("ccal").warning(printable(message))
