"""Messages for people. They go to standard error, which leaves standard output to tables."""

import sys

from ccal.errors import printable


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)
