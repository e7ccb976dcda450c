"""`with lock("db"):`"""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator

from single_flight.engine.context import open_workspace
from single_flight.flights.inprocess import audit
from single_flight.flights.inprocess.children import inside_ticket
from single_flight.flights.inprocess.interrupt import Interrupter, Stopped
from single_flight.flights.inprocess.uncaught import reported_if_uncaught
from single_flight.locks import lineage
from single_flight.locks.queueing import holding
from single_flight.locks.turn import Turn
from single_flight.model.errors import NoVerdict, UsageError
from single_flight.model.options import parse_options
from single_flight.output.console import Console
from single_flight.workspace.switches import disabled
lazy from single_flight.system import processes


@contextlib.contextmanager
def lock(*names: str | list[str], wait: float | str | None = None) -> Iterator[None]:
    """Hold named locks around a block, all or none. Names and `wait` are as in the options."""
    with reported_if_uncaught():
        given = {"lock": names[0] if len(names) == 1 else names, "wait": wait}
        options = parse_options(given, "lock()")
        if not options.lock:
            raise UsageError('lock() needs a name, as in lock("db")')
    if disabled():
        yield
        return
    holder = sys._getframe(2).f_code.co_name.replace("<module>", os.path.basename(sys.argv[0]))
    with (
        reported_if_uncaught(),
        audit.is_own_work.set(True),
        contextlib.closing(Console()) as console,
        holding(open_workspace(os.path.realpath(os.getcwd())), console, holder, options) as turn,
        inside_ticket(turn.ticket.id),
        _kept(turn),
        audit.is_own_work.set(False),
    ):
        yield


@contextlib.contextmanager
def _kept(turn: Turn) -> Iterator[None]:
    """Keep the turn from another thread, and stop the block if a lock is lost."""
    interrupter, over = Interrupter(), threading.Event()
    lost: list[str] = []

    def keep() -> None:
        audit.is_own_work.set(True)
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
