import json
import os
import sys
import time
import types

import psutil
import pytest

from harness import is_running, until
from single_flight.reports import machine, symptoms
from single_flight.reports.doctor import examine

# It takes as many MiB as it is told to, and keeps a core busy enough.
HOG = """
    import os, sys, time
    if "detach" in sys.argv and os.fork():
        sys.exit()
    if "pool" in sys.argv:
        os.fork()
    ballast = b"x" * (int(sys.argv[1]) << 20)
    print("ready", os.getpid(), flush=True)
    began = time.monotonic()
    while True:
        time.sleep(0.05 if time.process_time() > 0.1 * (time.monotonic() - began + 2) else 0)
"""


@pytest.fixture
def doctor(project, report):
    """The problems and fixes of one kind. Other tests' processes are none of ours."""

    def doctor(kind, pids=None, **keywords):
        found = [f for f in report("doctor", **keywords)["findings"] if f["kind"] == kind]
        assert all(finding["fix"] for finding in found)
        texts = [f"{finding['problem']}; {finding['fix']}" for finding in found]
        return [text for text in texts if not pids or any(f" {pid}" in text for pid in pids)]

    return doctor


def hog(project, *words, through=()):
    """Returns its pid."""
    project.write("hog.py", HOG)
    started = project.start([*through, sys.executable, "-S", "hog.py", *words])
    return int(until(lambda: started.out.split()[1:])[0])


def test_the_same_heavy_command_twice(project, doctor):
    pids = [hog(project, 260, "hush-hush")]
    assert not doctor("duplicate", pids)
    pids.append(hog(project, 260, "hush-hush"))
    [found] = until(lambda: doctor("duplicate", pids))
    assert "hog.py is running 2 times" in found and "single-flight run" in found
    assert "hush" not in found and all(map(is_running, pids))


def test_light_commands_pools_and_flights_are_no_duplicates(project, doctor):
    pids = [hog(project, 1), hog(project, 1), hog(project, 260, "pool")]
    pids += [hog(project, 260, through=["single-flight", "run", f"--name={n}", "--"]) for n in "ab"]
    assert not doctor("duplicate", pids) and not doctor("orphan", pids)


def test_a_heavy_orphan(project, doctor):
    light, heavy = hog(project, 1, "detach"), hog(project, 260, "detach")
    [found] = until(lambda: doctor("orphan", [light, heavy]))
    assert f"`kill {heavy}`" in found and is_running(heavy)


@pytest.mark.parametrize(("available", "expected"), [(1 << 30, 1), (8 << 30, 0)])
def test_a_machine_that_is_short_of_memory(site, monkeypatch, available, expected):
    memory = types.SimpleNamespace(total=16 << 30, available=available)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    monkeypatch.setattr(machine.processes, "cgroup_room", lambda *_: [])
    found = [finding.problem for finding in examine(site) if finding.kind == "memory"]
    assert found == ["only 1 GiB of memory is available; flights use 0 B"] * expected


def test_flights_over_their_memory_budget(project, doctor):
    project.hold()
    project.start(project.task("command")).says("read one")
    found = until(lambda: doctor("memory", env={"SINGLE_FLIGHT_MEMORY": "1MB"}))
    assert "single-flight cancel check" in found[0]
    assert "may use" not in str(doctor("memory", env={"SINGLE_FLIGHT_MEMORY": "1GB"}))


def test_a_flight_that_mostly_waits(project, site, monkeypatch):
    def starved():
        return [f.problem for f in examine(site) if f.kind == "starved"]

    os.mkfifo(gate := project.controls / "fifo")
    caller = project.start(project.task("command", ["sh", "-c", f"echo up; cat {gate}"]))
    caller.says("up\n")
    monkeypatch.setattr(symptoms, "LONG", 0.5)
    began = time.monotonic()  # The keeper's own clock has started by now.
    until(lambda: time.monotonic() - began > symptoms.LONG)
    assert "a flight of check" in until(starved)[0]
    gate.write_text("")
    caller.finish()
    assert len(starved()) == 1
    monkeypatch.setattr(symptoms, "LONG", 1000)
    assert not starved()


