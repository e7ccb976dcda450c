"""Lets one scan of a long list serve every caller who had asked for it before it began.

Such a scan covers their edits as well as their own would. No clock decides that: each waiter leaves
a random token, and the scanner collects the tokens before its first `stat`.
"""

import contextlib
import os
import time
from collections.abc import Callable, Iterator

from single_flight.model.latch import Latch
from single_flight.system import files
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace

_PATIENCE = 0.5  # The scanner may be suspended. Each megabyte of paths adds twice this.


@contextlib.contextmanager
def shared(
    workspace: Workspace,
    root: str,
    paths: bytes,
    name: object,
    own: contextlib.AbstractContextManager[Callable[[], bytes]],
) -> Iterator[Callable[[], bytes]]:
    """Another caller's scan, or else our `own`. A list keeps its `name` as its paths change."""
    # Other providers serve several machines, whose views of the files lag behind each other's.
    if not workspace.local or workspace.config.locks != "kernel":
        with own as finish:
            yield finish
        return
    view = state.digest(files.view())
    subject = state.digest([view, root, state.digest(paths)])
    place = f"{workspace.local}/scans/{state.digest(name)}-{view[0]}"  # Each sandbox is a new view.
    with contextlib.closing(workspace.latch(f"{place}.lock")) as latch:
        try:
            if found := _wait(latch, place, subject, _PATIENCE * (1 + len(paths) / 5e5)):
                yield lambda: found
                return
            tokens = state.read(f"{place}.tokens").decode(errors="replace").split()
            state.remove(f"{place}.tokens")
            with own as finish:

                def finish_for_all() -> bytes:
                    signatures = finish()
                    # A file that seems to be missing may only be hidden from us.
                    if tokens and bytes(files.SIGNATURE) not in signatures:
                        state.save(place, {"subject": subject, "tokens": tokens}, [signatures])
                    latch.release()
                    return signatures

                yield finish_for_all
        finally:
            latch.release()


def _wait(latch: Latch, place: str, subject: str, patience: float) -> bytes | None:
    """A scan that served us. Otherwise it is our turn to scan, or we have waited long enough.

    On a busy machine a scanner only seems suspended. The first to give up on it collects all the
    tokens, so the others wait longer for that one, and do not each add a scan to the load.
    """
    with contextlib.suppress(OSError):
        if latch.take():
            return None
        token, began = os.urandom(16).hex(), time.monotonic()
        with open(state.create(f"{place}.tokens", os.O_APPEND), "w") as file:
            file.write(f"{token}\n")
        while True:
            latch.wait(0.5)
            taken = latch.take()
            record, blobs = state.unpack(state.read(place)) or ({}, [])
            if record.get("subject") == subject and token in record["tokens"]:
                latch.release()
                return blobs[0]
            collected = token.encode() not in state.read(f"{place}.tokens")
            if taken or time.monotonic() > began + patience * (20 if collected else 1):
                break
    return None
