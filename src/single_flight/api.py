"""Everything that a plugin may import. Each name loads when it is first used."""

lazy from single_flight.frontends.command import in_folder, run_command
lazy from single_flight.frontends.flying import fly
lazy from single_flight.hookspecs import hookimpl
lazy from single_flight.keys.launchers import (
    after_options,
    innermost,
    launched,
    program_family,
    program_name,
)
lazy from single_flight.model.adapter import MARK, Adapter, Invocation
lazy from single_flight.model.call import Call, Command, Function, Task
lazy from single_flight.model.config import Config, GuardRule
lazy from single_flight.model.errors import SingleFlightError, UsageError, printable, suggest
lazy from single_flight.model.events import Event, Finding
lazy from single_flight.model.key import Facts, Key, Keys, Memo, Read
lazy from single_flight.model.latch import Latch
lazy from single_flight.model.miss import Change, Miss
lazy from single_flight.model.options import Options, parse_flags, parse_options
lazy from single_flight.model.outcome import Outcome, outcome_of
lazy from single_flight.model.reads import Reads
lazy from single_flight.model.result import Result, Running, Store, Stored
lazy from single_flight.model.sources import Access, Source, Trace, Tracer
lazy from single_flight.model.tools import Tools
lazy from single_flight.system.files import HOST, signature_of
lazy from single_flight.system.paths import ancestors, within
lazy from single_flight.system.processes import HIDDEN
lazy from single_flight.system.signals import end_with_parent
lazy from single_flight.system.startup import command_line
lazy from single_flight.tree.harmless import is_cache, is_cache_path, is_log, is_report, is_scratch
lazy from single_flight.tree.scan import signatures
lazy from single_flight.workspace.config import load_config
lazy from single_flight.workspace.folders import Workspace
lazy from single_flight.workspace.state import digest, load_blobs, make_parent
lazy from single_flight.workspace.state import load as load_record
lazy from single_flight.workspace.state import save as save_record
lazy from single_flight.workspace.switches import disabled
lazy from single_flight.workspace.worktree import cache_folder, config_files, find_root, git_folders

__all__ = [
    "HIDDEN",
    "HOST",
    "MARK",
    "Access",
    "Adapter",
    "Call",
    "Change",
    "Command",
    "Config",
    "Event",
    "Facts",
    "Finding",
    "Function",
    "GuardRule",
    "Invocation",
    "Key",
    "Keys",
    "Latch",
    "Memo",
    "Miss",
    "Options",
    "Outcome",
    "Read",
    "Reads",
    "Result",
    "Running",
    "SingleFlightError",
    "Source",
    "Store",
    "Stored",
    "Task",
    "Tools",
    "Trace",
    "Tracer",
    "UsageError",
    "Workspace",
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
    "git_folders",
    "hookimpl",
    "in_folder",
    "innermost",
    "is_cache",
    "is_cache_path",
    "is_log",
    "is_report",
    "is_scratch",
    "launched",
    "load_blobs",
    "load_config",
    "load_record",
    "make_parent",
    "outcome_of",
    "parse_flags",
    "parse_options",
    "printable",
    "program_family",
    "program_name",
    "run_command",
    "save_record",
    "signature_of",
    "signatures",
    "suggest",
    "within",
]
