"""No event may count twice: not under two names, and not again through the EoS set."""

import re
from collections.abc import Iterable, Sequence

from ccal.errors import CcalError, listing

_CATALOGUED = re.compile(r"(?<![A-Za-z])(GW\d{6}(_\d{6})?(?!\d)|J\d{4})", re.IGNORECASE)


def _marks(name: str, known_as: str) -> set[str]:
    """An event's name, and the merger or pulsar that it is recognised as."""
    found = _CATALOGUED.search(name)
    return {name, known_as, found[1].upper() if found else ""} - {""}


def refuse_repeats(names: Sequence[str], known_as: Sequence[str], digests: Sequence[str]) -> None:
    owners: dict[str, str] = {}
    for name, real, digest in zip(names, known_as, digests, strict=True):
        marks = _marks(name, real) | {digest}
        if twice := marks & owners.keys():
            pair = listing([owners[twice.pop()], name])
            raise CcalError(f"{pair} are one event, which must count once; --exclude one of them")
        owners |= dict.fromkeys(marks, name)


def refuse_conditioned(names: Sequence[str], known_as: Sequence[str], used: Iterable[str]) -> None:
    marks = {mark for name in used for mark in _marks(name, "")}
    for name, real in zip(names, known_as, strict=True) if marks else ():
        if twice := marks & _marks(name, real):
            raise CcalError(
                f"{name}: the EoS set is already conditioned on {min(twice)}, so this would count "
                "the event twice. Use prior draws instead (`ccal eos spectral:N`, say N = 5000), "
                "or leave the event out with --exclude"
            )


def events_named(conditioned_on: Iterable[str]) -> list[str]:
    """The events in any EoS's `conditioned_on`, which lists them with commas between."""
    return sorted({name for entry in set(conditioned_on) for name in entry.split(",") if name})
