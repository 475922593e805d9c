"""JSON and HDF5 files as nested mappings whose leaves are read only on demand."""

import codecs
import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import msgspec
import numpy as np

from ccal.errors import CcalError
from ccal.files.paths import MAX_FILE_BYTES

HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"
_MEMBERS = msgspec.json.Decoder(dict[str, msgspec.Raw])


class _JsonObject(Mapping[str, Any]):
    """Skims its members without parsing them. Most of a result file is never needed."""

    def __init__(self, text: bytes | msgspec.Raw) -> None:
        self._members = _MEMBERS.decode(text)
        self._parsed: dict[str, Any] = {}

    def __getitem__(self, key: str) -> Any:
        if key not in self._parsed:
            text = self._members[key]
            is_object = memoryview(text)[0] == ord("{")
            self._parsed[key] = _JsonObject(text) if is_object else msgspec.json.decode(text)
        return self._parsed[key]

    def __contains__(self, key: object) -> bool:
        return key in self._members

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)


def _without_non_finite(content: bytes) -> bytes:
    """Python writes NaN and Infinity into JSON, which has no such numbers; they become null."""
    for word in (b"NaN", b"Infinity"):
        pieces: list[bytes | memoryview] = []
        start, at = 0, -1
        while (at := content.find(word[:1], at + 1)) >= 0:  # one letter is far quicker to find
            if content.startswith(word, at):
                pieces += [
                    memoryview(content)[start : at - (content[at - 1 : at] == b"-")],
                    b"null",
                ]
                start = at + len(word)
        content = b"".join([*pieces, memoryview(content)[start:]]) if pieces else content
    return content


@contextmanager
def json_tree(content: bytes) -> Iterator[Mapping[str, Any]]:
    try:
        yield _JsonObject(_without_non_finite(content.removeprefix(codecs.BOM_UTF8)))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise CcalError(f"not whole, valid JSON ({error}); fetch or save it again") from None


class _Hdf5Group(Mapping[str, Any]):
    """Leaves out links and data that live in other files, and refuses oversized datasets."""

    def __init__(self, group: Any) -> None:
        self._group = group
        self.attrs = group.attrs

    def __getitem__(self, key: str) -> Any:
        import h5py

        if isinstance(self._group.get(key, getlink=True), h5py.ExternalLink):
            return None
        node = self._group[key]
        if isinstance(node, h5py.Group):
            return _Hdf5Group(node)
        if not isinstance(node, h5py.Dataset) or node.is_virtual or node.external:
            return None
        if node.nbytes > MAX_FILE_BYTES:
            raise CcalError(f"{key} is over the limit of {MAX_FILE_BYTES // 2**30} GiB; thin it")
        return node if node.dtype.names else node[()]  # a table is read a column at a time

    def __contains__(self, key: object) -> bool:
        return key in self._group

    def __iter__(self) -> Iterator[str]:
        return map(str, self._group)

    def __len__(self) -> int:
        return len(self._group)


@contextmanager
def hdf5_tree(source: str | bytes) -> Iterator[Mapping[str, Any]]:
    """`source` is a local path or a file's contents."""
    import h5py

    try:
        with h5py.File(
            io.BytesIO(source) if isinstance(source, bytes) else source, "r", locking=False
        ) as file:
            yield _Hdf5Group(file)
    except (OSError, RuntimeError) as error:
        raise CcalError(f"not a whole HDF5 file ({error}); fetch or save it again") from None


def branch(tree: Any, *path: str) -> Any:
    """The node at a path, or None. A text or number wrapped in a list of one is unwrapped."""
    for key in path:
        if not isinstance(tree, Mapping) or key not in tree:
            return None
        tree = tree[key]
    is_sequence = isinstance(tree, list) or (isinstance(tree, np.ndarray) and tree.ndim == 1)
    if is_sequence and len(tree) == 1:
        tree = tree[0]
    return tree.decode(errors="replace") if isinstance(tree, bytes) else tree


def group(tree: Any, *path: str) -> Mapping[str, Any]:
    """The mapping at a path, or an empty one."""
    node = branch(tree, *path)
    return node if isinstance(node, Mapping) else {}
