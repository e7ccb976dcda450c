"""The digests of files' contents."""

import os
import stat
from array import array
from collections.abc import Callable

import xxhash

from single_flight.system import files
from single_flight.system.cores import Spread

SIZE = 16
UNKNOWN = bytes(SIZE)
_BLOCK = 1 << 20
_LARGE = 8 << 20
_NO_LINK = getattr(os, "O_NOFOLLOW", 0)


def file_digest(path: str | bytes) -> bytes:
    """The digest of a file's content and run bit. One that cannot be read goes by its stamps."""
    return _read(path, lambda _: None, sure=True)[1]


class Reading(Spread):
    """The signatures and digests of files, which other cores begin on at once.

    `settle` gets each file's time of change before it is read. Unless the paths are `sure` to be
    inputs, a link is not followed, and its digest is `UNKNOWN`. A large file that is `ignored`
    goes by its stamps.
    """

    def __init__(
        self,
        root: str,
        paths: list[bytes],
        settle: Callable[[int], None],
        sure: bool = True,
        ignored: Callable[[str], object] = lambda _: False,
    ) -> None:
        prefix = os.fsencode(root) + b"/"

        def by_stamps(path: str | bytes) -> object:
            return ignored(os.fsdecode(path[len(prefix) :]))

        def work(share: slice) -> bytes:
            pairs = [_read(prefix + path, settle, sure, by_stamps) for path in paths[share]]
            signatures, digests = zip(*pairs, strict=True)
            return array("q", signatures).tobytes() + b"".join(digests)

        self.paths = paths
        super().__init__(work, len(paths), 200)

    def finish(self) -> tuple[bytes, bytes]:
        signatures, digests = [], []
        for part in self.parts():
            cut = len(part) // (files.SIGNATURE + SIZE) * files.SIGNATURE
            signatures.append(part[:cut])
            digests.append(part[cut:])
        return b"".join(signatures), b"".join(digests)


def _read(
    path: str | bytes,
    settle: Callable[[int], None],
    sure: bool,
    by_stamps: Callable[[str | bytes], object] = lambda _: False,
) -> tuple[int, bytes]:
    try:
        fd = files.open_file(path, os.O_RDONLY | (0 if sure else _NO_LINK))
        try:
            status = files.status_of(fd)
            settle(status.st_ctime_ns)
            if status.st_size < _LARGE or not by_stamps(path):
                return files.signature_of(status), _digest(fd, status)
        finally:
            os.close(fd)
    except OSError:
        pass
    signature = files.signature(os.fsdecode(path))
    return signature, xxhash.xxh3_128_digest(b"%d" % signature, 1) if sure else UNKNOWN


def _digest(fd: int, status: os.stat_result) -> bytes:
    if not stat.S_ISREG(status.st_mode):
        return xxhash.xxh3_128_digest(b"", stat.S_IFMT(status.st_mode))
    runs = status.st_mode & stat.S_IXUSR
    data = os.read(fd, min(status.st_size + 1, _BLOCK))
    if len(data) == status.st_size:
        return xxhash.xxh3_128_digest(data, runs)
    digest = xxhash.xxh3_128(data, runs)
    while data := os.read(fd, _BLOCK):
        digest.update(data)
    return digest.digest()
