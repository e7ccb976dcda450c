"""Everything that a plugin may import. Each name loads when it is first used."""

lazy from single_flight.adapter import MARK, Adapter, Invocation, fly
lazy from single_flight.command import in_folder, run_command
lazy from single_flight.config import Config, load_config
lazy from single_flight.errors import SingleFlightError, UsageError, printable, suggest
lazy from single_flight.hookspecs import hookimpl
lazy from single_flight.keys.key import Key
lazy from single_flight.keys.memo import Memo
lazy from single_flight.latch import Latch
lazy from single_flight.launchers import (
    after_options,
    innermost,
    launched,
    program_family,
    program_name,
)
lazy from single_flight.manager import perform
lazy from single_flight.model import (
    Answer,
    Call,
    Command,
    Event,
    Facts,
    Finding,
    Function,
    Outcome,
    Task,
    outcome_of,
)
lazy from single_flight.options import Options, parse_flags, parse_options
lazy from single_flight.state import digest, make_parent
lazy from single_flight.switches import disabled
lazy from single_flight.system.files import HOST
lazy from single_flight.system.processes import HIDDEN, command_line
lazy from single_flight.system.signals import end_with_parent
lazy from single_flight.worktree import ancestors, cache_folder, config_files, find_root, within

__all__ = [
    "HIDDEN",
    "HOST",
    "MARK",
    "Adapter",
    "Answer",
    "Call",
    "Command",
    "Config",
    "Event",
    "Facts",
    "Finding",
    "Function",
    "Invocation",
    "Key",
    "Latch",
    "Memo",
    "Options",
    "Outcome",
    "SingleFlightError",
    "Task",
    "UsageError",
    "after_options",
    "ancestors",
    "cache_folder",
    "command_line",
    "config_files",
    "digest",
    "disabled",
    "end_with_parent",
    "find_root",
    "fly",
    "hookimpl",
    "in_folder",
    "innermost",
    "launched",
    "load_config",
    "make_parent",
    "outcome_of",
    "parse_flags",
    "parse_options",
    "perform",
    "printable",
    "program_family",
    "program_name",
    "run_command",
    "suggest",
    "within",
]
