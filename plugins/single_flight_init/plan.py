"""Everything that `init` means to do. Nothing is written until every file has been understood.

- Every file is staged first and then replaced atomically.
- Nothing is written if a file does not parse, is not UTF-8, is read-only, links out of the project,
  or changed while `init` was asking. The message names the file.
"""

import os
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from single_flight import api
from single_flight_init.document import Document
from single_flight_init.kinds import COMPILERS, READS_DEPENDENCIES, Job, Options


@dataclass
class Plan:
    root: Path  # The worktree, where agents look for their hooks.
    folder: Path  # The project, which may lie deeper.
    tool: str = "single-flight"  # How an agent's shell starts it.
    indent: str = "  "  # That of the project's JSON, which its formatter may check in new files.
    tasks: dict[str, dict[str, object]] = field(default_factory=dict)
    rules: dict[str, str | Options] = field(default_factory=dict)
    shared: list[str] = field(default_factory=list)  # The commands that share by themselves.
    left_alone: dict[str, list[str]] = field(default_factory=dict)  # By the reason for it.
    notes: list[str] = field(default_factory=list)
    _documents: dict[str, Document] = field(default_factory=dict)

    @property
    def folders(self) -> list[Path]:
        """The project's folder, and each above it in the worktree."""
        return [up for up in (self.folder, *self.folder.parents) if up.is_relative_to(self.root)]

    def open(self, path: Path) -> Document:
        """One document a file, however many links lead to it."""
        real = os.path.realpath(path)
        if real not in self._documents:
            self._documents[real] = Document(path, self.indent)
        return self._documents[real]

    def has(self, *names: str) -> bool:
        return any((self.folder / name).exists() for name in names)

    def add_task(self, name: str, command: list[str], options: Options) -> str:
        """Propose a task for the config, and return the command that runs it."""
        program = api.program_family(api.innermost(command)[0])
        while self.tasks.get(name, {"command": command})["command"] != command:
            name = f"{name}-{program}"
        self.tasks[name] = {"command": command, **options}
        return f"{self.tool} run {shlex.quote(name)}"

    def guard(self, commands: list[str], rule: str | Options) -> None:
        """A rule names the command to run instead, or has the options to share the typed one."""
        for command in commands:
            self.rules.setdefault(command, rule)

    def guard_programs(self, jobs: list[Job]) -> None:
        """Share direct calls of the jobs' heavy programs, as carefully as the jobs require."""
        for program in dict.fromkeys(program for job in jobs for program in job.programs):
            given = [job.options for job in jobs if program in job.programs]
            lock: Options = {"lock": [READS_DEPENDENCIES]}
            if with_database := [options for options in given if list(options) == ["lock"]]:
                self.guard([program], with_database[0])
            elif program in COMPILERS:  # Without the flag, the tsconfig says whether it writes.
                self.guard([f"{program} --noEmit"], {"reuse": True, **lock})
                self.guard([program], lock)
            else:
                reused = any("reuse" in options for options in given)
                self.guard([program], {"reuse": True, **lock} if reused else lock)

    def leave(self, what: str, why: str) -> None:
        if what not in self.left_alone.setdefault(why, []):
            self.left_alone[why].append(what)

    def changed(self) -> list[Document]:
        return [document for document in self._documents.values() if document.changed]

    def write(self) -> None:
        """Stage every file first, so that a full disk or a read-only folder changes none."""
        # New files go first: the others may come to depend on them.
        documents = sorted(self.changed(), key=lambda document: document.exists)
        try:
            for document in documents:
                document.stage(self.root)
            for document in documents:
                document.replace()
        finally:
            for document in documents:
                document.discard()
