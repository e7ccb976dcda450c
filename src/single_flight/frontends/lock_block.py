"""`with lock("db"):`"""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator

from single_flight.engine.context import open_workspace
from single_flight.flights.inprocess.interrupt import Interrupter, Stopped
from single_flight.locks import lineage
from single_flight.locks.queueing import holding
from single_flight.locks.turn import Turn
from single_flight.model.errors import NoVerdict, UsageError, report_if_uncaught
from single_flight.model.options import parse_options
from single_flight.output.console import Console
from single_flight.workspace.switches import disabled
lazy from single_flight.system import processes


@contextlib.contextmanager
def lock(*names: str | list[str], wait: float | str | None = None) -> Iterator[None]:
    """Hold named locks around a block, all or none. Names and `wait` are as in the options."""
    report_if_uncaught()
    options = parse_options(
        {"lock": names[0] if len(names) == 1 else names, "wait": wait}, "lock()"
    )
    if not options.lock:
        raise UsageError('lock() needs a name, as in lock("db")')
    if disabled():
        yield
        return
    holder = sys._getframe(2).f_code.co_name.replace("<module>", os.path.basename(sys.argv[0]))
    workspace = open_workspace(os.path.realpath(os.getcwd()))
    with (
        contextlib.closing(Console()) as console,
        holding(workspace, console, holder, options) as turn,
        lineage.entered(turn.ticket.id),
        _kept(turn),
    ):
        yield


@contextlib.contextmanager
def _kept(turn: Turn) -> Iterator[None]:
    """Keep the turn from another thread, and stop the block if a lock is lost."""
    interrupter, over = Interrupter(), threading.Event()
    lost: list[str] = []

    def keep() -> None:
        while not over.wait(0.05):
            if name := turn.keep():
                lost.append(name)
                interrupter.interrupt()
                processes.stop(lineage.VARIABLE, turn.ticket.id)
                return

    keeper = threading.Thread(target=keep, daemon=True)
    try:
        with contextlib.suppress(Stopped), interrupter.running():
            keeper.start()
            yield
    finally:
        over.set()
        keeper.join()
    if name := lost[0] if lost else turn.keep():
        raise NoVerdict(f"{turn.ticket.task} was stopped, as it lost its {name}", 75)
