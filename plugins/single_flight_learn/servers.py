"""Tells a server of the flight's own from one that was there, which reads files unseen."""

import contextlib
import os
import re
from collections.abc import Mapping

_UNIX, _IPV4, _IPV6 = 1, 2, 10
_DNS = 53
# These answer questions about users, names and logs, and read nothing of a project's.
_SYSTEM = rb"/(var/)?run/(nscd|systemd|dbus)/|/dev/log"


class Servers:
    def __init__(self, env: Mapping[str, str]) -> None:
        self._own: set[bytes] = set()  # The inodes of the sockets that the flight listens on.
        self._cleared: set[bytes] = set()
        # A proxy on this machine stands for the network, which no trace sees.
        proxies = " ".join(value for name, value in env.items() if name.upper().endswith("_PROXY"))
        self._passed = {_DNS, *map(int, re.findall(r":(\d{1,5})\b", proxies))}

    def listens(self, socket: bytes) -> None:
        self._own.add(socket.removeprefix(b"socket:[").removesuffix(b"]"))

    def stranger_at(self, address: bytes, thread: int) -> str:
        """Where a process is connecting, if a server of this machine listens there."""
        family, port = int.from_bytes(address[:2], "little"), int.from_bytes(address[2:4])
        if address in self._cleared:
            return ""
        if family == _UNIX:
            path = address[2:].partition(b"\0")[0] or b"@" + address[3:].replace(b"\0", b"@")
            if re.match(_SYSTEM, path):
                return ""
            place, listeners = f"at {os.fsdecode(path)}", _listeners_at(path, thread)
            if not listeners and os.path.exists(os.path.join(b"/proc/%d/cwd" % thread, path)):
                return place  # It is in another network namespace.
        elif family in (_IPV4, _IPV6) and port not in self._passed and _is_local(family, address):
            row = rb": \w+:%04X \S+ 0A (?:\S+ +){5}(\d+)" % port
            place, listeners = f"on port {port}", _rows(thread, row, "tcp", "tcp6")
        else:
            return ""
        if listeners and listeners <= self._own:
            self._cleared.add(address)
        return place if listeners - self._own else ""


def _listeners_at(path: bytes, thread: int) -> set[bytes]:
    """A server may have bound the same socket by another spelling of its folder."""
    row = rb" 00010000 \w+ \w+ +(\d+) %b$"
    exact = os.path.isabs(path) and _rows(thread, row % re.escape(path), "unix")
    return exact or _rows(thread, row % (b"(?:.*/)?" + re.escape(os.path.basename(path))), "unix")


def _is_local(family: int, address: bytes) -> bool:
    host = address[4:8] if family == _IPV4 else address[8:24].removeprefix(bytes(10) + b"\xff\xff")
    return int.from_bytes(host) <= 1 or (len(host) == 4 and host[0] == 127)


def _rows(thread: int, row: bytes, *tables: str) -> set[bytes]:
    found = set()
    for table in tables:
        with (
            contextlib.suppress(FileNotFoundError),
            open(f"/proc/{thread}/net/{table}", "rb") as file,
        ):
            found.update(re.findall(row, file.read(), re.MULTILINE))
    return found
