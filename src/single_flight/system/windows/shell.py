"""How Windows finds a program, and how `cmd` and other programs are given their arguments."""

import errno
import os
import re
from collections.abc import Mapping, Sequence
lazy from subprocess import list2cmdline

_CMD = ["cmd", "/d", "/c"]


def shell(script: str, arguments: Sequence[str] = ()) -> list[str]:
    return [*_CMD, _one_line(script, "".join(f" {_quoted(word)}" for word in arguments))]


def _one_line(script: str, appended: str) -> str:
    """`cmd` runs only the first line that it is given, so the lines are chained with `&&`."""
    lines = [line.strip() for line in re.sub(r"\^\r?\n", "", script).splitlines()]
    lines = [line for line in lines if line and not re.match(r"(?i)@?rem\b|::", line)] or [""]
    lines[-1] += appended
    if len(lines) == 1:
        return lines[0]
    text = ""
    for line in lines:
        if text and not text.endswith(("(", "&", "|")) and not line.startswith(")"):
            text += "&& "
        # Without brackets, these would take in the lines around them.
        loose = re.search(r"(?i)^(?:if|for)\b|\|\||(?<![&>^])&(?!&)", re.sub('"[^"]*"', "", line))
        text += f"({line})" if loose and not line.endswith(("(", "&", "|")) else line
    return text


def spellings(program: str) -> list[str]:
    """A file with no suffix, such as the `npm` beside `npm.cmd`, is for another system."""
    suffixes = os.environ.get("PATHEXT", ".com;.exe;.bat;.cmd").lower().split(";")
    runnable = [suffix for suffix in suffixes if suffix in (".com", ".exe", ".bat", ".cmd")]
    name = os.path.normcase(program)
    return [name] if name.endswith(tuple(runnable)) else [name + suffix for suffix in runnable]


def command_line(argv: Sequence[str], folder: str, env: Mapping[str, str]) -> str:
    """The one string that Windows starts a command from."""
    places = [""] if os.path.dirname(argv[0]) else env.get("PATH", "").split(os.pathsep)
    paths = (os.path.join(folder, place, name) for place in places for name in spellings(argv[0]))
    if not (program := next(map(os.path.normpath, filter(os.path.isfile, paths)), None)):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
    if program.endswith((".bat", ".cmd")):
        script = " ".join(map(_quoted, [program, *argv[1:]]))
    elif list(argv[:-1]) == _CMD:
        script = argv[-1]
    else:
        return list2cmdline([program, *argv[1:]])
    return f'"{os.environ["SYSTEMROOT"]}\\System32\\cmd.exe" /d /e:on /v:off /s /c "{script}"'


def _quoted(word: str) -> str:
    """A word that `cmd` passes on as text."""
    if re.fullmatch(r"[\w./\\:@+-]+", word):
        return word
    if re.search(r"[\r\n]", word):
        raise OSError(errno.EINVAL, "cmd cannot pass on an argument that has a line break")
    word = re.sub(r'(\\*)("|\Z)', r"\1\1\2\2", word)
    # Quotes do not protect %NAME%, but an empty piece of another variable breaks it up.
    return '"' + word.replace("%", "%%cd:~,%") + '"'
