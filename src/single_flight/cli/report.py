"""What the reporting commands have in common: their flags, and their JSON."""

import argparse
import io
import json
import sys
from typing import NoReturn

from single_flight.model.errors import UsageError, line

VERSION = 1  # Of every `--json` output. A new key needs no new version.


class Parser(argparse.ArgumentParser):
    def __init__(self, command: str, summary: str | None, example: str) -> None:
        super().__init__(
            prog=f"single-flight {command}",
            description=summary,
            epilog=f"example: single-flight {command} {example}".strip(),
            allow_abbrev=False,
        )
        self._command = command
        self.add_argument("--json", action="store_true", help="print JSON, for programs")
        sys.stdout = sys.stdout or io.StringIO()  # It may have been closed.
        if isinstance(sys.stdout, io.TextIOWrapper):  # A report holds any text that names do.
            sys.stdout.reconfigure(errors="backslashreplace")

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{self._command}: {message}; see {self.prog} --help")


def print_json(report: object) -> None:
    """One line, with each record as an object."""
    fields = _plain(report)
    assert isinstance(fields, dict)
    print(json.dumps({"version": VERSION, **fields}), flush=True)


def say(text: str) -> None:
    print(line(text), file=sys.stderr, flush=True)


def _plain(value: object) -> object:
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    return round(value, 3) if isinstance(value, float) else value
