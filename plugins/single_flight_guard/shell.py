"""Lists the commands that a shell script would run.

tree-sitter-bash rejects some valid here-documents, such as `python - <<EOF 2>&1 | tail`, and the
whole command then passes. So does one of more than 100,000 characters.
"""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from single_flight import api
from single_flight_guard import inner
from single_flight_guard.words import UNKNOWN, expand, output, source, value

_PARSER = Parser(Language(tree_sitter_bash.language()))
_SUBSHELLS = ("subshell", "command_substitution", "process_substitution")
# A command in these runs at most once, and no word or loop of the script depends on it.
_PLAIN = {"program", "command", "list", "pipeline", "redirected_statement", "negated_command"}
_PLAIN |= {"subshell", "compound_statement", "if_statement", "elif_clause", "else_clause"}
_CHAINS = ("list", "redirected_statement", "pipeline")
_LOST = "?"  # The name of no variable. It is set once a `cd` may not go where we think.
_MOST_COMMANDS = 5000
# The agent's shell has an environment of its own, but it agrees with ours on these.
_INHERITED = ("CLAUDE_PROJECT_DIR", "HOME", "LOCALAPPDATA", "SINGLE_FLIGHT_HOME", "XDG_CACHE_HOME")


class Command(NamedTuple):
    layers: list[list[str]]  # As written, and then with one launcher after another taken off.
    folder: str
    shared: bool  # It runs under `single-flight run`.
    fed_by: list[list[str]]  # The commands before it in its pipeline.
    starts: list[int | None]  # Each word's byte in the typed script, if it stands there by itself.
    inside: frozenset[str]  # The loops, substitutions, functions and programs that hold it.
    assigns: bool  # It has variables in front.
    folder_is_known: bool


def commands(script: str, folder: str) -> list[Command]:
    """Each command in command position. A script that does not parse has none."""
    found: list[Command] = []
    variables = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    _Shell(found, variables | {"PWD": folder}, {}, shared=False).read(script)
    return found


def without_call_operators(script: str) -> str:
    """PowerShell's `& program` as bash would read it, with every word where it was."""
    return re.sub(r"(?m)((?:^|[;(|]|&&)\s*)&(?=\s)", r"\1 ", script)


