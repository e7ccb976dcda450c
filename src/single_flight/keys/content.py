"""The digest of one file."""

import os
import stat
from collections.abc import Callable

import xxhash

from single_flight.system import files

SIZE = 16
UNKNOWN = bytes(SIZE)
_BLOCK = 1 << 20


def file_digest(path: str | bytes) -> bytes:
    return read_file(path, lambda _: None)[1]


def read_file(path: str | bytes, settle: Callable[[int], None]) -> tuple[int, bytes]:
    """A file's signature, and the digest of its content and run bit.

    `settle` is given its time of change before it is read. If it cannot be, it goes by its stamps.
    """
    try:
        fd = files.open_file(path)
        try:
            status = files.status_of(fd)
            settle(status.st_ctime_ns)
            return files.signature_of(status), _digest(fd, status)
        finally:
            os.close(fd)
    except OSError:
        signature = files.signature(os.fsdecode(path))
        return signature, xxhash.xxh3_128_digest(b"%d" % signature, 1)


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
