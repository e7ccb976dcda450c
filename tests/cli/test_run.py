"""`single-flight run`, its config, and bad input."""

import os
import signal
import subprocess

import pytest

from harness import REPOSITORY, need
from single_flight.command import command_name

RUN = ["single-flight", "run"]


def test_output_is_bytes_and_the_status_is_the_commands(project):
    call = [*RUN, "--reuse-failures", "--", "sh", "-c", r"printf 'a\r\n\377\033[1m'; exit 42"]
    for how in ("running", "reused"):
        caller = project.run(call)
        assert (caller.how, caller.status, caller.out_bytes) == (how, 42, b"a\r\n\xff\x1b[1m")
        assert caller.err.count("\n") == 1


@pytest.mark.parametrize(
    ("file", "table"),
    [("single-flight.toml", "tasks"), ("pyproject.toml", "tool.single-flight.tasks")],
)
def test_a_configured_task_runs_in_its_files_folder(project, file, table):
    project.write(file, f'[{table}.say]\ncommand = "cat input.txt; echo"\nreuse = true')
    below = project.write("below/file", "").parent
    assert project.run([*RUN, "say"]).out == "one\n"
    assert project.run([*RUN, "say"], cwd=below).how == "reused"
    for fresh in (["--fresh", "say"], ["say", "--fresh"]):
        assert project.run([*RUN, *fresh]).how == "running"
    assert project.run([*RUN, "say"], env={"SINGLE_FLIGHT_FRESH": "1"}).how == "running"


@pytest.mark.parametrize("command", ['"echo a"', '["echo", "a"]'])
def test_more_arguments_stay_text(project, command):
    project.write("single-flight.toml", f"[tasks.say]\ncommand = {command}")
    assert project.run([*RUN, "say", "--", "$HOME; *", "--help"]).out == "a $HOME; * --help\n"


def test_a_config_saved_on_windows_works(project):
    text = '\ufeff[tasks."café au lait"]\r\ncommand = "echo é"\r\n'
    (project.root / "single-flight.toml").write_bytes(text.encode())
    assert project.run([*RUN, "café au lait"]).out == "é\n"


@pytest.mark.parametrize("command", ['"echo é"', '["echo", "é"]'])
def test_a_command_with_accents_runs_in_an_ascii_locale(project, command):
    project.write("single-flight.toml", f"[tasks.say]\ncommand = {command}")
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert project.run([*RUN, "say"], env=env).out == "é\n"


def test_a_deleted_folder_is_named_as_the_cause(project):
    caller = project.run(["bash", "-c", "mkdir a; cd a; rmdir ../a; single-flight run -- true"])
    assert caller.status == 2 and "the current folder was deleted" in caller.err


def test_a_forgotten_run_is_pointed_out(project):
    caller = project.run(["single-flight", "typecheck"])
    assert caller.status == 2 and "go after single-flight run" in caller.err


TASK = '[tasks.check]\ncommand = "true"\n'


@pytest.mark.parametrize(
    ("config", "words", "status", "message"),
    [
        (
            TASK + "resue = true",
            ["check"],
            2,
            "toml: tasks.check: unknown option resue; did you mean reuse?",
        ),
        (TASK + "join = 'no'", ["check"], 2, "toml: tasks.check: join must be true or false"),
        (TASK + "wait = '5 years'", ["check"], 2, "toml: tasks.check: wait must be a duration"),
        ("[task.check]", ["check"], 2, "toml: unknown key task; did you mean tasks?"),
        ("[tasks.check]\ncomand = 'x'", ["check"], 2, "unknown key comand; did you mean command?"),
        ("[tasks.check", ["check"], 2, "toml: not valid TOML"),
        ("locks = 'kernal'", ["--", "true"], 2, "locks = 'kernal'; did you mean kernel?"),
        (TASK, ["chekc"], 2, "toml: unknown task chekc; did you mean check?"),
        ("[tasks.a]\ncommand = 'ls # all'", ["a", "--", "src"], 2, "command ends in a comment"),
        (TASK, ["check", "src"], 2, "arguments go after --"),
        ("", ["mypy", "src"], 2, "a command goes after --"),
        ("", ["--reuse", "7d", "--", "true"], 2, "did you mean --reuse=7d?"),
        ("", ["--inputs", "a", "b", "--", "true"], 2, "a flag takes one value"),
        ("", ["--", "ls src"], 127, "a line for the shell needs sh -c"),
        ("", ["--", "CI=1", "ls"], 127, "a line for the shell needs sh -c"),
        ("", [], 2, "name a task, or give a command"),
        ("", ["--resue", "--", "true"], 2, "unknown option --resue; did you mean --reuse?"),
        ("", ["--reuse=soon", "--", "true"], 2, "reuse must be a duration"),
        ("", ["--inputs=nowhere", "--", "true"], 2, "inputs: nowhere matches nothing"),
        ("", ["--", "single-flihgt"], 127, "no program single-flihgt; did you mean single-flight?"),
        ("", ["--", "./missing"], 127, "no program ./missing"),
        ("", ["--", "./input.txt"], 126, "./input.txt is not a program that can be run"),
        (
            "[tasks.a]\ncommand = ['pytset']",
            ["a"],
            127,
            "toml: tasks.a.command: no program pytset; did you mean pytest?",
        ),
    ],
)
def test_bad_input_gets_one_line(project, config, words, status, message):
    project.write("single-flight.toml", config)
    caller = project.run([*RUN, *words])
    assert (caller.status, caller.out, caller.err.count("\n")) == (status, "", 1)
    assert caller.err.startswith("single-flight: ")
    assert message in caller.err


def test_an_argument_that_is_one_of_our_descriptors_is_not_shared(project):
    line = "single-flight run --reuse -- cat <(echo {})"
    assert [project.run(["bash", "-c", line.format(n)]).out for n in "ab"] == ["a\n", "b\n"]


@pytest.mark.parametrize("through_node", [False, True])
def test_ctrl_c_ends_a_shell_loop(project, through_node):
    shim = REPOSITORY / "plugins/single_flight_init/single-flight-run"
    call = [*([need("node"), shim] if through_node else RUN), "--", *project.job()]
    project.hold()
    loop = project.start(["bash", "-c", 'for _ in 1; do "$@"; echo went on; done', "bash", *call])
    os.killpg(loop.says("read one").pid, signal.SIGINT)
    assert (loop.finish().status, loop.out) == (-signal.SIGINT, "read one\n")


def test_closed_streams_are_no_obstacle(project):
    call = project.task("command", reuse=True)
    project.pad()  # The scan then begins, and opens files, before anything else.
    project.run(call), project.run(call)
    project.write("input.txt", "two")
    project.hold()
    argv = ["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh", *call]
    closed = project.start(argv, stdin=subprocess.PIPE)
    project.started(2)
    follower = project.start(call).says("single-flight: ")
    project.release()
    assert (closed.finish().status, follower.finish().how) == (0, "joined")
    assert project.run(call).out == "read two\ndone\n"


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("mypy src", "mypy"),
        ("npx tsc -b", "tsc"),
        ("uv run --frozen pytest -x", "pytest"),
        ("python3 -m pytest", "pytest"),
        (".venv/bin/python3.12 tools/check.py -v", "python check.py"),
        ("bash ci.sh", "bash ci.sh"),
        ("uv sync", "uv sync"),
        ("cargo test --all", "cargo test"),
    ],
)
def test_a_command_is_named_by_its_folder_and_its_program(project, command, name):
    assert command_name(command.split(), str(project.root)) == name
    assert command_name(command.split(), str(project.root / "web/app")) == f"web/app:{name}"
