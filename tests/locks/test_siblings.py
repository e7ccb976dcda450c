"""Calls of one name wait for each other only if they may have effects."""

import os
import sys

import pytest

from locks.calls import all_pass, most_at_once, run, running, starts

BUSY = "import os, sys\nprint('busy', flush=True)\nwhile os.path.exists(sys.argv[1]): pass"


def sibling(project, label, *words, **options):
    """A call of `test`, through a program that drops the words after the label."""
    script = 'label=$1; shift; exec "$PYTHON" -S "$JOB" "$CONTROLS" "$label"'
    _, _, project.env["JOB"], project.env["CONTROLS"], _ = project.job()
    project.env["PYTHON"] = sys.executable
    program = project.root / options.pop("program", "runner")
    if not program.exists():
        project.write(program.name, f"#!/bin/sh\n{script}").chmod(0o755)
    return run("test", [program, label, *words], **{"reuse": True, **options})


@pytest.mark.parametrize(
    ("first", "second", "options", "together"),
    [
        ([], [], {}, True),
        (["--coverage"], [], {}, True),
        (["-e", "a"], ["-e", "b"], {"program": "tox"}, True),
        (["--coverage"], ["--coverage"], {}, False),
        (["-e", "a,b"], ["-eb"], {"program": "tox"}, False),
        (["-e", "a"], [], {"program": "tox"}, False),
        ([], ["--fix"], {}, False),
        ([], [], {"slots": 1}, False),
        ([], [], {"outputs": ["input.txt"]}, False),
    ],
)
def test_who_runs_side_by_side(project, first, second, options, together):
    project.hold()
    callers = [project.start(sibling(project, "a", *first, **options)).says("read one")]
    callers.append(project.start(sibling(project, "b", *second, **options)))
    callers[1].says("read one" if together else "waiting for")
    project.release()
    all_pass(callers)
    assert most_at_once(project) == 1 + together
    assert not [*project.root.glob(".single-flight/*/tasks/*/variants/locks/*")]


@pytest.mark.parametrize("learn", ["0", "1"])
def test_calls_take_turns_once_a_flight_has_left_a_report(project, learn):
    project.env["SINGLE_FLIGHT_LEARN"] = learn
    project.write("suite", '#!/bin/sh\necho > junit.xml\nexec "$@"').chmod(0o755)
    a, b, c = (run("test", ["./suite", *project.job(each)], reuse=True) for each in "abc")
    all_pass([project.run(a)])
    project.hold()
    callers = [project.start(b).says("read one")]
    callers.append(project.start(c).says("waiting for the reports of task test"))
    project.release()
    all_pass(callers)


def test_a_failure_beside_a_sibling_is_not_stored(project):
    project.write("input.txt", "broken")
    project.hold("a")
    project.start(sibling(project, "a", reuse_failures=True)).says("read broken")
    call = sibling(project, "b", reuse_failures=True)
    assert "it had company" in project.run(call).err
    assert project.run(call).how == "running"


@pytest.mark.parametrize("interface", ["command", "invoke", "make"])
def test_a_watcher_or_debugger_holds_nothing(project, interface):
    project.hold("watcher")
    options = {"lock": ["packages"], "reuse": True}
    call, env = sibling(project, "watcher", "--watch", **options), {}
    if interface == "invoke":
        call = project.task(interface, project.job("watcher"), name="test", **options)
        env = {"PYTEST_ADDOPTS": "-x --pdb"}
    if interface == "make":
        call = project.task(interface, project.job("watcher"), name="test", **options)
        call.append("ARGS=--pdb -x")
    assert "with no lock" in project.start(call, env=env).says("read one").err
    all_pass([project.run(run("test", ["true"], lock=["packages"], wait=0))])


