"""`single-flight run`, its config, and bad input."""

import os
import signal
import subprocess
import sys

import pytest

from harness import REPOSITORY, need
from single_flight.frontends.command import command_name
from single_flight.model.lock_names import near_miss
from single_flight.system.shell import shell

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
        ("", ["--lock=worktre:db", "--", "true"], 2, "did you mean worktree:db?"),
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
    project.pad()  # The scan then forks, with pipes that could take the closed numbers.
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


@pytest.mark.parametrize(
    ("script", "status", "out"),
    [
        ("false\necho", 1, ""),
        ("false && echo a # why\necho", 1, ""),
        ("true &&\n  false && echo a\necho", 1, ""),
        ("false || echo a\necho", 0, "a\nb\n"),
        ("\nfalse; echo \\\n a\n", 0, "a b\n"),
        ("echo 'a && c\nd'\necho", 0, "a && c\nd\nb\n"),
        ('echo "$(echo "a && c\nd")"\necho', 0, "a && c\nd\nb\n"),
        ("cat <<'END' && true\nit's && a\nEND\necho", 0, "it's && a\nb\n"),
        ("sh -c 'cat; echo $0' <<END\na\nEND\n", 0, "a\nb\n"),
        ("if false && true\nthen echo a\nfi\nfalse && true\necho", 1, ""),
        ("for n in 1 2; do\n [ $n = 2 ] && continue\n echo $n\ndone\necho", 0, "1\nb\n"),
        ("case a in\n a) echo $((1<<2)) 2>&1;;\nesac\nfalse && true\necho", 1, "4\n"),
    ],
)
def test_a_command_of_several_lines_stops_at_the_first_failure(script, status, out):
    done = subprocess.run(shell(script, ["b"]), capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (status, out, "")


def test_near_misses_of_lock_names_are_told_from_names():
    meant = {
        "repo:db": ["repo: db", "Repo:db", "rpeo:db", "repository:db", "db:repo", "repo::db"],
        "db:shared": ["db:share", "db:Shared", "shared:db", "db :shared"],
        "db": [" db", "db:", "machine:db", "db:exclusive"],
    }
    for name, slips in meant.items():
        assert {near_miss(slip) for slip in slips} == {f"did you mean {name}?"}
    assert near_miss("db,cache") and near_miss("repo:shared")
    names = [*meant, "port:5432", "test:db", "db:shard1", "report:a", r"C:\a b", "worktree:repo"]
    names += ["repo:teams", "db:global"]
    assert [name for name in names if near_miss(name)] == []


def test_the_off_switch_runs_everything_plainly(project):
    project.env["SINGLE_FLIGHT_DISABLE"] = "1"
    block = [sys.executable, "-c", "from single_flight import lock\nwith lock('db'): print('done')"]
    for call in (project.task("command", reuse=True), project.task("make", reuse=True), block):
        caller = project.run(call)
        assert (caller.status, caller.out[-5:], "single-flight" in caller.err) == (
            0,
            "done\n",
            False,
        )
    assert project.run([*RUN, "--", "./missing"]).status == 127
    payload = project.write("payload", '{"tool_input": {"command": "rm -r .single-flight"}}')
    for value, refuses in (("1", False), ("0", True)):
        with payload.open() as stdin:
            env = {"SINGLE_FLIGHT_DISABLE": value}
            guard = project.run(["single-flight", "guard"], stdin=stdin, env=env)
        assert bool(guard.out or guard.err) == refuses
    assert not project.cache.exists() and not (project.root / ".single-flight").exists()
