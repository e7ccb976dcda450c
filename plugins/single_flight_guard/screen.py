"""Clears most commands without a shell parser or a TOML parser, whose imports cost too much.

Every test here errs towards parsing: it may clear a script only if parsing could not refuse it.
"""

import os
import re

from single_flight import api

REMOVERS = frozenset(
    {"del", "erase", "move", "move-item", "mv", "rd", "remove-item", "ren", "rename-item"}
    | {"rimraf", "rm", "rmdir", "shred", "trash", "trash-put", "truncate", "unlink"}
)
OTHER_PACKAGES = (
    r"\b(?:bun|npm|pn|pnpm|yarn)\b.*\s(?:-[rfw]\b|-ws|--filter|(?:--)?(?:recursive|workspace))"
)
_UNQUOTE = str.maketrans("", "", "\"'\\")
_SPACE_OUT = str.maketrans(dict.fromkeys("\"'\\/;&|()<>{}`=,@", " "))
_MOST_FOLDERS = 8


def needs_parsing(script: str, folder: str) -> bool:
    if "$" in script and _may_spell_a_name(script):
        return True
    text = script.translate(_UNQUOTE).lower()
    words = {*text.translate(_SPACE_OUT).split(), *script.lower().translate(_SPACE_OUT).split()}
    folders = _folders(script, folder) if words & {"cd", "pushd"} else [folder]
    if not folders or _may_remove_state(text, words, folders):
        return True
    try:
        configs = {data for place in folders for _, data in api.config_files(place)}
    except api.UsageError:
        return True
    names = {name for data in configs for name in _listed_programs(data)}
    if names and words & {"bun", "npm", "pn", "pnpm", "yarn"} and re.search(OTHER_PACKAGES, text):
        return True
    return any(_mentions(text, name) for name in names)


def _may_spell_a_name(script: str) -> bool:
    """Whether it has a character's code, or expands a variable that it has set itself."""
    assigned = set(re.findall(r"\b(\w+)=", script))
    codes = "$'" in script and re.search(r"\\[xuU0-7]", script)
    return bool(codes or assigned.intersection(re.findall(r"\$\{?(\w+)", script)))


def _mentions(text: str, name: str) -> bool:
    """`tsconfig.json` is no mention of `tsc`, but `-mmypy` is one of `mypy`."""
    return not name or any(not after[:1].isalpha() for after in text.split(name)[1:])


def _folders(script: str, folder: str) -> list[str]:
    """Every folder that the script may be in, or none if that takes a parser to tell."""
    folders = [folder]
    target = r"""\s+("[^"$`\\~]*"|'[^'~]*'|[\w./~][\w./~+@:-]*)(?=[\s;&|)]|$)"""
    for found in re.findall(rf"\b(?:cd|pushd)\b(?:{target})?", script):
        if not found or len(folders) > _MOST_FOLDERS:
            return []
        path = os.path.expanduser(found.strip("\"'"))
        folders += {os.path.abspath(os.path.join(place, path)) for place in folders}
    return folders if folders[1:] else []


def _may_remove_state(text: str, words: set[str], folders: list[str]) -> bool:
    if not (words & REMOVERS or "-delete" in words or {"git", "clean"} <= words):
        return False
    if "find" in words or any(mark in text for mark in ("single-flight", "..", *"{$~")):
        return True
    if re.search(r"[\s/]\.[\w-]*[*?[]|\s/[\w-]*(?![\w-]|/\w)", text):  # `.*`, or near the root.
        return True
    cache = api.cache_folder().lower()
    return bool(words.intersection(cache.translate(_SPACE_OUT).split())) or any(
        ".single-flight" in place or place.startswith(cache) or cache.startswith(place)
        for place in map(str.lower, folders)
    )


def _listed_programs(config: bytes) -> list[str]:
    """A piece of each program's name under `[guard]`. The empty piece matches any script."""
    text = config.decode(errors="replace").lower()
    if "\\u" in text or "\\x" in text:
        return [""]
    names = []
    for table in "\n".join(map(str.strip, text.split("\n"))).split("\n["):
        if not re.search(r"""\bguard["']?\s*[\].=]""", table):
            continue
        header, *rows = table.split("\n")
        if any(mark in table for mark in ("'''", '"""', "\\")):
            return [""]
        if own := re.match(r"""[^=#]*\bguard["']?\s*\.\s*([^=]+)\]""", header):
            names.append(_program(own[1]))  # As in `[guard.pytest]`, whose rows are options.
            continue
        for row in (header, *rows):
            if "=" in row and not row.startswith("#"):
                names.append(_program(row))
    short = {"python": "py", "pnpm": "pn"}
    return names + [short[name] for name in short if name in names]


def _program(row: str) -> str:
    """The program in the key of a `key = value` row."""
    key = row[1:].partition(row[0])[0] if row[0] in "\"'" else re.split("[.=]", row)[0]
    if re.search(r"""\bguard["']?\s*[.=]""", row) or not key.split():
        return ""  # The rules are under a dotted key, or in an inline table.
    return api.program_family(key.split()[0])
