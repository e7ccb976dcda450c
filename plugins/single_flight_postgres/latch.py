"""A session-level advisory lock, on a connection of its own."""

import contextlib
import hashlib
import mmap
import os
import time

import psycopg

from single_flight.api import HOST, Latch, SingleFlightError, UsageError
from single_flight_postgres.session import Rows, Session
from single_flight_postgres.url import VARIABLE

FREED_AFTER = 30  # Seconds of silence after which the server frees the lock.
LOST_AFTER = 15  # The holder gives up sooner, which leaves its flight the time to stop.
_BEAT = 1.0

# An older server lacks some settings, and the join leaves those out.
_SET = """
    select set_config(name, value, false)
    from (values {}) as wanted (name, value) join pg_settings using (name)
"""
_KEEP_ALIVE = _SET.format(f"""
    ('tcp_keepalives_idle', '{FREED_AFTER - 20}'), ('tcp_keepalives_interval', '5'),
    ('tcp_keepalives_count', '4'), ('tcp_user_timeout', '{FREED_AFTER}s'),
    ('idle_session_timeout', '0')
""")
# A proxy answers TCP's keep-alives for a holder that is gone, so ours count too, once they begin.
_EXPECT_BEATS = _SET.format(f"('idle_session_timeout', '{FREED_AFTER}s')")
_TAKE = "select set_config('application_name', $2, false) where pg_try_advisory_lock{}($1::bigint)"
_HOLDERS = """
    select mode, application_name, pid from pg_locks left join pg_stat_activity using (pid)
    where locktype = 'advisory' and granted and objsubid = 1 and pid <> pg_backend_pid()
      and database = (select oid from pg_database where datname = current_database())
      and (classid::bigint << 32 | objid::bigint) = $1::bigint
    order by pid
"""
_WHO = "select pg_backend_pid()"


def key_of(address: str) -> int:
    digest = hashlib.sha256(f"single-flight {address}".encode(errors="surrogatepass")).digest()
    return int.from_bytes(digest[:8], signed=True)


class AdvisoryLatch(Latch):
    def __init__(self, address: str, url: str) -> None:
        self._address = address
        self._key = key_of(address)
        self._url = url
        self._session: Session | None = None
        self._backend = ""
        self._holding = self._lost = False
        self._sent = self._confirmed = 0.0
        self._unanswered = False
        self._keeper = 0
        # Shared across a fork: once one process has sent a query, the other's TLS state is stale.
        self._last_sender = memoryview(mmap.mmap(-1, 8)).cast("q")

    def take(self, shared: bool = False) -> bool:
        since = time.strftime("%H:%M:%S", time.gmtime())
        name = f"pid {os.getpid()} on {HOST[:32]} since {since} UTC"
        self._holding = bool(self._ask(_TAKE.format("_shared" if shared else ""), name))
        self._lost = self._unanswered = False
        self._keeper = self._last_sender[0] = 0
        return self._holding

    def release(self) -> None:
        if self._session and self._holding:
            self._session.end()
            self._session, self._holding = None, False

    def held(self) -> bool:
        return not self._holding and any(row[0] == "ExclusiveLock" for row in self._ask(_HOLDERS))

    def holder(self) -> str:
        if self._holding or not (rows := self._ask(_HOLDERS)):
            return ""
        more = f" and {len(rows) - 1} more" if rows[1:] else ""
        return (rows[0][1] or f"the server's process {rows[0][2]}") + more

    def keep(self) -> bool:
        if self._session and self._holding and not self._lost:
            try:
                self._lost = self._last_sender[0] != self._keeper or not self._beat(self._session)
            except psycopg.Error:
                self._lost = True
        return self._holding and not self._lost

    def descriptors(self) -> list[int]:
        return self._session.descriptors() if self._session else []

    def close(self) -> None:
        if self._session:
            (self._session.leave if self._holding else self._session.end)()
        self._session, self._holding = None, False

    def _beat(self, session: Session) -> bool:
        now = time.monotonic()
        if not self._keeper:
            self._sent = self._confirmed = now
            session.ask(_EXPECT_BEATS)
        self._keeper = self._last_sender[0] = os.getpid()
        # After a pause of our own, the server gets a moment to answer.
        overdue = now - self._confirmed > LOST_AFTER
        for _ in range(2 if overdue else 1):
            if not self._unanswered and now - self._sent >= _BEAT:
                session.send(_WHO)
                self._sent, self._unanswered = now, True
            rows = session.receive(_BEAT if overdue else 0)
            if rows and self._unanswered:
                if rows != [[self._backend]]:
                    return False
                self._confirmed, self._unanswered = self._sent, False
        return now - self._confirmed <= LOST_AFTER

    def _ask(self, query: str, *values: object) -> Rows:
        """Ask about a lock that we do not hold. A connection that has gone bad is made anew."""
        while True:
            fresh = self._session is None
            try:
                self._session = self._session or self._connect()
                return self._session.ask(query, self._key, *values)
            except psycopg.Error as error:
                self.close()
                cause = " ".join(str(error).partition("\n")[0].split())
            if fresh:
                raise SingleFlightError(
                    f"cannot reach the server of lock {self._address}, so nothing ran: {cause}; "
                    f"check {VARIABLE} (exit 75)",
                    75,
                )

    def _connect(self) -> Session:
        with contextlib.ExitStack() as undo:
            session = Session(self._url)
            undo.callback(session.end)
            [[self._backend, standby]] = session.ask(f"{_WHO}, pg_is_in_recovery()")
            if standby == "t":
                raise self._unfit("a standby, whose locks the primary does not see")
            # A pooler announces a pid of its own making.
            if session.announced_pid != self._backend and self._is_multiplexed(session):
                raise self._unfit("a pooler in transaction mode, which cannot hold a lock")
            session.ask(_KEEP_ALIVE)
            undo.pop_all()
        return session

    def _is_multiplexed(self, session: Session) -> bool:
        """Whether our process on the server is lent to another client, or swapped for another."""
        other = Session(self._url)
        try:
            ours = [[self._backend]]
            return any(other.ask(_WHO) == ours or session.ask(_WHO) != ours for _ in range(5))
        finally:
            other.end()

    def _unfit(self, what: str) -> UsageError:
        return UsageError(
            f"cannot take lock {self._address}, so nothing ran: {VARIABLE} names {what}; "
            "connect to the primary server itself"
        )
