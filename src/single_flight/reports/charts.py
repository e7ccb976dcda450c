"""How `stats` looks: its tables, and a timeline of the worst herd."""

import sys
import time
from collections.abc import Iterator
from operator import attrgetter

from rich.console import Group, RenderableType
from rich.text import Text

from single_flight.model.events import Event
from single_flight.model.units import show_duration
from single_flight.reports.draw import Cell, count, sections, table, text
from single_flight.reports.stats import MINUTE, Stats, TaskStats

_ROWS = 24
# The mark on a terminal, the mark elsewhere, and the style.
_MARKS = {
    "flight": ("▆", "#", "magenta"),
    "ran": ("━", "=", "magenta"),
    "joined": ("─", "-", "cyan"),
    "reused": ("●", "*", "green"),
    "waiting": ("·", ".", "yellow"),
}


def stats_view(stats: Stats, events: list[Event], width: int) -> RenderableType:
    if not stats.tasks:
        return text("No calls in this repository's history" + " for that time" * bool(stats.since))
    tasks = stats.tasks
    calls, executions = (sum(map(attrgetter(n), tasks)) for n in ("calls", "executions"))
    wall, cpu = (sum(map(attrgetter(n), tasks)) for n in ("saved.wall", "saved.cpu"))
    headline = Text.assemble(
        text(f"{count(calls, 'call')}, {count(executions, 'execution')}. ", "bold"),
        text(f"Saved {show_duration(wall)} of wall time and {show_duration(cpu)} of CPU.", "green"),
    )
    headings = ["task", ">calls", ">execs", ">reused", ">joined", ">killed"]
    headings += [">wall\nsaved", ">CPU\nsaved", ">worst\nherd", ">longest\nwait"]
    if not sys.stdout.isatty():
        headings = [heading.replace("\n", "-") for heading in headings]
    misses = [
        [task.task, ", ".join(f"{miss.reason} ({miss.calls:,})" for miss in task.misses[:3])]
        for task in tasks
        if task.misses
    ]
    return sections(
        [
            ("", headline),
            ("", table(headings, map(_row, tasks))),
            ("Why calls ran", table(["", ""], misses) if misses else None),
            ("The shared store saved", _savings(tasks, "store_saved")),
            ("With reuse on, these would have saved", _savings(tasks, "reuse_would_save")),
            _timeline(tasks, events, width),
        ]
    )


def _savings(tasks: list[TaskStats], field: str) -> RenderableType | None:
    rows = [
        [task.task, f"{count(n, 'execution')}, {show_duration(s)}, {show_duration(c)} of CPU"]
        for task in tasks
        for n, s, c in [getattr(task, field)]
        if n
    ]
    return table(["", ""], rows) if rows else None


def _row(task: TaskStats) -> list[Cell]:
    return [
        text(task.task, "bold"),
        f"{task.calls:,}",
        text(f"{task.executions:,}", "magenta"),
        text(f"{task.reused:,}", "green"),
        text(f"{task.joined:,}", "cyan"),
        text(f"{task.killed:,}", "red" if task.killed else "dim"),
        show_duration(task.saved.wall),
        show_duration(task.saved.cpu),
        f"{task.worst_herd.calls if task.worst_herd else 0:,}",
        show_duration(task.longest_wait),
    ]


def _timeline(
    tasks: list[TaskStats], events: list[Event], width: int
) -> tuple[str, RenderableType | None]:
    """The worst herd's calls, and the flights of every task that ran meanwhile."""
    herds = [(h.calls, h.start, task.task) for task in tasks if (h := task.worst_herd)]
    if not herds:
        return "", None
    calls, start, name = max(herds)
    near = [e for e in events if e.start + e.seconds >= start]
    herd = [
        e for e in near if e.kind == "call" and e.task == name and 0 <= e.start - start < MINUTE
    ]
    end = max(event.start + event.seconds for event in herd)
    rows = herd + [event for event in near if event.kind == "flight" and event.start < end]
    began = {event.flight: event.start for event in rows if event.kind == "flight"}
    # Each caller goes under the flight that answered it.
    rows.sort(key=lambda e: (began.get(e.flight, e.start), e.kind == "call", e.start))
    shown = rows[:_ROWS]
    span = max(min(end, max(event.start + event.seconds for event in shown)) - start, 0.1)
    labels = [
        text(event.task, "bold")
        if event.kind == "flight"
        else text("  caller" if event.flight in began else "caller")
        for event in shown
    ]
    for label in labels:
        label.truncate(24, overflow="ellipsis")
    cells = max(10, min(width, 100) - max(label.cell_len for label in labels) - 20)
    lines: list[list[Cell]] = [
        [label, _bar(event, start, span, cells), _ending(event)]
        for label, event in zip(labels, shown, strict=True)
    ]
    lines.append(["", text("0s" + show_duration(span).rjust(cells - 2), "dim"), ""])
    more = f"and {len(rows) - _ROWS:,} more; --trace has them all   " if rows[_ROWS:] else ""
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(start))
    title = f"Worst herd: {count(calls, 'call')} of {name} in one minute, from {when}"
    return title, Group(table([""] * 3, lines), Text.assemble(more, *_legend()))


def _bar(event: Event, start: float, span: float, cells: int) -> Text:
    def cell(offset: float) -> int:
        return max(0, min(cells, round((event.start + offset - start) / span * cells)))

    first = min(cell(0), cells - 1)
    length = max(1, cell(event.seconds) - first)
    kind = "flight" if event.kind == "flight" else event.how if event.how in _MARKS else "waiting"
    waited = max(0, min(cell(event.waited) - first, length - 1))
    rest = 1 if kind == "reused" else length - waited
    return Text.assemble(" " * first, _mark("waiting", waited), _mark(kind, rest))


def _mark(kind: str, length: int) -> Text:
    fancy, plain, style = _MARKS[kind]
    unicode = sys.stdout.isatty() and sys.stdout.encoding.lower().startswith("utf")
    return Text((fancy if unicode else plain) * length, style)


def _ending(event: Event) -> Text:
    if event.kind == "call":
        return text(event.how or event.verdict, "dim")
    return text(event.verdict, "green" if event.verdict == "passed" else "red")


def _legend() -> Iterator[Text | str]:
    for kind in _MARKS:
        yield from (_mark(kind, 1), text(f" {kind}  ", "dim"))
