"""Lists the commands that a shell script would run.

tree-sitter-bash rejects some valid here-documents, such as `python - <<EOF 2>&1 | tail`, and the
whole command then passes. So does one of more than 100,000 characters.
"""

import os
from collections.abc import Iterator
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from single_flight import api
from single_flight_guard import inner
from single_flight_guard.words import UNKNOWN, expand, output, source, value

_PARSER = Parser(Language(tree_sitter_bash.language()))
_SUBSHELLS = ("subshell", "command_substitution", "process_substitution")
_MOST_COMMANDS = 5000
# The agent's shell has an environment of its own, but it agrees with ours on these.
_INHERITED = ("CLAUDE_PROJECT_DIR", "HOME", "LOCALAPPDATA", "SINGLE_FLIGHT_HOME", "XDG_CACHE_HOME")


class Command(NamedTuple):
    layers: list[list[str]]  # As written, and then with one launcher after another taken off.
    folder: str
    shared: bool  # It runs under `single-flight run`.
    fed_by: list[list[str]]  # The commands before it in its pipeline.


def commands(script: str, folder: str) -> list[Command]:
    """Each command in command position. A script that does not parse has none."""
    found: list[Command] = []
    variables = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    _Shell(found, variables | {"PWD": folder}, {}, shared=False).read(script)
    return found


class _Shell(NamedTuple):
    """Follows a script as far as that can be done without running it."""

    found: list[Command]
    variables: dict[str, str]
    functions: dict[str, Node]
    shared: bool

    def read(self, script: str) -> None:
        tree = _PARSER.parse(script.encode(errors="replace"))
        if not tree.root_node.has_error:
            self.visit(tree.root_node, [])

    def fork(self) -> _Shell:
        return self._replace(variables=dict(self.variables), functions=dict(self.functions))

    def visit(self, node: Node, fed_by: list[list[str]]) -> None:
        # A long chain of && nests deeper than Python may recurse.
        pending = [node]
        while pending and len(self.found) < _MOST_COMMANDS:
            node = pending.pop()
            if node.type == "command":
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
        argv = [word for part in _word_nodes(node) for word in expand(part, self.variables)]
        if not argv:
            return
        if body := self.functions.pop(argv[0], None):  # Taken out, so that recursion ends.
            self.visit(body, [])
            self.functions[argv[0]] = body
        elif argv[0] in ("cd", "pushd", "popd"):
            self.change_folder(argv)
        elif argv[0] == "read":
            self.variables[argv[-1]] = output(fed_by[0]) if fed_by else UNKNOWN
        else:
            self.run(argv, fed_by, _given_input(node, fed_by, self.variables))

    def run(self, argv: list[str], fed_by: list[list[str]], given: str) -> None:
        layers = inner.layers(argv, self.variables["PWD"])
        self.found.append(Command(layers, self.variables["PWD"], self.shared, fed_by))
        for layer in layers:
            if script := inner.script(layer, given):
                self.fork().read(script)
        for executed in inner.found_commands(layers[-1]):
            self.run(executed, [], "")
        if task := inner.shared_command(layers[-1]):
            self._replace(shared=True).run(task, fed_by, given)

    def change_folder(self, argv: list[str]) -> None:
        here = self.variables["PWD"]
        if argv[0] == "popd" or argv[1:] == ["-"]:
            target = self.variables.get("OLDPWD", here)
        else:
            target = [*api.after_options("cd", argv[1:]), os.path.expanduser("~")][0]
        if UNKNOWN not in target:
            self.variables.update(OLDPWD=here, PWD=os.path.abspath(os.path.join(here, target)))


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
