"""The line that the guard writes or advises, and what it does in a real shell."""

import json
import random
import re

import pytest

from harness import BIN, WINDOWS, need
from single_flight_guard.agents import Request
from single_flight_guard.command import judge

pytestmark = pytest.mark.skipif(WINDOWS, reason="nothing is rewritten there")

RULES = """\
[tasks.install]
command = "pnpm install"
lock = ["worktree:modules"]
timeout = "1h"

[guard]
probe = { reuse = true }
pytest = { reuse = true }
mypy = { reuse = "7d", inputs = ["src", "!src/gen", "tsconfig:a.json"], key = "date +%F" }
migrate = { join = false, learn = true, lock = "it's" }
tsc = "yarn typecheck"
"yarn test" = "make test"
"pnpm install" = "single-flight run install"
"""
PROBE = """\
#!/bin/sh
printf '[%s]' "$@" "$A" "${PWD##*/}"; echo; cat; echo "problem $#" >&2; exit "${CODE:-0}"
"""
RUN = "single-flight run --reuse --"
ROUNDS = 6


@pytest.fixture
def root(project, monkeypatch):
    project.write("single-flight.toml", RULES)
    project.write("mon café/a.txt", "from a file\n")
    project.write("web/a.txt", "")
    project.write("../bin/probe", PROBE).chmod(0o755)
    project.env["PATH"] = f"{project.folder / 'bin'}:{project.env['PATH']}"
    monkeypatch.setenv("PATH", project.env["PATH"])
    return project.root


def answer(script, folder):
    request = Request(script, str(folder))
    request.takes_rewrite = True
    return judge(request)


def passes(script, folder):
    said = answer(script, folder)
    return not said.refusal and not said.rewritten


def offered(script, folder):
    return re.findall("`([^`]*)`", answer(script, folder).refusal)[1:]


def random_script(chance):
    def command():
        before = ["", "A=1 ", "A='é b' CODE=3 ", "env A=$B ", "timeout 60 ", "command ", "! "]
        before += ["echo piped | ", "<'mon café/a.txt' ", "A=$(echo x) nice ", "2>&1 ", "nohup "]
        names = ["probe", "\\probe", '"probe"', "../bin/probe", "$P"]
        words = ["-k", "'a  b'", '"$B"', "$B", "''", "é", "*/*.txt", "--", "--help=no", "a\\ b"]
        words += ['"it\'s"', "'$(no)'", '"$(echo "a b")"', "~", "\\\n x", "'two\nlines'", "a#b"]
        after = ["", "", " 2>&1", " >/dev/null", " 2>/dev/null", " 2>&1 | tail -n 1", " | cat"]
        after += [" >../out; cat ../out", " <'mon café/a.txt'", " >&2"]
        arguments = "".join(f" {word}" for word in chance.sample(words, chance.randrange(4)))
        return chance.choice(before) + chance.choice(names) + arguments + chance.choice(after)

    shapes = ["{}", "{} && {}", "{} || {}", "({}); echo $?", "{{ {}; }}\n{} # probe"]
    shapes += ["if {}; then echo yes; else {}; fi", "(cd web && probe a) && {}", "export A=2; {}"]
    return "P=probe; B='x  é'; " + chance.choice(shapes).format(command(), command())


@pytest.mark.parametrize("shell", ["bash", "dash", "zsh"])
def test_a_rewritten_line_means_what_the_typed_one_meant(project, root, shell):
    def seen(script):
        done = project.run([need(shell), "-c", script])
        return done.status, *(re.sub("single-flight: .*\n", "", s) for s in (done.out, done.err))

    chance = random.Random(shell)
    for _ in range(ROUNDS):
        typed = random_script(chance)
        line = answer(typed, root).rewritten
        assert line.replace(f"{RUN} ", "") == typed != line
        assert passes(line, root), line
        if "2>&1 | tail" not in typed:  # Our own line may come last.
            assert seen(line) == seen(typed), line


@pytest.mark.parametrize(
    "typed, line",
    [
        ("npx -y pytest -k 'a b' | tail", f"{RUN} npx -y pytest -k 'a b' | tail"),
        ("time A=1 timeout 9 uv run pytest", f"time A=1 timeout 9 {RUN} uv run pytest"),
        ("exec pytest <<EOF\npytest\nEOF", f"exec {RUN} pytest <<EOF\npytest\nEOF"),
        (
            "cd web && mypy 2>&1 | tail",
            "cd web && single-flight run --reuse=7d --inputs=../src '--inputs=!../src/gen' "
            "--inputs=tsconfig:../a.json '--key=cd .. && date +%F' -- mypy 2>&1 | tail",
        ),
    ],
)
def test_what_is_rewritten(root, typed, line):
    assert answer(typed, root).rewritten == line
    assert passes(line, root)


