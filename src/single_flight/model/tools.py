"""What a plugin knows of the programs that tasks run."""

from collections.abc import Callable
from typing import TypedDict


class Tools(TypedDict, total=False):
    """The target of an entry point in the group `single_flight.tools`.

    Every call and the guard load it, so it is plain data in a module that imports nothing.
    A plain string lists words. In `families` and `interpreters`, `python*` covers `python3.15`.
    """

    aliases: dict[str, str]  # Other names of the same program.
    families: dict[str, str]  # Programs that stand in for another in task names and guard rules.
    interpreters: str  # Their first operand is the script that they run.
    package_managers: str  # Their subcommand is part of a task's name.

    launchers: dict[str, str]  # Programs that start another, with their options that take a value.
    subcommands: dict[str, tuple[str, ...]]  # These launch only after one of their subcommands.
    take_an_operand: str  # Launchers such as `timeout 5 COMMAND`.
    take_assignments: str  # Launchers such as `env A=1 COMMAND`.
    take_a_version: str  # Launchers such as `npx COMMAND@5`.
    # Given a launcher's arguments and the command found so far, each returns the true command.
    corrections: dict[str, Callable[[list[str], list[str]], list[str]]]

    # By program: its flags and subcommands, or `*` if it always does so.
    endless: dict[str, str]  # It watches or debugs, so it runs plainly and holds nothing.
    writing: dict[str, str]  # It changes files, so the call is not reused.
    endless_flags: str  # These mean the same in any program.
    writing_flags: str
    environment_flags: dict[str, str]  # It makes environments, and this flag, if any, names them.

    option_variables: str  # They hold flags for the task's own program.
    argument_variables: str  # They hold more of a task's command line.
    script_variables: str  # A package manager sets them for the script that it runs.
    settings_files: str

    # Regular expressions. The first four are looked for in the task's command line.
    runs_settings: str  # The task may run any command in the settings files.
    asks_git: str  # It reads git's state in a way that git's own trace does not show.
    unseen_cache: str  # It depends on a cache outside the worktree, so it is not stored.
    code_asks_git: str  # Also in the task's scripts.
    added_options: str  # Finds the part of the settings files that applies to every call.
    reads_reports: str  # These three are looked for in the command line, scripts and settings.
    writes_reports: str
    caches: dict[str, str]  # For each flag, the file that decides what the tool then does.
