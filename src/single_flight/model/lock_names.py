"""Tells a lock's name from a slip, which would exclude nothing that was meant."""

lazy import difflib

SCOPES = ("worktree", "repo", "team")
_SHARED = "shared"
# The words that can stand first and last, and those that users guess, each with its spelling.
_LAST = {_SHARED: _SHARED, "exclusive": ""}
_FIRST = {scope: scope for scope in SCOPES} | _LAST
_FIRST |= {"repository": "repo", "machine": "", "global": ""}


def near_miss(text: str) -> str:
    """What to write instead, if the text is nearly the name of another lock."""
    if "," in text:
        return "give each lock on its own, in a list or by repeating --lock"
    parts = text.split(":")
    words = [word for part in parts if (word := part.strip())]
    if len(words) > 1:
        words[0], words[-1] = _keyword(words[0], _FIRST), _keyword(words[-1], _LAST)
        words = [word for word in words if word]
    if len(words) > 1 and (words[0] == _SHARED or words[-1] in SCOPES) and words[0] not in SCOPES:
        words.sort(key=lambda word: (word not in SCOPES) + (word == _SHARED))
    if len(words) == 2 and words[0] in SCOPES and words[1] == _SHARED:
        return f"it has no name, as in {words[0]}:db:{_SHARED}"
    if len(parts) > 1 and len(words) < 2 and set(words) <= {*SCOPES, _SHARED}:
        return "it has no name, as in repo:db or repo:db:shared"
    return "" if words == parts else f"did you mean {':'.join(words) or 'db'}?"


def _keyword(word: str, known: dict[str, str]) -> str:
    """The scope or mode that a word is a misspelling of, or else the word."""
    alike = [each for each in known if abs(len(each) - len(word)) <= 1]
    if word in known or not alike or any(map(str.isdigit, word)):
        return known.get(word, word)
    near = difflib.get_close_matches(word.lower(), alike, 1, 0.75)
    return known[near[0]] if near else word
