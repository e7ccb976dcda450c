"""Reads the server's URL. No message quotes it, since a mistyped one has its password anywhere."""

import os
import re

lazy import psycopg

from single_flight.api import UsageError

VARIABLE = "SINGLE_FLIGHT_POSTGRES"
_FORM = "postgresql://USER:PASSWORD@HOST:PORT/DATABASE"


def read_url(address: str) -> str:
    url = os.environ.get(VARIABLE, "").strip()
    if not url:
        raise UsageError(f"lock {address} needs a PostgreSQL server; set {VARIABLE} to {_FORM}")
    try:
        read = psycopg.conninfo.conninfo_to_dict
    except ImportError:
        raise UsageError(
            f"lock {address} needs psycopg; install single-flight with its extra `postgres`, "
            "or `pip install 'psycopg[binary]'`"
        ) from None
    try:
        port = str(read(url).get("port", ""))
    except psycopg.Error, UnicodeError:
        port = "unreadable"
    # libpq takes the rest of a password with @ or / for a host, port or database, and quotes those.
    spills = re.match(r"postgres(ql)?://[^/@]*[/@][^?]*@", url)
    if spills or not re.fullmatch(r"[\d,]*", port):
        raise UsageError(
            f"{VARIABLE} is not a URL like {_FORM}; in a password, write @ as %40, / as %2F "
            "and % as %25"
        )
    return url
