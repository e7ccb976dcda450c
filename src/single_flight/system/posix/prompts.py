"""A `/dev/tty` for a command whose leader has one, though its streams lead elsewhere."""

import contextlib
import os
import select
import signal
import termios
import threading
from collections.abc import Callable, Iterator

from single_flight.system.posix.keyboard import relay_keys
from single_flight.system.stdin import in_foreground, unread


@contextlib.contextmanager
def relay_prompts(
    terminal: int, real: int, asked: threading.Event, typed: Callable[[], object]
) -> Iterator[None]:
    """Show what the command writes to `terminal`, and pass it keys once it has `asked` for some.

    Until then the `real` terminal is left alone, as a pager in the pipeline may be using it.
    """
    stop, stopper = os.pipe()

    def show(pass_keys: Callable[[], None]) -> None:
        waited = claimed = False
        with contextlib.suppress(OSError, termios.error), open(real, "wb", closefd=False) as screen:
            while True:
                ready = select.select([stop, terminal], [], [], 0.05)[0]
                if terminal in ready:
                    pass_keys()  # First, or the real terminal would echo a quick password.
                    screen.write(os.read(terminal, 1 << 16))
                    screen.flush()
                elif ready:
                    return
                if asked.is_set() and not claimed:
                    claimed = True
                    pass_keys()
                    if not in_foreground(real):  # A shell, or an outer flight, must hear of it.
                        os.killpg(0, signal.SIGTTIN)
                # A command that polls its input gives no sign, so it gets a line that nobody takes.
                waiting = os.isatty(0) and _has_a_line(real)
                if waiting and waited:
                    pass_keys()
                waited = waiting

    with contextlib.ExitStack() as undo:
        undo.callback(os.close, stop)
        pass_keys = undo.enter_context(relay_keys(terminal, typed, real, at_once=False))
        thread = threading.Thread(target=show, args=[pass_keys], daemon=True)
        thread.start()
        undo.callback(thread.join, 1)  # A daemon may never stop writing.
        undo.callback(os.close, stopper)
        yield


def _has_a_line(real: int) -> bool:
    reads_lines = termios.tcgetattr(real)[3] & termios.ICANON
    return bool(reads_lines and in_foreground(real) and unread(real))
