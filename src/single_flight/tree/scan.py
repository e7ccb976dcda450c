"""One `stat` of each of a list of paths, which is most of what a call in a large tree costs."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from single_flight.system import files
from single_flight.system.cores import Spread
from single_flight.tree import rows

type Scan = contextlib.AbstractContextManager[Callable[[], bytes]]


@contextlib.contextmanager
def started(root: str, paths: bytes) -> Iterator[Callable[[], bytes]]:
    """Other cores begin on the paths, each ended by a zero byte. Gives what finishes the job."""

    def work(share: slice) -> bytes:  # For the paths that end in it.
        start, stop = (paths.rfind(b"\0", 0, at) + 1 for at in (share.start, share.stop))
        return files.signatures(root, rows.split(paths[start:stop])).tobytes()

    # A fork costs more the more that is loaded, so in a host it takes a longer list to pay.
    with contextlib.closing(Spread(work, len(paths), 300 * len(sys.modules))) as spread:
        yield lambda: b"".join(spread.parts())


def signatures(root: str, paths: bytes) -> bytes:
    with started(root, paths) as finish:
        return finish()
