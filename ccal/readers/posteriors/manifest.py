"""A manifest: the files of a mixed catalogue, each with its own settings, as CSV or YAML."""

import csv
import re
from dataclasses import fields
from difflib import get_close_matches
from typing import Any, NamedTuple

from ccal.datasets.variables import TIDAL_BOUNDS
from ccal.errors import CcalError, about, listing
from ccal.files.documents import parse_yaml
from ccal.files.layout import is_filled
from ccal.files.paths import beside, decode, file_name, read_bytes, shown
from ccal.readers.posteriors.settings import CHOICES, Settings

MAX_BYTES = 64 * 2**20
_KEYS = ("file", "name", *(field.name for field in fields(Settings)))
_SYNONYMS = {"path": "file", "filename": "file", "event": "name", "z": "redshift"}
_NUMBERS = ("redshift", *TIDAL_BOUNDS)


class Listed(NamedTuple):
    location: str
    name: str | None
    settings: Settings


def is_manifest(location: str) -> bool:
    return bool(re.search(r"\.ya?ml$|manifest.*\.(csv|tsv|txt)$", file_name(location).lower()))


def _key(heading: object) -> str:
    key = re.sub(r"[\s-]+", "_", str(heading).strip(' \t"#-').lower())
    return _SYNONYMS.get(key, key)


def _csv_rows(text: str) -> list[dict[Any, Any]]:
    lines = text.splitlines()
    for start, line in enumerate(lines):
        for separator in ",;\t|":
            headings = next(csv.reader([line], delimiter=separator), [])
            if "file" in map(_key, headings):
                body = filter(is_filled, lines[start + 1 :])
                return list(
                    csv.DictReader(body, headings, delimiter=separator, skipinitialspace=True)
                )
    raise CcalError("it needs a header with a `file` column")


def _yaml_rows(text: str) -> list[dict[Any, Any]]:
    """A list of entries or a mapping from files to settings, which may sit under `events`."""
    tree = parse_yaml(text)
    if isinstance(tree, dict) and set(tree) in ({"events"}, {"files"}):
        (tree,) = tree.values()
    if isinstance(tree, dict) and all(isinstance(row, dict) or not row for row in tree.values()):
        tree = [{"file": file} | (row or {}) for file, row in tree.items()]
    if not isinstance(tree, list) or not all(isinstance(row, dict) for row in tree):
        raise CcalError("it must list entries such as `- {file: a.dat, tidal_prior: components}`")
    return tree


def _listed(row: dict[Any, Any], location: str) -> Listed:
    values: dict[str, Any] = {}
    for heading, value in row.items():
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            value = " ".join(value)
        if not isinstance(value, str | None):
            raise CcalError(f"{heading} must be a plain value")
        if value and value.strip():
            values[_key(heading)] = value.strip()
    for key in values.keys() - _KEYS:  # notes are welcome, but a slip must not pass for one
        if get_close_matches(key, _KEYS, cutoff=0.7):
            raise CcalError(f"unknown setting {key}; use {listing(_KEYS, 20)}")
        del values[key]
    if "file" not in values:
        raise CcalError("it names no file")
    for key, value in values.items():
        if key in _NUMBERS:
            try:
                values[key] = float(value.replace(",", ".") if value.startswith("0,") else value)
            except ValueError:
                raise CcalError(f"{key} must be a plain number, not {value!r}") from None
        elif key == "columns":
            values[key] = tuple(re.split(r"[\s,;]+", value))
        elif key in CHOICES:
            values[key] = value.lower()
    file, name = values.pop("file"), values.pop("name", None)
    return Listed(beside(location, file), name, Settings(**values).checked())


def read_manifest(location: str) -> list[Listed]:
    """Paths in it are relative to the manifest's own folder."""
    with about(shown(location)):
        content = read_bytes(location)
        if len(content) > MAX_BYTES:
            raise CcalError(f"a manifest may have at most {MAX_BYTES // 2**20} MiB; split it")
        is_yaml = file_name(location).lower().endswith((".yaml", ".yml"))
        try:
            rows = (_yaml_rows if is_yaml else _csv_rows)(decode(content))
        except csv.Error as error:
            raise CcalError(f"not valid CSV ({error})") from None
        return listed_in(rows, location)


def listed_in(rows: list[dict[Any, Any]], location: str) -> list[Listed]:
    entries = []
    for number, row in enumerate(rows, 1):
        with about(f"entry {number}"):
            entries.append(_listed(row, location))
    return entries