@pytest.mark.parametrize(
    ("words", "options", "plainly"),
    [
        (["env", "./tsc", "--watch"], {}, True),
        (["sh", "-c", "./tsc -w"], {}, True),
        (["sh", "-c", "true && ./kubectl --watch"], {"lock": ["packages:shared"]}, True),
        (["./kubectl", "rollout", "status", "--watch"], {}, False),
        (["sh", "-c", "true && ./tsc --watch"], {"lock": ["packages"]}, False),
    ],
)
def test_a_task_with_effects_keeps_its_locks_in_doubt(project, words, options, plainly):
    for program in ("tsc", "kubectl"):
        project.write(program, "#!/bin/sh").chmod(0o755)
    project.env["PYTEST_ADDOPTS"] = "--pdb" * (not plainly)
    all_pass([caller := project.run(run("task", words, **options))])
    assert ("with no lock" in caller.err) == plainly


def test_a_message_or_a_setting_makes_no_watcher(project):
    project.write("invoke.json", '{"docs": {"flags": "--watch"}}')
    project.write(
        "tasks.py",
        """
        from invoke import task
        from single_flight import single_flight
        @task
        @single_flight()
        def commit(c, message): pass
        @task
        @single_flight(reuse=True)
        def check(c): pass
        """,
    )
    caller = project.run(["invoke", "commit", "-m", "Explain --watch and --pdb", "check"])
    all_pass([caller])
    assert "with no lock" not in caller.err


def test_a_flag_that_writes_turns_reuse_off(project):
    for words, how in (["-u"], "running"), (["--watchAll=false"], "reused"):
        call = sibling(project, "a", *words, program="jest")
        all_pass([project.run(call)])
        assert f"single-flight: {how} test" in project.run(call).err


def test_a_miss_names_the_argument_unless_it_may_be_a_secret(project):
    project.write("tests/a.py", "")
    project.run(run("test", ["true", "--token", "hunter1"], reuse=True))
    for words, why in (
        (["--token", "hunter2"], "argument --token changed"),
        (["--token", "hunter2", "tests/a.py::b"], "argument tests/a.py was added"),
        (["--token", "hunter2", "tests/a.py::b", "hunter3"], "an argument differs"),
    ):
        assert (
            f"running test: {why}\n" in project.run(run("test", ["true", *words], reuse=True)).err
        )
    assert not any(b"hunter" in p.read_bytes() for p in project.cache.rglob("*") if p.is_file())


@pytest.mark.parametrize("reuse", [True, False])
def test_a_generator_that_writes_the_same_bytes_lets_callers_join(project, reuse):
    check = project.task("command", **({"reuse": True} if reuse else {}))
    job = ["sh", "-c", 'echo "$TEXT" > generated.py; unset TEXT; "$@"; exit $?', "-", *check]
    project.hold()
    callers = [project.start(job, env={"TEXT": "a"}).says("read one")]
    callers.append(project.start(job, env={"TEXT": "a"}).says("joined"))
    callers.append(project.start(job, env={"TEXT": "b"}).says("generated.py changed"))
    project.release()
    all_pass(callers)
    assert project.executions == 2


@pytest.mark.skipif(sys.platform != "linux", reason="It sets the affinity.")
def test_long_flights_wait_for_a_core_while_short_and_new_ones_pass(project):
    def start(argv):
        one = {min(os.sched_getaffinity(0))}
        return project.start(argv, preexec_fn=lambda: os.sched_setaffinity(0, one))

    def busy(label):
        project.hold(label)
        return run(label, [sys.executable, "-S", "-c", BUSY, project.controls / f"gate-{label}"])

    short = run("short", ["true"])
    all_pass([project.run(short)])
    callers = [start(busy("first")).says("busy"), start(busy("new")).says("busy")]
    callers.append(start(busy("third")).says("waiting for a free core"))
    all_pass([start(short)])
    assert "busy" not in callers[2].out
    for label in ("first", "new", "third"):
        project.release(label)
    all_pass(callers)


def test_flights_that_only_wait_take_no_core(project):
    labels = [str(number) for number in range(4)]
    project.env["PYTHON_CPU_COUNT"] = "2"
    for label in labels:
        running(project, label)
    assert starts(project) == labels
