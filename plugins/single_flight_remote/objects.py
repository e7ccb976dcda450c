"""A result as one object: a head that holds its record, and then its body. Both are zstd.

    head = seal, record        body = log and contents, seal

A seal is a SHA-256 and its HMAC. The head's covers the object's path, which holds the identity, and
the body's covers the head's, so no part of one result can pass for a part of another. The name
says enough to choose among an identity's results, and to ask for a head alone.
"""

import errno
import hashlib
import hmac
import json
import re
from collections.abc import Iterable, Iterator
from compression import zstd
from typing import NamedTuple

from single_flight import api
from single_flight_remote.settings import KEY

_FORMAT = "1"
_SEAL = 64
_BLOCK = 1 << 20
_LONGEST_HEAD, _LONGEST_RECORD = 8 << 20, 32 << 20
_END_OF_TIME = (1 << 56) - 1  # Microseconds. Names count down from it, so the newest comes first.
_NAME = re.compile(r"([0-9a-f]{14})-([0-9a-f]{16})-([a-z]{0,16})-([0-9a-z]{0,64})-([1-9]\d{0,7})")


class Invalid(OSError):
    def __init__(self, why: str = "is damaged") -> None:
        super().__init__(errno.EBADMSG, f"a result in it {why}")


class Entry(NamedTuple):
    """What a listing says of an object."""

    path: str
    size: int
    stored: float
    flight: str  # A digest of it.
    source: str  # With the digest, its first read.
    digest: str
    head: int  # The head's size.


def folder_of(identity: str) -> str:
    return f"{_FORMAT}/{_sha256(identity)}"


def flight_digest(result: api.Result) -> str:
    return _sha256(result.flight)[:16]


def entry_of(folder: str, name: str, size: int) -> Entry | None:
    if not (found := _NAME.fullmatch(name)):
        return None
    countdown, flight, source, digest, head = found.groups()
    if not _SEAL < int(head) <= min(_LONGEST_HEAD, size - _SEAL):
        return None
    stored = (_END_OF_TIME - int(countdown, 16)) / 1e6
    return Entry(f"{folder}/{name}", size, stored, flight, source, digest, int(head))


def pack(result: api.Result, body: Iterable[bytes], key: bytes) -> tuple[str, Iterator[bytes]]:
    """An object's path and its bytes. The identity goes up only as the digest in that path."""
    text = json.dumps(result._replace(identity="").record(), separators=(",", ":")).encode()
    record = zstd.compress(text)
    if len(text) > _LONGEST_RECORD or _SEAL + len(record) > _LONGEST_HEAD:
        raise OSError(errno.EFBIG, "the result names too many files")
    source, _, digest = result.reads[0]
    countdown = f"{_END_OF_TIME - int(result.stored * 1e6):014x}"
    name = f"{countdown}-{flight_digest(result)}-{source}-{digest}-{_SEAL + len(record)}"
    path = f"{folder_of(result.identity)}/{name}"

    def chunks() -> Iterator[bytes]:
        seal = _seal(hashlib.sha256(f"{path}\n".encode() + record).digest(), key)
        yield seal + record
        running, compressor = hashlib.sha256(seal), zstd.ZstdCompressor()
        for block in body:
            running.update(chunk := compressor.compress(block))
            yield chunk
        running.update(chunk := compressor.flush())
        yield chunk + _seal(running.digest(), key)

    return path, chunks()


def unpack_head(entry: Entry, data: bytes, identity: str, key: bytes) -> api.Result:
    seal, record = data[:_SEAL], data[_SEAL : entry.head]
    _check(seal, hashlib.sha256(f"{entry.path}\n".encode() + record).digest(), key)
    try:
        decompressor = _decompressor()
        text = decompressor.decompress(record, _LONGEST_RECORD + 1)
        if not decompressor.eof:
            raise Invalid("is too large")
        return api.Result.of_record({**json.loads(text), "identity": identity})
    except zstd.ZstdError, ValueError, TypeError, LookupError, RecursionError:
        raise Invalid("is of an unknown format") from None


def unpack_body(seal: bytes, chunks: Iterable[bytes], most: int, key: bytes) -> Iterator[bytes]:
    """The body of the head with a seal. It is good only if this ends without an error."""
    running, decompressor, end = hashlib.sha256(seal[:_SEAL]), _decompressor(), b""
    room = most + most // 64 + _BLOCK  # A stream may go on for ever and yield nothing.
    for chunk in chunks:
        if (room := room - len(chunk)) < 0:
            raise Invalid("is too large")
        end += chunk
        data, end = end[:-_SEAL], end[-_SEAL:]
        running.update(data)
        while data or not (decompressor.needs_input or decompressor.eof):
            try:
                block, data = decompressor.decompress(data, _BLOCK), b""
            except zstd.ZstdError, EOFError:
                raise Invalid from None
            if (most := most - len(block)) < 0:
                raise Invalid("is too large")
            yield block
    _check(end, running.digest(), key)
    if not decompressor.eof or decompressor.unused_data:
        raise Invalid


def _decompressor() -> zstd.ZstdDecompressor:
    """A frame says how much memory its reader must use, and ours need 2 MB."""
    return zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: 23})


def _seal(digest: bytes, key: bytes) -> bytes:
    return digest + (hmac.digest(key, digest, "sha256") if key else bytes(len(digest)))


def _check(seal: bytes, digest: bytes, key: bytes) -> None:
    if len(seal) != _SEAL or not seal.startswith(digest):
        raise Invalid
    if key and not hmac.compare_digest(seal, _seal(digest, key)):
        raise Invalid(f"is not signed with this {KEY}")


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
