"""What the makefiles say about a target. Where their text leaves doubt, make is asked."""

import functools
import os
import re
from collections.abc import Iterator
lazy import subprocess

_NEEDS = r"(?m)^([^\s#:=][^\n#:=]*)::?([^\n#;=]*)(?:[#;].*)?$"
# In the database, an assignment follows its origin. For a pattern, and in 3.81, it is a comment.
_SETS = r"(?m)^# (?:makefile|.(override). directive) \(from .*\n(?:# |[^\n#:=]+: )(.*)"


class Makefiles:
    def __init__(self, files: tuple[str, ...], make: list[str]) -> None:
        self._make = make
        self._text = ""
        for path in files:
            if os.path.basename(path) != "single-flight.mk":
                with open(path, "rb") as file:
                    self._text += re.sub(r"\\\r?\n", " ", os.fsdecode(file.read())) + "\n"

    def mentions(self, word: str) -> bool:
        return word in self._text

    def is_phony(self, target: str) -> bool:
        rules = re.findall(r"(?m)^\.PHONY *:([^#\n]*)", self._text)
        return target in " ".join(rules).split() or target in self.prerequisites(".PHONY")

    def prerequisites(self, target: str) -> list[str]:
        """A target's own, with `|` before those that only give an order."""
        return self._needs.get(target, [])

    def actions(self, names: list[str]) -> list[str]:
        """Those of some targets and their prerequisites that any make would run again."""
        phony = self.prerequisites(".PHONY")
        return sorted(
            name
            for *_, name in self._paths(names)
            if name in phony or (name in self._needs and not os.path.exists(name))
        )

    def inherited(self, target: str, goals: list[str]) -> Iterator[tuple[str, str]]:
        """Each assignment that is handed down from the goals to a target, after who makes it."""
        if goals[:1] == [target]:
            return
        path = next((path for path in self._paths(goals) if path[-1] == target), ())
        for parent in path[:-1]:
            for pattern, assignment in self._assignments:
                # The inner make applies a pattern that matches the target itself.
                if _stem(pattern, parent) is not None and _stem(pattern, target) is None:
                    yield parent, assignment

    def _paths(self, goals: list[str]) -> Iterator[tuple[str, ...]]:
        """The way by which make first comes to each target."""
        patterns = [name for name in self._needs if "%" in name]
        pending: list[tuple[str, ...]] = [(goal,) for goal in reversed(goals)]
        seen = set()
        while pending:
            path = pending.pop()
            if (name := path[-1]) in seen:
                continue
            seen.add(name)
            yield path
            needs = list(self.prerequisites(name))
            for pattern in patterns:
                if stem := _stem(pattern, name):
                    implied = (each.replace("%", stem, 1) for each in self._needs[pattern])
                    needs += [each for each in implied if each in self._needs]
            pending += [(*path, each) for each in reversed(needs)]

    @functools.cached_property
    def _needs(self) -> dict[str, list[str]]:
        needs: dict[str, list[str]] = {}
        rules = re.sub(r"(?m)^# Not a target:\n.*", "", self._database)
        for name, prerequisites in re.findall(_NEEDS, rules):
            needs.setdefault(name.strip(), []).extend(prerequisites.split())
        return needs

    @functools.cached_property
    def _assignments(self) -> list[tuple[str, str]]:
        """Those of patterns come first, as a target's own take their place."""
        found = []
        for block in self._database.split("\n\n"):
            if (sets := re.findall(_SETS, block)) and (rule := re.search(_NEEDS, block)):
                found += [(rule[1].strip(), " ".join(each).lstrip()) for each in sets]
        return sorted(found, key=lambda each: "%" not in each[0])

    @functools.cached_property
    def _database(self) -> str:
        query = [*self._make, "-pqr", ".single-flight-force"]
        env = os.environ | {"LANGUAGE": "C"}  # Its comments are translated.
        done = subprocess.run(query, stdin=subprocess.DEVNULL, capture_output=True, env=env)
        return re.sub(r"(?ms)^define .*?^endef$", "", os.fsdecode(done.stdout))


def _stem(pattern: str, name: str) -> str | None:
    """What `%` stands for if a name matches, which is empty for a plain name."""
    start, percent, end = pattern.partition("%")
    if not percent:
        return "" if name == start else None
    fits = name.startswith(start) and name[len(start) + 1 :].endswith(end)
    return name[len(start) : len(name) - len(end)] if fits else None
