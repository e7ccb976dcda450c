"""How `status`, `explain` and `doctor` look."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.text import Text

from single_flight.model.miss import Change
from single_flight.model.units import show_duration, show_size
from single_flight.reports.draw import Cell, count, folder, sections, table, text
lazy from single_flight.model.events import Finding
lazy from single_flight.reports.explain import Explanation
lazy from single_flight.reports.learning import Learning
lazy from single_flight.reports.status import Flying, Lock, Status

_ACTIONS = {"reuse": "green", "join": "cyan", "wait": "yellow", "run": "magenta"}


def status_view(status: Status) -> RenderableType:
    flights = table(
        ["task", "folder", ">pid", ">followers", ">age", ">memory", "time left"],
        (
            [
                text(flight.task, "bold"),
                folder(flight.folder),
                str(flight.pid),
                text(flight.followers, "cyan"),
                show_duration(flight.age),
                show_size(flight.memory) if flight.memory else "",
                _left(flight),
            ]
            for flight in status.flights
        ),
    )
    queue = table(
        ["task", "folder", ">pid", ">place", ">age", "waits for"],
        (
            [
                text(caller.task, "bold"),
                folder(caller.folder),
                str(caller.pid),
                str(caller.place),
                show_duration(caller.age),
                text(caller.waits_for, "yellow"),
            ]
            for caller in status.queue
        ),
    )
    locks = table(
        ["lock", ">waiting", "held by"],
        (
            [text(lock.name, "bold"), str(lock.waiting), Text("\n").join(_holders(lock))]
            for lock in status.locks
        ),
    )
    return sections(
        [
            ("Flights", flights) if status.flights else ("", text("No flight is running.")),
            ("Queue", queue if status.queue else None),
            ("Locks", locks if status.locks else None),
        ]
    )


def _left(flight: Flying) -> Cell:
    if flight.state != "running":
        return text(flight.state, "red")
    if flight.port:
        return f"serves port {flight.port}"
    if flight.left is None:
        return text("unknown", "dim")
    if flight.left < 0:
        return text(f"{show_duration(-flight.left)} overdue", "yellow")
    return text(f"about {show_duration(flight.left)}", "green")


def _holders(lock: Lock) -> Iterator[Text]:
    for holder in lock.holders:
        who = f"{holder.task} (pid {holder.pid} in {folder(holder.folder)})"
        yield text(f"{who} for {show_duration(holder.age)}{', shared' * holder.shared}")
    if lock.error:
        yield text(f"unknown: {lock.error}", "red")
    elif lock.remote:
        yield text(f"on the server: {lock.remote}")
    elif not lock.holders:
        yield text("nobody", "dim")


def explanation_view(found: Explanation) -> RenderableType:
    action = text(found.action, f"bold {_ACTIONS[found.action]}")
    reason = text(f"{' ' if found.action == 'wait' else ': '}{found.reason}")
    parts: list[tuple[str, RenderableType | None]] = [
        ("", Text.assemble("A call of ", text(found.task, "bold"), " would ", action, reason))
    ]
    if (last := found.last) and found.differences is not None:
        since = f"its last flight ({last.verdict}, {show_duration(last.age)} ago)"
        rows: list[list[Cell]] = [
            [text(d.kind, "dim"), d.name, _change(d)] for d in found.differences
        ]
        parts.append(
            (f"Differences from {since}", table([""] * 3, rows))
            if rows
            else ("", text(f"Nothing differs from {since}."))
        )
    if found.tracing.learned:
        parts.append(("", text("Its reads are learned: only what it read counts.")))
    else:
        parts.append(("", text(f"Its reads are assumed: {found.tracing.why_not}.")))
    if found.reads:
        lines = (text(f"{read.found:8} {read.path}") for read in found.reads)
        parts.append(("What its last flight read", Text("\n").join(lines)))
    elif found.reads is not None:
        parts.append(("", text("No reads are on record from its last flight.")))
    if found.assumed:
        parts.append(("", text(f"Taken to be as last time: {'; '.join(found.assumed)}.", "dim")))
    return sections(parts)


def _change(difference: Change) -> Text:
    if difference.was and difference.now:
        return text(f"{difference.was} → {difference.now}", "yellow")
    style = {"added": "green", "removed": "red", "changed": "yellow"}[difference.change]
    return text(f"{difference.change} {difference.was or difference.now or ''}".strip(), style)


def findings_view(findings: list[Finding], tracing: Learning) -> RenderableType:
    entries: list[RenderableType] = [
        Group(
            Text.assemble(text(f"{finding.kind}: ", "bold yellow"), text(finding.problem)),
            Text.assemble(text("  fix: ", "green"), text(finding.fix)),
        )
        for finding in findings
    ]
    total = f"{count(len(findings), 'finding')}." if findings else "Nothing found."
    why = tracing.why_not
    reads = (
        f"Reads are assumed here: {why}." if why else "Tracing works here, so reads are learned."
    )
    return sections([("", entry) for entry in (text(reads, "dim"), *entries, text(total))])
