"""Every request to the store, each with a time limit.

No error quotes the URL or obstore's own words, as either may hold a credential.
"""

import contextlib
import errno
import functools
import os
import queue
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from urllib.parse import unquote

lazy import obstore
lazy from obstore.store import LocalStore, ObjectStore, from_url

from single_flight_remote.settings import URL, Settings

_MOST_NAMES = 1000  # One page of a cloud's listing.
_CHUNK = 256 << 10
_STALL = 5.0  # Seconds for each chunk of a download.
_PART = 5 << 20  # The smallest that S3 takes.
_PARTS_AT_ONCE = 3
_SLOWEST_UPLOAD = 100_000  # Bytes a second.


class Request[Value]:
    """A call of obstore in a thread of its own, since neither Ctrl-C nor a clock can end one."""

    def __init__(self, send: Callable[[], Value]) -> None:
        self._answers: queue.SimpleQueue[Value | OSError] = queue.SimpleQueue()
        threading.Thread(target=self._send, args=[send], daemon=True).start()

    def answer(self, seconds: float) -> Value:
        try:
            answer = self._answers.get(timeout=max(seconds, 0))
        except queue.Empty:
            raise TimeoutError(errno.ETIMEDOUT, "it does not answer in time") from None
        if isinstance(answer, OSError):
            raise answer
        return answer

    def _send(self, send: Callable[[], Value]) -> None:
        try:
            self._answers.put(send())
        except BaseException as error:  # A panic in Rust is no `Exception`.
            self._answers.put(_in_our_words(error))


class Bucket:
    def __init__(self, settings: Settings) -> None:
        self._is_folder = settings.url.startswith("file:")
        self._store = _connect(settings)

    def names(self, folder: str) -> Request[list[tuple[str, int]]]:
        """The first names in a folder, in order, each with its object's size."""

        def send() -> list[tuple[str, int]]:
            most = 100 * _MOST_NAMES if self._is_folder else _MOST_NAMES  # A folder has no order.
            page = next(iter(self._store.list(folder, chunk_size=most)), ())
            found = ((each["path"].removeprefix(f"{folder}/"), each["size"]) for each in page)
            return sorted(found)[:_MOST_NAMES]

        return Request(send)

    def start_of(self, path: str, size: int) -> Request[bytes]:
        return Request(lambda: bytes(self._store.get_range(path, start=0, end=size)))

    def rest_of(self, path: str, start: int) -> Iterator[bytes]:
        response = Request(lambda: self._store.get(path, options={"range": {"offset": start}}))
        stream = response.answer(_STALL).stream(_CHUNK)
        while chunk := Request(lambda: next(stream, b"")).answer(_STALL):
            yield bytes(chunk)

    def put(self, path: str, chunks: Iterable[bytes]) -> None:
        """The object appears only when all of it is there. A small one takes one request."""
        writer = obstore.open_writer(
            self._store, path, buffer_size=_PART, max_concurrency=_PARTS_AT_ONCE
        )
        sent, patience = 0, _STALL
        for chunk in filter(None, chunks):
            sent += len(chunk)
            patience = 2 * _STALL + min(sent, _PART * _PARTS_AT_ONCE) / _SLOWEST_UPLOAD
            Request(functools.partial(writer.write, chunk)).answer(patience)
        Request(writer.close).answer(patience)

    def delete(self, path: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            Request(lambda: self._store.delete(path)).answer(_STALL)


def _connect(settings: Settings) -> ObjectStore:
    url = settings.url
    if not re.fullmatch(r"(s3|gs|az)://[\w.-]+(/[^@?#]*)?|file://(localhost)?/.*", url):
        raise OSError(
            errno.EINVAL,
            f"{URL} must be like s3://BUCKET/PREFIX, gs://…, az://… or file:///FOLDER, "
            "with no password in it",
        )
    try:
        if url.startswith("file:"):
            folder = unquote(url[url.index("/", len("file://")) :])
            on_a_drive = os.path.splitdrive(folder[1:])[0]
            return LocalStore(folder[1:] if on_a_drive else folder, mkdir=settings.writes)
        return from_url(
            url,
            # Plain HTTP is used only for an endpoint that says so. The time limits are our own.
            client_options={"allow_http": True, "timeout": timedelta(days=1)},
            retry_config={"max_retries": 2, "retry_timeout": timedelta(minutes=3)},
        )
    except ImportError:
        cause = "it needs obstore; install single-flight with its extra `remote`"
    except Exception:
        cause = "its credentials or other settings cannot be read"
        if url.startswith("file:"):
            cause = "its folder is missing or out of reach"
    raise OSError(errno.EINVAL, cause)


def _in_our_words(error: BaseException) -> OSError:
    kind, text = type(error).__name__, str(error)
    status = re.search(r"status code: (\d{3})\b|status: (\d{3})\b", text)
    code = int(status[1] or status[2]) if status else 0
    if "NoSuchBucket" in text or "ContainerNotFound" in text:
        return OSError(errno.EINVAL, "its bucket does not exist")
    if kind in ("NotFoundError", "FileNotFoundError"):
        return FileNotFoundError(errno.ENOENT, "what was asked for is not there")
    if code in (401, 403) or re.search("Permission ?[Dd]enied|Unauthenticated", kind + text):
        return PermissionError(errno.EACCES, "it refuses access")
    if code == 507 or re.search("No space left|[Qq]uota ?[Ee]xceeded", text):
        return OSError(errno.ENOSPC, "it is full")
    return OSError(errno.EIO, f"it answers with HTTP {code}" if code else "it cannot be reached")
