"""Small files of state. A write is atomic and may fail; a read of a damaged file finds nothing."""

import contextlib
import json
import os
import re
from collections.abc import Iterable, Sequence
from typing import Any
lazy import shutil

import xxhash

from single_flight.system import files
from single_flight.workspace.worktree import STATE

VERSION = 2

_in_order = json.JSONEncoder(sort_keys=True).encode


def digest(value: object) -> str:
    """The digest of bytes, or of anything that JSON can carry."""
    data = value if isinstance(value, bytes) else _in_order(value).encode()
    return xxhash.xxh3_128_hexdigest(data)


def slug(text: str) -> str:
    """A file name for any text, which differs for different texts on every file system."""
    return f"{re.sub('[^a-z0-9]+', '-', text[:40].lower()).strip('-')}-{digest(text)[:16]}"


def make_parent(path: str) -> None:
    """Create the private folders above a file, as they may be deleted at any moment."""
    folder = os.path.dirname(path)
    own = os.path.basename(folder) == STATE
    # A worktree that has been deleted stays deleted.
    if not own and not os.path.isdir(os.path.dirname(folder)):
        make_parent(folder)
    with contextlib.suppress(FileExistsError):
        os.mkdir(folder, 0o700)
    if own:
        ignore_in_git(folder)


def ignore_in_git(folder: str) -> None:
    """The file that does it may have been deleted or damaged like any other."""
    path = f"{folder}/.gitignore"
    if os.path.islink(path) or read(path) != b"*\n":
        remove(path)
        with contextlib.suppress(OSError), open(path, "xb") as file:
            file.write(b"*\n")


def create(path: str, flags: int = 0) -> int:
    """Open a private file for writing, creating it and its folders if need be."""
    flags |= os.O_WRONLY | os.O_CREAT
    try:
        return files.open_file(path, flags)
    except FileNotFoundError:
        make_parent(path)
        return files.open_file(path, flags)


def write(path: str, parts: Iterable[bytes]) -> bool:
    """Replace a file, and say whether that worked."""
    draft = f"{path}.{os.urandom(4).hex()}.draft"
    try:
        with open(create(draft), "wb") as file:
            file.writelines(parts)
        files.replace(draft, path)
    except OSError:
        remove(draft)
        return False
    return True


def read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0, opener=files.open_file) as file:
            return file.read() or b""
    except OSError:
        return b""


def remove(path: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(path)


def remove_whole(path: str) -> None:
    """Remove a file, or a folder that a latch keeps beside its address."""
    remove(path)
    if os.path.isdir(path):
        shutil.rmtree(path, ignore_errors=True)


def names(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def pack(
    record: dict[str, Any], blobs: Sequence[bytes] = (), version: int = VERSION
) -> list[bytes]:
    """The parts of a file: a checksum, a line of JSON, and any blobs."""
    sizes = [len(blob) for blob in blobs]
    parts = [json.dumps({"version": version, "blobs": sizes, **record}).encode() + b"\n", *blobs]
    checksum = xxhash.xxh3_128()
    for part in parts:
        checksum.update(part)
    return [checksum.hexdigest().encode() + b"\n", *parts]


def unpack(data: bytes, version: int = VERSION) -> tuple[dict[str, Any], list[bytes]] | None:
    """What `pack` was given, unless it is damaged or of a version that we do not know."""
    if data[:32] != xxhash.xxh3_128_hexdigest(memoryview(data)[33:]).encode():
        return None
    start = data.index(b"\n", 33) + 1
    record = json.loads(data[33:start])
    if record.pop("version") != version:
        return None
    blobs = []
    for size in record.pop("blobs"):
        blobs.append(data[start : start + size])
        start += size
    return record, blobs


def save(
    path: str, record: dict[str, Any], blobs: Sequence[bytes] = (), version: int = VERSION
) -> bool:
    return write(path, pack(record, blobs, version))


def load(path: str, version: int = VERSION) -> dict[str, Any] | None:
    found = unpack(read(path), version)
    return found[0] if found else None


def load_blobs(path: str) -> list[bytes] | None:
    found = unpack(read(path))
    return found[1] if found else None
