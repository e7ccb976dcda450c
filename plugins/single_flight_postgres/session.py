"""A connection on which nothing blocks for long, and which a keeper can take over.

The 30 s after which the server frees a silent holder's lock rest on TCP keep-alives and, from
PostgreSQL 14, on `idle_session_timeout`. Behind a proxy, which answers keep-alives itself, only the
latter works.

A pooler in session mode works. One in transaction or statement mode cannot hold the lock. When the
server's pid differs from the one announced at login, single-flight opens a second connection for a
moment, and refuses if the two are served by one process or the first changes process. During the
flight, a change of process counts as a lost lock. A pooler that happens to keep both connections on
their own processes throughout that check passes it.
"""

import contextlib
import os
import selectors
import socket
import time

import psycopg
from psycopg.pq import ExecStatus

_TIMEOUT = 10

type Rows = list[list[str]]


class Session:
    """Every failure is a `psycopg.Error`."""

    def __init__(self, url: str) -> None:
        options = {"connect_timeout": _TIMEOUT, **psycopg.conninfo.conninfo_to_dict(url)}
        options |= {"application_name": "single-flight", "client_encoding": "UTF8"}
        self._connection = psycopg.connect(psycopg.conninfo.make_conninfo("", **options))
        self._wire = self._connection.pgconn
        self.announced_pid = str(self._wire.backend_pid)
        # libpq closes its descriptor on an error, and a number that we hand out must stay ours.
        self._socket = socket.socket(fileno=os.dup(self._wire.socket))
        self._rows: Rows = []

    def ask(self, query: str, *values: object) -> Rows:
        self.send(query, *values)
        if (rows := self.receive(_TIMEOUT)) is None:
            raise psycopg.OperationalError(f"no answer in {_TIMEOUT}s")
        return rows

    def send(self, query: str, *values: object) -> None:
        self._wire.send_query_params(query.encode(), [str(value).encode() for value in values])
        self._wire.flush()

    def receive(self, timeout: float) -> Rows | None:
        """The answer, or None if it has yet to come. With no query under way, it is empty."""
        deadline = time.monotonic() + timeout
        while True:
            while self._is_readable(0):
                self._wire.consume_input()
            while not self._wire.is_busy():
                result = self._wire.get_result()
                if result is None:
                    rows, self._rows = self._rows, []
                    return rows
                if result.status == ExecStatus.FATAL_ERROR:
                    raise psycopg.OperationalError(result.get_error_message())
                self._rows = [
                    [(result.get_value(row, n) or b"").decode() for n in range(result.nfields)]
                    for row in range(result.ntuples)
                ]
            if not self._is_readable(deadline - time.monotonic()):
                return None

    def descriptors(self) -> list[int]:
        return [self._socket.fileno(), self._wire.socket]

    def end(self) -> None:
        """End it for all who inherited it. The server hangs up once it has freed the locks."""
        self._connection.close()
        with self._socket, contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)
            while self._is_readable(1) and self._socket.recv(4096):
                pass

    def leave(self) -> None:
        """Close it in this process alone. libpq says goodbye in closing, so that goes nowhere."""
        with self._socket, open(os.devnull, "rb") as null, contextlib.suppress(psycopg.Error):
            os.dup2(null.fileno(), self._wire.socket, inheritable=False)
        self._connection.close()

    def _is_readable(self, timeout: float) -> bool:
        with selectors.DefaultSelector() as selector:
            selector.register(self._socket, selectors.EVENT_READ)
            return bool(selector.select(timeout))
