"""The command behind a wrapped target's front rule. Committed includes fix its arguments."""

import itertools
import os
import re
import shlex

from single_flight import api
from single_flight_make import split_flags
from single_flight_make.makefiles import Makefiles

# The include of 0.2.0 does not set this. It names what the outer make has brought up to date.
_DONE = "SINGLE_FLIGHT_MAKE_DONE"
_SETS = "SINGLE_FLIGHT_MAKE_SETS_{}"  # The include evaluates the one of its make's level.


def main(words: list[str]) -> int:
    if len(words) != 5:
        raise api.UsageError(
            "make-target is for single-flight.mk; see `single-flight make-include`"
        )
    target, flags, listed, make, goals = words
    folder = os.path.realpath(os.getcwd())
    makefiles = _makefiles(listed.split())
    where = f"{makefiles[0]}: {target}"
    try:
        values, rest = api.parse_flags(shlex.split(flags), where)
    except ValueError as error:
        raise api.UsageError(f"{where}: {error} in {flags}") from None
    if rest:
        raise api.UsageError(f"{where}: {rest[0]} is no option; options look like --reuse")
    fresh = bool(values.pop("fresh", False)) or "B" in split_flags(os.getenv("MAKEFLAGS", ""))[0]
    options = api.parse_options(values, where)
    program = [make] if os.path.isfile(make) else shlex.split(make)
    argv = [*program, "--no-print-directory", *(f"--file={file}" for file in makefiles)]
    files = tuple(
        dict.fromkeys(map(os.path.realpath, filter(os.path.isfile, listed.split() + makefiles)))
    )
    rules = Makefiles(files, argv)
    assignments = _hand_down(target, goals.split(), rules, where)
    own: tuple[str, ...] = ()
    if options.reuse and target not in options.outputs and not rules.is_phony(target):
        own = (target,)  # A file target is its own output, if the recipe does make it.
        options = options._replace(outputs=(*options.outputs, target))
    done = os.environ.pop(_DONE, "").split()
    done = [name for name in done if name != ".single-flight-force"]
    if any(re.fullmatch(r"(/\.)+", name) for name in done):  # The include's gate.
        done = rules.prerequisites(target)
    elif options.inputs and rules.prerequisites(target):
        options = options._replace(inputs=())  # They do not cover what the prerequisites read.
    argv += [*_skipping(done, target, rules), "--", target]
    arguments = [*argv, *assignments]
    if rules.mentions("MAKECMDGOALS"):
        arguments.append(os.getenv("SINGLE_FLIGHT_MAKE_GOALS", ""))
    name = options.name or api.in_folder(target, folder)
    task = api.Task(name, options, folder, files, origin=where, may_lack=own)
    api.end_with_parent()  # A make that is killed by its pid passes nothing on.
    return api.run_command(api.Call.of(task, api.Command(argv), arguments, fresh=fresh))


def _hand_down(target: str, goals: list[str], rules: Makefiles, where: str) -> list[str]:
    """Give the inner make the variables that the target inherits, and return their assignments."""
    inherited = list(rules.inherited(target, goals))
    if inherited and _DONE not in os.environ:
        parent, assignment = inherited[0]
        raise api.UsageError(
            f"{where}: {parent} sets {assignment} for it, which this single-flight.mk cannot pass "
            "on; run `single-flight make-include > single-flight.mk`"
        )
    level = int(os.getenv("MAKELEVEL", "1"))
    earlier = os.getenv(_SETS.format(level - 1), "").splitlines()
    assignments = [line.partition(": ")[2] for line in earlier]
    for _, assignment in inherited:
        head, semicolon, rest = assignment.partition(";")  # After it, make sees no comment.
        assignments.append(head.replace("#", r"\#") + semicolon + rest)
    os.environ[_SETS.format(level)] = "".join(f"{target}: {each}\n" for each in assignments)
    return assignments


def _skipping(done: list[str], target: str, rules: Makefiles) -> list[str]:
    """Flags that keep the inner make from repeating what the outer one has run."""
    if not done:
        return []
    actions = rules.actions(done)
    flags = [f"--assume-old={name}" for name in actions]
    if actions and not rules.is_phony(target):  # They must still put a file target out of date.
        normal = itertools.takewhile("|".__ne__, rules.prerequisites(target))
        flags += [f"--assume-new={name}" for name in normal if name in actions]
    return flags


def _makefiles(listed: list[str]) -> list[str]:
    """The files that make was told to read. Its list has the included ones too, cut at spaces."""
    if len(listed) <= 2 and os.path.basename(listed[-1]) == "single-flight.mk":
        return listed[:1]
    given = []
    words = iter(api.command_line(os.getppid())[1:])
    for word in words:
        if named := re.fullmatch(r"(?:-[BdeikLnpqrRsStw]*f|--(?:make)?file=?)(.*)", word, re.S):
            given.append(named[1] or next(words, ""))
    automatic = os.environ.get("MAKEFILES", "").split()
    return given or [file for file in listed if file not in automatic][:1]
