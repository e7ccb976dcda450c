"""`single-flight clean`"""

import os
import time

from single_flight.cli.report import Parser, print_json, say
from single_flight.model.errors import SingleFlightError
from single_flight.model.options import HOUR
from single_flight.model.units import show_size
from single_flight.reports.tasks import look
from single_flight.results.eviction import remove_stored, stored_files
from single_flight.results.housekeeping import free
from single_flight.workspace import state


def main(words: list[str]) -> int:
    """Free all results and logs, and this worktree's caches. It is safe while flights run."""
    flags = Parser("clean", main.__doc__, "--json").parse_args(words)
    workspace = look()
    sizes, failures = [], []
    for folder in workspace.shared:
        for path in stored_files(folder):
            try:
                status = os.lstat(path)
                # A draft is a result that is being written. A reader has its file open.
                if not path.endswith(".draft") or time.time() - status.st_mtime > HOUR:
                    os.unlink(path)
                    remove_stored(path)
                    sizes.append(status.st_size)
            except FileNotFoundError:
                continue
            except OSError as error:
                failures.append(f"{path}: {error.strerror}")
        state.remove(f"{folder}/store.tally")
    freed = sum(sizes) + free(workspace)
    if flags.json:
        print_json({"results": len(sizes), "bytes": freed})
    else:
        results = f"{len(sizes):,} result{'s' * (len(sizes) != 1)}"
        say(f"freed {show_size(freed)} in logs, caches and {results}")
    if failures:
        raise SingleFlightError(f"could not remove {len(failures):,}, such as {failures[0]}")
    return 0
