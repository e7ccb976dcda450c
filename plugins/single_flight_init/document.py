"""A text file that `init` reads or edits, keeping its byte-order mark, line ends and mode."""

import codecs
import difflib
import os
import shutil
from contextlib import suppress
from pathlib import Path

from single_flight import api


class Document:
    def __init__(self, path: Path, indent: str) -> None:
        self.path = path
        self.indent = indent  # For JSON that has none of its own yet.
        self._target = Path(os.path.realpath(path))  # A link stays a link.
        self._staged = self._target.with_name(f".{self._target.name}.{os.getpid()}.tmp")
        self._data = self._read()
        self.exists = self._data is not None
        try:
            self._before = (self._data or b"").decode("utf-8-sig")
        except UnicodeDecodeError:
            raise self.refusal("not UTF-8 text; save it as UTF-8") from None
        if "\0" in self._before:
            raise self.refusal("not UTF-8 text; save it as UTF-8")
        self.text = self._before
        self.newline = "\r\n" if "\r\n" in self.text else "\n"

    @property
    def changed(self) -> bool:
        return self.text != self._before

    def refusal(self, why: str) -> api.UsageError:
        return api.UsageError(f"{self.path}: {why}. Nothing was written")

    def splice(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text.replace("\n", self.newline) + self.text[end:]

    def append(self, text: str) -> None:
        gap = "\n" if self.text and not self.text.endswith("\n") else ""
        self.splice(len(self.text), len(self.text), gap + text)

    def diff(self, root: Path) -> str:
        name = self.path.relative_to(root).as_posix()
        old = f"a/{name}" if self.exists else "/dev/null"
        before, after = self._before.splitlines(), self.text.splitlines()
        rows = difflib.unified_diff(before, after, old, f"b/{name}", lineterm="")
        return "".join("\t".join(map(api.printable, row.split("\t"))) + "\n" for row in rows)

    def stage(self, root: Path) -> None:
        if not self._target.is_relative_to(root.resolve()):
            raise self.refusal(f"a link leads out of the project, to {self._target}")
        if self._read() != self._data:
            raise self.refusal("changed since the diff was made; run init again")
        if self.exists and not os.access(self._target, os.W_OK):
            raise self.refusal("read-only")
        mark = codecs.BOM_UTF8 if (self._data or b"").startswith(codecs.BOM_UTF8) else b""
        try:
            self._target.parent.mkdir(parents=True, exist_ok=True)
            with open(self._staged, "wb") as file:
                if self.exists:
                    shutil.copymode(self._target, self._staged)
                file.write(mark + self.text.encode())
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise self.refusal(f"cannot write: {error.strerror}") from None

    def replace(self) -> None:
        os.replace(self._staged, self._target)

    def discard(self) -> None:
        with suppress(OSError):
            self._staged.unlink()

    def _read(self) -> bytes | None:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise self.refusal(f"cannot read: {error.strerror}") from None