def test_a_flight_that_works_is_not_starved():
    assert not list(symptoms.starved("check", wall=60, cpu=30))
    assert list(symptoms.starved("check", wall=60, cpu=3))


@pytest.mark.parametrize("edited", [False, True])
def test_a_task_that_fails_only_beside_another(project, doctor, edited):
    # A file that the command named would be one of its inputs.
    check = project.task(
        "command", ["sh", "-c", 'test ! -e "$SINGLE_FLIGHT_TEST/.cache/controls/gate"']
    )
    assert project.run(check).status == 0
    if edited:  # Then the edit may be why.
        project.write("input.txt", "two")
    project.hold()
    other = project.start(project.task("command", name="migrate")).says("read")
    assert project.run(check).status == 1
    project.release()
    other.finish()
    found = doctor("overlap")
    assert ["check failed while migrate ran" in text for text in found] == [True] * (not edited)


@pytest.mark.parametrize(
    ("line", "raced"),
    [
        ("ENOENT: no such file or directory, open '/s/pnpm/store/v10/files/0a/1b'", True),
        ('ERR_PNPM_MISSING_TARBALL_INTEGRITY Cannot install "a"', True),
        ("WARN missing integrity for a@1.0.0", True),
        ("ENOENT: no such file or directory, open 'src/store/index.ts'", False),
    ],
)
def test_a_raced_install_in_a_log(project, doctor, line, raced):
    project.run(project.task("command", ["echo", line], name="install"))
    assert len(doctor("raced-install")) == raced


def test_a_raced_install_in_node_modules(project, doctor):
    whole = project.write("node_modules/.pnpm/a@1/node_modules/a/package.json", "{}").parent
    project.write("node_modules/.pnpm/lock.yaml", "")
    (project.root / "node_modules/.pnpm/node_modules").mkdir()
    assert not doctor("raced-install")
    hollow = project.root / "node_modules/.pnpm/b@2/node_modules/b"
    hollow.mkdir(parents=True)
    (hollow.parent / "a").symlink_to(whole)
    [found] = doctor("raced-install")
    assert "empty folders: b@2;" in found and hollow.exists()


def test_a_variable_that_tells_callers_apart_until_it_is_ignored(project, doctor):
    call = project.task("command", reuse=True)
    for ticket in ("hush-1", "hush-2"):
        project.run(call, env={"TICKET": ticket})
    assert not doctor("variable")
    project.run(call, env={"TICKET": "hush-3"})
    [found] = doctor("variable")
    assert "hush" not in found
    project.write("single-flight.toml", found.split("`")[1])
    assert not doctor("variable")
    hows = [project.run(call, env={"TICKET": ticket}).how for ticket in "45"]
    assert hows == ["running", "reused"]


def test_a_missing_hook_until_init_adds_it(project, doctor):
    project.write(".codex/config.toml", "")
    assert not doctor("missing-hook")
    project.write("single-flight.toml", "[guard]\ntsc = 'make check'\n")
    [found] = doctor("missing-hook")
    assert not (project.root / ".codex/hooks.json").exists()
    home = {"HOME": str(project.folder / "home")}
    assert project.run([*found.split("`")[1].split(), "--yes"], env=home).status == 0
    assert not doctor("missing-hook")
    project.write(".codex/hooks.json", "{")
    assert "mend .codex/hooks.json" in doctor("missing-hook")[0]


def test_state_that_cannot_be_written(project, doctor):
    assert not doctor("unwritable-state")
    blocked = {"SINGLE_FLIGHT_HOME": str(project.root / "input.txt/cache")}
    assert "set SINGLE_FLIGHT_HOME" in doctor("unwritable-state", env=blocked)[0]
    os.symlink(project.controls, project.root / ".single-flight")
    [found] = doctor("unwritable-state")
    assert ".single-flight cannot be written" in found


def test_the_exit_status_says_whether_anything_was_found(project):
    done = project.run(["single-flight", "doctor", "--json"])
    assert done.status == bool(json.loads(done.out)["findings"])
    project.write("single-flight.toml", "[guard]\ntsc = 'make check'\n")
    done = project.run(["single-flight", "doctor"])
    assert done.status == 1 and "\n  fix: run `single-flight init --agent claude`\n" in done.out
