"""Durations and sizes, as people write and read them."""

import re

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_BYTES = {"b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in (("b", 1000), ("ib", 1024), ("", 1024))
}
_NUMBER = r"(\d{1,15}(?:\.\d+)?)"


def parse_duration(value: object) -> float:
    """Seconds, from a number of them or from text such as `90s`, `7d` or `1h30m`."""
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < 1e15:
        return float(value)
    if isinstance(value, str):
        if re.fullmatch(_NUMBER, value):
            return float(value)
        part = _NUMBER + " ?(ms|[smhdw]) ?"
        if re.fullmatch(f"(?:{part})+", value):
            return sum(float(count) * _SECONDS[unit] for count, unit in re.findall(part, value))
    raise ValueError('a duration such as "30s", "10m", "2h" or "7d"')


def parse_size(value: object) -> int:
    """Bytes, from text such as `500MB` or `2GiB`."""
    match = re.fullmatch(_NUMBER + " ?([a-z]+)", value.lower()) if isinstance(value, str) else None
    if not match or match[2] not in _BYTES:
        raise ValueError('a size such as "500MB" or "2GiB"')
    return int(float(match[1]) * _BYTES[match[2]])


def show_duration(seconds: float) -> str:
    if seconds < 10:
        return f"{max(seconds, 0):.1f}s"
    whole = int(seconds)
    if whole < 60:
        return f"{whole}s"
    if whole < 3600:
        return f"{whole // 60}m{whole % 60:02}s"
    if whole < 86400:
        return f"{whole // 3600}h{whole // 60 % 60:02}m"
    return f"{whole // 86400}d{whole // 3600 % 24:02}h"


def show_size(size: float) -> str:
    for unit, scale in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if size >= scale:
            return f"{size / scale:.1f}".removesuffix(".0") + f" {unit}"
    return f"{size:.0f} B"
