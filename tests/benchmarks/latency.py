"""Work for one caller. Tools take turns, and each call's executions are checked."""

import shutil
import statistics
import time

from arena import PEERS

US = "single-flight"
HOSTS = ("function", "invoke", "invoke, empty task", "nox", "nox, empty session", "make")


def _medians(arena, tools, rounds, executions, before=None):
    """The median milliseconds of each tool, or what was wrong with its count of executions."""
    times, wrong = {tool: [] for tool in tools}, {}
    for tool in tools:
        for _ in range(2):
            arena.time(tool)
    for _ in range(rounds):
        for tool in tools:
            if before:
                before(tool)
                time.sleep(1)  # nx's daemon reacts to the change, and would slow the others.
            count = arena.executions
            times[tool].append(arena.time(tool))
            if (ran := arena.executions - count) != executions:
                wrong[tool] = f"ran {ran} times"
    return {tool: wrong.get(tool, round(statistics.median(times[tool]) * 1000)) for tool in tools}


def reuse(make):
    for tree, rounds in ((2_300, 21), (23_000, 7), (100_000, 5)):
        with make(tree) as arena:
            yield f"reuse, {tree:,} files", _medians(arena, (US, *PEERS), rounds, 0)
    with make("django") as arena:
        yield "reuse, Django, clean", _medians(arena, (US, *PEERS), 11, 0)
        for path in sorted(arena.root.glob("src/**/*.py"))[::9]:
            path.write_text(path.read_text() + "# edited\n")
            path.with_name(f"new_{path.name}").write_text("# new\n")
        yield "reuse, Django, dirty", _medians(arena, (US, *PEERS), 11, 0)


def miss(make):
    tools = (US, *PEERS)
    with make(23_000) as arena:
        edit = lambda tool: arena.edit()  # noqa: E731
        yield "miss after one edit, 23,000 files", _medians(arena, tools, 11, 1, edit)

        def add(tool):
            arena.edit(arena.edit())

        yield "miss after a new file, 23,000 files", _medians(arena, tools, 5, 1, add)

        def forget(tool):
            arena.forget(tool)
            arena.edit()

        yield "first call, 23,000 files", _medians(arena, tools, 5, 1, forget)
    with make("django") as arena:
        edit = lambda tool: arena.edit()  # noqa: E731
        yield "miss after one edit, Django", _medians(arena, tools, 5, 1, edit)


def restore(make):
    job = 'mkdir -p dist; cp -R "$HOME/../built/." dist'
    with make(2_300, job, ["dist"]) as arena:
        shutil.copytree(arena.root / "src", arena.folder / "built/a")
        for number in range(5_000 - 2_301):
            (arena.folder / f"built/{number}.js").write_text(f"export default {number}\n" * 100)

        def delete(tool):
            assert sum(path.is_file() for path in arena.root.glob("dist/**/*")) == 5_000
            shutil.rmtree(arena.root / "dist")

        yield "restoring 5,000 files", _medians(arena, (US, "turbo"), 7, 0, delete)


def hosts(make):
    for tree, rounds in ((2_300, 21), (23_000, 7)):
        with make(tree) as arena:
            yield f"reuse by interface, {tree:,} files", _medians(arena, (US, *HOSTS), rounds, 0)