@pytest.mark.parametrize(
    "typed, line",
    [
        (
            "while pytest; do :; done",
            "while single-flight run --reuse --fresh -- pytest; do :; done",
        ),
        ("ls | xargs pytest", "ls | xargs single-flight run --reuse --fresh -- pytest"),
        ("a=$(pytest)", f"a=$({RUN} pytest)"),
        ("pytest 3>log", f"{RUN} pytest 3>log"),
        ("migrate up", """single-flight run --no-join '--lock=it'"'"'s' -- migrate up"""),
        ("pytest && tsc -b", f"{RUN} pytest && single-flight run -- tsc -b"),
        ("npx tsc -p e2e", "single-flight run -- npx tsc -p e2e"),
        ("A=1 tsc", "A=1 single-flight run -- tsc"),
        ("cd web; tsc", "cd web; single-flight run -- tsc"),
        ("yarn workspace web test", "single-flight run -- yarn workspace web test"),
        ("pnpm dedupe", "single-flight run --lock=worktree:modules -- pnpm dedupe"),
    ],
)
def test_a_refusal_names_the_typed_line(root, typed, line):
    assert offered(typed, root)[-1] == line
    assert passes(line, root)


@pytest.mark.parametrize(
    "typed", ["bash -c 'uv run pytest a'", "for a in b\ndo uv run pytest\ndone"]
)
def test_a_line_that_cannot_be_shown_is_described(root, typed):
    said = answer(typed, root).refusal
    assert re.search("again with `single-flight run .*--` in front of `uv run pytest`", said)


@pytest.mark.parametrize(
    "typed", ["pnpm -r {}", "pnpm --filter a {}", "npm run {} -w a", "yarn workspace a {}"]
)
def test_a_script_of_other_packages_counts_unless_it_is_shared(project, root, typed):
    scripts = {"raw": "pytest && touch a", "done": f"{RUN} pytest", "other": "ls"}
    scripts["shimmed"] = "node single-flight-run -- pytest"
    project.write("packages/a/package.json", json.dumps({"scripts": scripts}))
    line = f"single-flight run -- {typed.format('raw')}"
    assert offered(typed.format("raw"), root) == [line]
    for script in (line, *map(typed.format, ["done", "other", "shimmed"])):
        assert passes(script, root), script


@pytest.mark.parametrize("moved", ["cd $ELSEWHERE;", "false && cd web;", "cd web &", "cd gone;"])
def test_paths_are_not_guessed(root, moved):
    assert f"our paths are relative to {root}" in answer(f"{moved} mypy", root).refusal
    assert answer(f"{moved} pytest", root).rewritten


def test_a_named_command_is_run_where_its_rule_is(root):
    assert offered("tsc", root) == ["yarn typecheck"]
    assert offered("tsc", root / "web")[0] == "(cd .. && yarn typecheck)"
    assert offered("cd project && tsc", root.parent) == [f"(cd {root} && yarn typecheck)"]
    assert offered("pnpm i", root / "web")[0] == "single-flight run install"


def test_the_line_reuses_from_a_subfolder_where_only_the_hook_finds_us(project, root):
    job = project.job()
    project.write(
        "single-flight.toml", '[guard]\n"job.py" = { reuse = true, inputs = "input.txt" }'
    )
    project.write("../.venv/bin/.keep", "")
    (project.folder / ".venv/bin/single-flight").symlink_to(BIN / "single-flight")
    payload = {"hook_event_name": "BeforeTool", "tool_name": "run_shell_command"}
    payload["tool_input"] = {"command": " ".join(job), "dir_path": "web"}
    with project.write("../payload", json.dumps(payload)).open() as given:
        hook = ["single-flight", "guard", "--agent", "gemini", "--rewrite"]
        said = project.run(hook, stdin=given, env={"PATH": f"/bin:{project.folder}/.venv/bin"})
    line = json.loads(said.out)["hookSpecificOutput"]["tool_input"]["command"]
    counts = []
    for edited in ("web/input.txt", "web/a.txt", "input.txt"):
        project.write(edited, str(len(counts)))
        assert project.run(["sh", "-c", line], cwd=root / "web", env={"PATH": "/bin"}).status == 0
        counts.append(project.executions)
    assert counts == [1, 1, 2]
