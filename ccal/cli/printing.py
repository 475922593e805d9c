"""Messages for people. They go to standard error, which leaves standard output to tables."""

import sys


def printable(text: object) -> str:
    """Users' text, with control characters spelt out so that a terminal does not obey them."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in str(text))


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)
