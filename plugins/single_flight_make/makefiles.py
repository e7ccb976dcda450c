"""What the makefiles say about a target. Where their text leaves doubt, make is asked."""

import functools
import os
import re
lazy import subprocess

_NEEDS = r"(?m)^([^\s#:=][^\n#:=]*)::?([^\n#;=]*)(?:[#;].*)?$"
_SETS = r"(?m)^([^\s#:=][^\n#:=]*):[ \t]*(?:(?:export|override)[ \t]+)*([\w.-]+)[ \t]*[:+?!]*="


class Makefiles:
    def __init__(self, files: tuple[str, ...], make: list[str]) -> None:
        self._make = make
        self._text = ""
        for path in files:
            with open(path, "rb") as file:
                self._text += re.sub(r"\\\r?\n", " ", os.fsdecode(file.read())) + "\n"

    def is_phony(self, target: str) -> bool:
        def declares(text: str) -> bool:
            rules = re.findall(r"(?m)^\.PHONY *:([^#\n]*)", text)
            return any(target in rule.split() for rule in rules)

        return declares(self._text) or declares(self._database)

    def inherited(self, target: str, goals: list[str]) -> tuple[str, str] | None:
        """A target on the way from the goals to ours, and a variable that it hands down."""
        if goals == [target] or not re.search(_SETS, self._text):
            return None
        needs: dict[str, list[str]] = {}
        for name, prerequisites in re.findall(_NEEDS, self._database):
            needs.setdefault(name, []).extend(prerequisites.split())
        asked = _reached(goals, needs) - {target}
        # make 3.81 leaves these lines out of its database.
        for names, variable in re.findall(_SETS, self._text + self._database):
            for pattern in re.findall(r"[^\s,()]+", names):
                if _matches(pattern, target):  # The inner make sets it too.
                    continue
                named = sorted(asked) if "%" in pattern else {pattern} & asked
                parents = [name for name in named if _matches(pattern, name)]
                if parents and target in _reached(parents, needs):
                    return next(p for p in parents if target in _reached([p], needs)), variable
        return None

    @functools.cached_property
    def _database(self) -> str:
        query = [*self._make, "-pqr", ".single-flight-force"]
        return os.fsdecode(
            subprocess.run(query, stdin=subprocess.DEVNULL, capture_output=True).stdout
        )


def _reached(names: list[str], needs: dict[str, list[str]]) -> set[str]:
    patterns = [name for name in needs if "%" in name]
    found, pending = set(names), list(names)
    while pending:
        name = pending.pop()
        rules = [name, *(pattern for pattern in patterns if _matches(pattern, name))]
        new = {each for rule in rules for each in needs.get(rule, ()) if "%" not in each} - found
        found |= new
        pending += new
    return found


def _matches(pattern: str, name: str) -> bool:
    start, stem, end = pattern.partition("%")
    return (
        name.startswith(start) and name[len(start) + 1 :].endswith(end) if stem else name == start
    )
