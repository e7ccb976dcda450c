"""Whether a flight's input and output fit a caller whose own streams are arranged differently.

Whom a flight serves, if its leader's standard output and error:
- lead to one place, as on a terminal or with `2>&1`: Callers of the same kind. The task writes to
  one stream, so its lines keep their order.
- are apart: Callers of the same kind, and the others unless the task wrote to both streams at once.
  Those get the output when the flight ends.

A result of each kind is stored, so the two kinds cost at most one more run.
"""

import os
import stat
from collections.abc import Sequence

from single_flight.model.outcome import MERGED, UNORDERED
from single_flight.system.stdin import DATA, input_state


def is_merged(outputs: Sequence[os.stat_result]) -> bool:
    """Whether standard output and error lead to one place, as on a terminal or with `2>&1`."""
    if len(outputs) != 2 or not outputs[0].st_ino:  # Windows gives its pipes no numbers.
        return False
    return os.path.samestat(*outputs) and not _is_discarded(outputs)


def why_streams_differ(ignored_input: int, layout: str, outputs: Sequence[os.stat_result]) -> str:
    return _why_input_differs(ignored_input) or _why_output_differs(layout, outputs)


def _why_input_differs(ignored_input: int) -> str:
    """`ignored_input` is the fullest state of standard input that the flight did without."""
    if (ours := input_state()) <= ignored_input:
        return ""
    if ours == DATA:
        return "it has data on standard input"
    return "its standard input is still open, and the other flight may have read its own to the end"


def _why_output_differs(layout: str, outputs: Sequence[os.stat_result]) -> str:
    if layout == UNORDERED and is_merged(outputs):
        return "the other flight did not keep the order between standard output and error"
    if layout == MERGED and not is_merged(outputs) and not _is_discarded(outputs):
        return "the other flight has standard output and error in one stream"
    return ""


def _is_discarded(outputs: Sequence[os.stat_result]) -> bool:
    return len(outputs) == 2 and all(
        stat.S_ISCHR(each.st_mode) and os.path.samestat(each, os.stat(os.devnull))
        for each in outputs
    )
