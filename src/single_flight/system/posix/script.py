"""Makes a shell script of several lines stop at the first that fails."""

import re
from collections.abc import Iterator

_TOKEN = r"""(?sx)
    (?P<blank> [ \t]+ | \\\n | \#[^\n]* )
  | <<-? [ \t]* (?P<delimiter> (?: '[^']*' | "[^"]*" | [^\s;&|<>()] )+ )
  | (?: \$\(\( .*? \)\) | \$\{[^}]*\} | '[^']*' | "(?:\\.|[^"\\])*" | `[^`]*` | \\. | [<>]&
      | <<< | <(?!<) | [^\s;&|<()'"`\\] )+
  | && | \|\| | .
"""
_CLOSERS = {"if": "fi", "case": "esac", "{": "}"} | dict.fromkeys(("for", "while", "until"), "done")
_OPERATORS = ("\n", ";", "&", "|", "&&", "||", "(", ")")
_BEFORE_A_COMMAND = (*_OPERATORS, "{", "!", "if", "then", "elif", "else", "while", "until", "do")


def stopping_at_failure(script: str, appended: str) -> str:
    """The script, with `appended` after its last word. One command line keeps its meaning."""
    tokens = list(_tokens(script))
    while tokens and tokens[-1][0] == "\n":
        tokens.pop()
    if not tokens:
        return script + appended
    # `set -e` overlooks a failure on the left of `&&`, so such a line gets a check of its own.
    checked = []
    blocks: list[str] = []
    previous, end, chained, several = "\n", 0, False, False
    for token, after in tokens:
        if token == "\n" and previous in ("\n", "&&", "||", "|"):
            continue
        if token == "\n":
            several = True
            if chained and not blocks and previous not in (";", "&"):
                checked.append(end)
        elif token == "(":
            blocks.append(")")
        elif previous in _BEFORE_A_COMMAND and token in _CLOSERS:
            blocks.append(_CLOSERS[token])
        elif blocks[-1:] == [token] and (token == ")" or previous in _BEFORE_A_COMMAND):
            blocks.pop()
        elif '"' in token and token.count("$(") > token.count(")"):
            blocks.append("")  # Quotes nest here, so what follows may be text and is left alone.
        if not blocks and token in ("&&", "\n", ";"):
            chained = token == "&&"
        previous, end = token, after
    script = script[:end] + appended + script[end:]
    for end in reversed(checked):
        script = f"{script[:end]} || exit{script[end:]}"
    return f"set -e; {script}" if several else script


def _tokens(script: str) -> Iterator[tuple[str, int]]:
    """Each word or operator and where it ends, less comments and the text of here-documents."""
    pattern, position = re.compile(_TOKEN), 0
    delimiters = []
    while match := pattern.match(script, position):
        position = match.end()
        if not match["blank"]:
            yield match[0], position
        if match["delimiter"]:
            delimiters.append(re.sub(r"""['"\\]""", "", match["delimiter"]))
        while match[0] == "\n" and delimiters:
            last_line = re.compile(rf"(?m)^\t*{re.escape(delimiters.pop(0))}$\n?")
            found = last_line.search(script, position)
            position = found.end() if found else len(script)