class _Shell(NamedTuple):
    """Follows a script as far as that can be done without running it."""

    found: list[Command]
    variables: dict[str, str]
    functions: dict[str, Node]
    shared: bool
    inside: frozenset[str] = frozenset()
    typed: bool = True  # The nodes are those of the typed script, and not of a string in it.

    def read(self, script: str) -> None:
        tree = _PARSER.parse(script.encode(errors="surrogatepass"))
        if not tree.root_node.has_error:
            self.visit(tree.root_node, [])

    def fork(self) -> _Shell:
        return self._replace(variables=dict(self.variables), functions=dict(self.functions))

    def enter(self, holder: str) -> _Shell:
        return self._replace(inside=self.inside | {holder})

    def visit(self, node: Node, fed_by: list[list[str]]) -> None:
        # A long chain of && nests deeper than Python may recurse.
        pending = [node]
        while pending and len(self.found) < _MOST_COMMANDS:
            node = pending.pop()
            if node.type not in _PLAIN and node.type not in self.inside:
                self.enter(node.type).visit(node, fed_by)
            elif node.type == "command":
                self.command(node, fed_by)
            elif node.type == "pipeline":
                start = len(self.found)
                for stage in node.named_children:
                    self.fork().visit(stage, [past.layers[-1] for past in self.found[start:]])
            elif node.type in _SUBSHELLS:
                subshell = self.fork()
                for child in node.named_children:
                    subshell.visit(child, [])
            elif node.type == "function_definition":
                self.functions[source(node.named_children[0])] = node.named_children[-1]
            else:
                self.assign(node)
                pending += reversed(node.named_children)

    def assign(self, node: Node) -> None:
        if node.type in ("variable_assignment", "for_statement"):
            given = node.children_by_field_name("value")
            known = len(given) == 1 and node.children[1].type != "+="
            text = value(given[0], self.variables) if known else UNKNOWN
            self.variables[source(node.named_children[0])] = text

    def command(self, node: Node, fed_by: list[list[str]]) -> None:
        own = self.fork()  # Assignments in front of a command end with it.
        for child in node.named_children:
            own.visit(child, [])
        argv: list[str] = []
        starts: list[int | None] = []
        for part in _word_nodes(node):
            for at, word in enumerate(expand(part, self.variables)):
                argv.append(word)
                starts.append(part.start_byte if self.typed and not at else None)
        if not argv:
            return
        if body := self.functions.pop(argv[0], None):  # Taken out, so that recursion ends.
            self.enter("function")._replace(typed=False).visit(body, [])
            self.functions[argv[0]] = body
        elif argv[0] in ("cd", "pushd", "popd"):
            self.change_folder(argv)
            if not _always_runs(node):
                self.variables[_LOST] = ""
        elif argv[0] == "read":
            self.variables[argv[-1]] = output(fed_by[0]) if fed_by else UNKNOWN
        else:
            numbers = (r.child_by_field_name("descriptor") for r in _redirects(node))
            # A replay has only standard output and standard error.
            more_streams = any(n and source(n) not in ("0", "1", "2") for n in numbers)
            shell = self.enter("descriptor") if more_streams else self
            assigns = any(child.type == "variable_assignment" for child in node.named_children)
            command = shell.describe(argv, fed_by)._replace(starts=starts, assigns=assigns)
            shell.run(command, _given_input(node, fed_by, self.variables))

    def describe(self, argv: list[str], fed_by: list[list[str]]) -> Command:
        folder = self.variables["PWD"]
        return Command(
            inner.layers(argv, folder),
            folder,
            self.shared,
            fed_by,
            starts=[None] * len(argv),
            inside=self.inside,
            assigns=False,
            folder_is_known=_LOST not in self.variables,
        )

    def run(self, command: Command, given: str) -> None:
        self.found.append(command)
        nested = self._replace(typed=False)
        for layer in command.layers:
            nested = nested.enter(api.program_name(layer[0]))
            if script := inner.script(layer, given):
                nested.fork().read(script)
        for executed in inner.found_commands(command.layers[-1]):
            nested.run(nested.describe(executed, []), "")
        if task := inner.shared_command(command.layers[-1]):
            nested = nested._replace(shared=True)
            nested.run(nested.describe(task, command.fed_by), given)

    def change_folder(self, argv: list[str]) -> None:
        here = self.variables["PWD"]
        if argv[0] == "popd" or argv[1:] == ["-"]:
            target = self.variables.get("OLDPWD", here)
        else:
            target = [*api.after_options("cd", argv[1:]), os.path.expanduser("~")][0]
        if UNKNOWN in target or not os.path.isdir(os.path.join(here, target)):
            self.variables[_LOST] = ""
        if UNKNOWN not in target:
            self.variables.update(OLDPWD=here, PWD=os.path.abspath(os.path.join(here, target)))


def _always_runs(node: Node) -> bool:
    """Whether the commands after this one can count on it having run in their shell."""
    while node.parent and node.parent.type in _CHAINS and not node.prev_sibling:
        node = node.parent
    in_background = node.next_sibling and node.next_sibling.type == "&"
    return bool(node.parent and node.parent.type in ("program", "subshell") and not in_background)


def _redirects(command: Node) -> Iterator[Node]:
    """A command's redirections. The grammar hangs them on the whole list that it ends."""
    yield from command.children_by_field_name("redirect")
    node = command
    while node.parent and node.parent.type in ("list", "pipeline") and not node.next_sibling:
        node = node.parent
    if node.parent and node.parent.type == "redirected_statement":
        yield from node.parent.children_by_field_name("redirect")


def _word_nodes(command: Node) -> Iterator[Node]:
    for name in command.children_by_field_name("name"):
        yield from name.children
    yield from command.children_by_field_name("argument")
    for redirect in _redirects(command):  # The grammar takes later arguments for more targets.
        yield from redirect.children_by_field_name("destination")[1:]


def _given_input(command: Node, fed_by: list[list[str]], variables: dict[str, str]) -> str:
    """The text on a command's standard input, where the script spells it out."""
    for redirect in _redirects(command):
        if redirect.type == "herestring_redirect":
            return value(redirect.named_children[-1], variables)
        for child in redirect.named_children:
            if child.type == "heredoc_body":
                return source(child)
    return " ".join(fed_by[-1][1:]) if fed_by and fed_by[-1][0] == "echo" else ""
