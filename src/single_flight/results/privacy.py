"""Says why a result must not leave its machine.

A secret is found only as it stands in its variable, so not once a task has encoded or packed it.
"""

import functools
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import BinaryIO
from urllib.parse import unquote

from single_flight.keys.gitstate import CONFIG, VARIABLES
from single_flight.keys.sources import ASSUMED, FAILED, FILE, GIT, UNTRACED
from single_flight.model.call import Call
from single_flight.model.key import Read
from single_flight.model.result import Result
from single_flight.output.log import Frames, blocks
from single_flight.results.foreign import body_size
from single_flight.system.paths import ancestors, within
from single_flight.workspace import state
from single_flight.workspace.worktree import git_folders
lazy from single_flight.tree.git import Repository

_SECRET_NAME = re.compile(
    r"TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|AUTHORIZATION|COOKIE|WEBHOOK|(API|ACCESS)KEY"
    r"|(^|_)(KEYS?|PASS|PAT|AUTH|JWT|DSN|SAS)(_|$)|_PWD$|CONNECTION_STRING",
    re.IGNORECASE,
).search
_URL_PASSWORD = r"://[^/\s:@]*:([^/\s]+)@"
_SHORTEST_SECRET = 6  # Anything shorter is in most outputs by chance.
_NO_CONTENT = ("", "folder", "present")  # These digests say only that a path is there, or is not.
_SYSTEM = ("/proc/", "/sys/", "/dev/")
_ESCAPES = re.compile(r"/\.\.(/|$)|^\$home-link/").search
_CREDENTIALS = re.compile(r"/credentials(\.toml)?$").search  # Cargo keeps them beside its programs.


def private_read(call: Call, reads: Sequence[Read]) -> str:
    """The name of a read that no shared result may have.

    One that comes from a store is not even checked, since a hit would confirm a guess at the file.
    """
    home = os.path.realpath(call.env.get("HOME") or os.path.expanduser("~"))
    real = functools.cache(os.path.realpath)

    def is_private(path: str, has_content: bool, only_inside: bool = False) -> bool:
        folder, name = os.path.split(path)
        path = os.path.normpath(os.path.join(real(folder), name))
        if has_content and _is_env_file(path):
            return True
        in_home = has_content and within(path, home) and home != os.path.dirname(home)
        return not within(path, call.root) and (only_inside or in_home or path.startswith(_SYSTEM))

    def names_private(source: str, name: str, has_content: bool) -> bool:
        mark, rest = name[:1], name[1:]
        if source == FILE:
            return is_private(os.path.join(call.root, name), has_content, only_inside=True)
        if mark == "$":  # In the toolchain.
            return bool(_ESCAPES(name) or (has_content and _CREDENTIALS(name)))
        if mark in ("%", "^") and "/" in rest:
            return True
        if mark == "^":  # In each folder above the worktree.
            above = (os.path.join(folder, rest) for folder in ancestors(call.root)[1:])
            return any(is_private(path, has_content) for path in above if os.path.lexists(path))
        return is_private(
            home + rest if mark == "~" else os.path.join(call.root, name), has_content
        )

    # Most reads are settled by their folder, which spares thousands a look of their own.
    holds_private = functools.cache(
        lambda source, folder: names_private(source, f"{folder}/x", True)
    )
    telling = (".", "credentials", os.path.basename(home))
    for source, name, digest in reads:
        if source == FAILED:
            return "what cannot be checked"
        folder, _, last = name.rpartition("/")
        is_plain = folder and last and not last.startswith(telling) and "\\" not in last
        if is_plain and not holds_private(source, folder):
            continue
        has_content = digest not in _NO_CONTENT
        if source not in (ASSUMED, UNTRACED, GIT) and names_private(source, name, has_content):
            return name
    return ""


def why_private(call: Call, result: Result, body: BinaryIO) -> str:
    if name := private_read(call, result.reads):
        return f"it read {name}"
    if result.reads[0].source == ASSUMED and (name := _untracked_env_file(call)):
        return f"it may have read {name}"
    if names := [path for path in (*result.outputs, *result.bystanders) if _is_env_file(path)]:
        return f"{names[0]} is among its outputs"
    git = {name: digest for source, name, digest in result.reads if source == GIT}
    if git.get(VARIABLES, state.digest({})) != state.digest({}):
        return "it depends on the variables that git gives a hook"
    if CONFIG in git and _has_credentials(f"{git_folders(call.root)[1]}/config"):
        return "it read git's config, which holds a credential"
    return _secret_in(result, body, _secrets(os.environ) | _secrets(call.env))


def _is_env_file(path: str) -> bool:
    return os.path.basename(path).startswith(".env")


def _untracked_env_file(call: Call) -> str:
    """One that is no input counts too, as `inputs` and `exclude` do not hide it from a task."""
    git = Repository(call.root)
    others = git.run("ls-files", "--others", "--directory", "-z").split("\0")
    top = (name for name in state.names(call.root) if os.path.isfile(f"{call.root}/{name}"))
    found = set(filter(_is_env_file, (*others, *top, *call.keys.files())))
    return min(found - set(git.tracked()), default="") if found else ""


def _has_credentials(config: str) -> bool:
    text = state.read(config).decode(errors="replace")
    return bool(re.search(r"(?i)https?://[^/\s]+@|extraheader|password|token", text))


def _secrets(env: Mapping[str, str]) -> dict[str, str]:
    """Each text that must not go up, with its variable. A terminal changes the ends of lines."""
    found: dict[str, str] = {}
    for name, value in env.items():
        texts = re.findall(_URL_PASSWORD, value)
        texts += [*map(unquote, texts)]
        if _SECRET_NAME(name) and not (os.path.isabs(value) and os.path.exists(value)):
            texts += map(str.strip, value.splitlines())
        found |= {text: name for text in texts if len(text) >= _SHORTEST_SECRET}
    return found


def _secret_in(result: Result, body: BinaryIO, secrets: dict[str, str]) -> str:
    if not secrets:
        return ""
    wanted = {os.fsencode(text): name for text, name in secrets.items()}
    wanted |= {json.dumps(text)[1:-1].encode(): name for text, name in secrets.items()}
    frames, size = Frames(), body_size(result) - result.log_size
    log = (frame for block in blocks(body, 0, result.log_size) for frame in frames.feed(block))
    places = {
        "its output holds": log,
        "its outputs hold": ((0, block) for block in blocks(body, result.log_size, size)),
        "its return value holds": [(0, json.dumps(result.outcome.value).encode())],
        "a path in it holds": [(0, json.dumps(result.record()).encode())],
    }
    for place, pieces in places.items():
        if name := _first_found(wanted, pieces):
            return f"{place} the value of {name}"
    return ""


def _first_found(wanted: dict[bytes, str], pieces: Iterable[tuple[int, bytes]]) -> str:
    """Each piece comes with its stream, in which a secret may span several."""
    longest, tails = max(map(len, wanted)), dict[int, bytes]()
    for stream, piece in pieces:
        data = tails.get(stream, b"") + piece
        if name := next((name for text, name in wanted.items() if text in data), ""):
            return name
        tails[stream] = data[-longest:]
    return ""
