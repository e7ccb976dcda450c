"""Reads a call's identity, and checks reads against the world as it is now."""

import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple
lazy import subprocess

from pluggy import HookRelay

from single_flight.keys import environment
from single_flight.keys.asking import ask
from single_flight.keys.inputs import InputFiles
from single_flight.keys.programs import Places, Programs, merged
from single_flight.keys.sources import FAILED, built_in_sources
from single_flight.model.call import Call, Function
from single_flight.model.encoding import Unstable, encode
from single_flight.model.errors import SingleFlightError, UsageError
from single_flight.model.key import Facts, Key, Read
from single_flight.model.miss import Miss
from single_flight.model.reads import Reads
from single_flight.system import files
from single_flight.system.paths import relative_path
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace
lazy from single_flight.keys.assumed import Survey, take_survey
lazy from single_flight.keys.landmarks import CALLER_VARIABLES
lazy from single_flight.model.sources import Source
lazy from single_flight.tree.content import file_digest


class Recalled(NamedTuple):
    """What `explain` takes to be as it was last time, since it runs no code of the user's."""

    request: Mapping[str, str]
    variables: Mapping[str, str | None] = frozendict()  # None is for one that did not count.
    places: Places | None = None


class KeyReader:
    """One look at the world is kept until the next `read`."""

    def __init__(
        self, call: Call, workspace: Workspace, hook: HookRelay, recalled: Recalled | None = None
    ) -> None:
        self.inputs = InputFiles(
            call,
            workspace,
            lambda entry: ask(hook.single_flight_inputs, call=self.call, entry=entry),
        )
        self.call: Call = call._replace(root=workspace.root, keys=self.inputs)
        self.key = Key()
        self._workspace, self._hook, self._recalled = workspace, hook, recalled
        self._places = Places({}, [], [], [])
        self._survey: Survey | None = None
        self._sources: dict[str, Source] = {}
        self._plugins: dict[str, Source] = {}
        self._failure: Read | None = None  # Why the plugins' sources could not be had.

    def read(self, request: Mapping[str, str] | None = None) -> Key:
        """With the `request` of an earlier reading, the user's own code is not asked again."""
        call, workspace, hook = self.call, self._workspace, self._hook
        if call.unshared or call.options.port:
            return self.key
        self.inputs.forget()
        self._survey = None
        try:
            found = hook.single_flight_source(call=call, workspace=workspace)
            self._plugins, self._failure = {str(source.name): source for source in found}, None
        except Exception as error:
            self._plugins, self._failure = {}, _failure(error)
        own = built_in_sources(
            call, workspace, self.inputs, lambda: self.survey(content=True).digest
        )
        self._sources = self._plugins | {source.name: source for source in own}
        request = request or self._request()
        env = dict(call.env)
        ask(hook.single_flight_environment, call=call, env=env)
        self._programs = programs = Programs(call, workspace, environment.search_path(env))
        self._places = (self._recalled and self._recalled.places) or programs.places()
        variables = self._variables(env)
        defined = {
            relative_path(path, call.root): f"#{file_digest(path).hex()}"
            for path in call.task.files
        }
        facts = [Facts(defined, call.task.files), programs.facts(self._places.programs)]
        toolchain, watched = merged([*facts, *ask(hook.single_flight_key, call=call)])
        asked = state.digest([request, variables])
        # No two machines have the same programs, so there `PATH` is among the reads instead.
        common = variables | {"PATH": ""} if workspace.is_portable else variables
        identity, sandbox = (
            state.digest([request, common, toolchain]),
            environment.sandbox(call.env),
        )
        self.key = Key(
            identity, asked, sandbox, request, variables, toolchain, watched | self.inputs.stamps
        )
        return self.key

    def survey(self, content: bool | None = None) -> Survey:
        """The assumed reads. Files are read for their `content` if the call has `reuse`."""
        content = bool(self.call.options.reuse) if content is None else content
        if not self._survey or (content and not self._survey.digest):
            self._survey = take_survey(
                self.call, self.key, self.inputs, self._programs, self._places, self._hook, content
            )
        return self._survey

    def places(self) -> Places:
        return self._survey.places if self._survey else self._places

    def plugin_facts(self) -> list[Read]:
        try:
            facts = ((name, fact) for name, each in self._plugins.items() for fact in each.facts())
            reads = [Read(source, name, digest) for source, (_, name, digest) in facts]
            if not all(type(field) is str for read in reads for field in read):
                raise TypeError("a read's name and digest must be text")
            Reads.of(reads)  # It refuses what cannot be kept.
        except Exception as error:
            return [_failure(error)]
        return [self._failure] if self._failure else reads

    def check(self, reads: Sequence[Read]) -> Miss | None:
        """Why some of these reads no longer hold."""
        for name, text in Reads.of(reads).runs:
            own = Reads([(name, text)])
            if name == FAILED:
                return Miss("source", [own[0].name])
            if name not in self._sources:
                return Miss("source", [f"no plugin can check what it read from {name}"])
            try:
                miss = self._sources[name].check(own)
                if miss is not None and not (type(miss) is Miss and str(miss)):
                    raise TypeError("check must give a Miss or None")
            except Exception as error:
                if name not in self._plugins and isinstance(error, SingleFlightError):
                    raise
                miss = Miss("source", [_failure(error).name])
            if miss:
                return miss
        return None

    def key_option(self) -> str:
        """The digest of what the `key` option gives."""
        source = self.call.options.key
        if source is None:
            return "#"
        if self._recalled:
            return self._recalled.request.get("key", "")
        if isinstance(source, str):
            return "#" + state.digest(_output_of(source, self.call))
        try:
            return "#" + state.digest(encode(source(), self._workspace.relative))
        except Unstable as error:
            raise UsageError(f"{self.call.task.name}: key returned {error}") from None

    def _request(self) -> Mapping[str, str]:
        if self._recalled and self._recalled.places:
            return self._recalled.request
        call, options, relative = self.call, self.call.options, self._workspace.relative
        sources = [FAILED] if self._failure else sorted(self._plugins)
        paths = options.inputs, options.exclude, options.outputs
        parts = {
            "the task": [call.task.name, call.task.folder, sys.platform, files.MACHINE, sources],
            "an option": [*paths, options.lock, options.timeout],
            "an argument": call.arguments,
            "a value that it uses": call.work.values() if isinstance(call.work, Function) else None,
            "the folder": call.folder,
        }
        request = {name: "#" + state.digest(encode(part, relative)) for name, part in parts.items()}
        return request | {"key": self.key_option()}

    def _variables(self, env: dict[str, str]) -> dict[str, str]:
        globs = (*self._workspace.config.ignore_env, *self.call.options.ignore_env)
        found = environment.counted(self.call.env, env, globs, self._workspace.relative)
        for name in CALLER_VARIABLES if self._workspace.is_portable else ():
            found.pop(name, None)
        if "PATH" in found:
            found["PATH"] = self._programs.digest()
        recalled = self._recalled.variables if self._recalled else {}
        return {name: value for name, value in {**found, **recalled}.items() if value}


def _failure(error: Exception) -> Read:
    return Read(FAILED, f"a source failed with {error!r}", "")


def _output_of(script: str, call: Call) -> bytes:
    done = subprocess.run(
        script,
        shell=True,
        cwd=call.task.folder,
        env=call.env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise UsageError(f"{call.task.name}: key command exited {done.returncode}: {said}")
    return done.stdout
