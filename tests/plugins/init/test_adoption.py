"""From a fresh project, through `init --yes`, to a herd that shares one run."""

import shlex

import pytest

import node
from harness import TESTS, need, until

HERD = 4
NOXFILE = """\
import nox

@nox.session(venv_backend="none")
def typecheck(session):
    session.run("mypy", "src", *session.posargs)
"""


def gate(project, scratch, path, real):
    """Put the gated job in front of a real checker, so that the calls must overlap."""
    scratch.write({"input.txt": ""})
    scratch.program(path, f'{shlex.join(project.job())} >/dev/null\nexec {shlex.quote(real)} "$@"')


def herd(project, scratch, command):
    """Call a command at once, and return the callers when their one flight is over."""
    project.hold()
    before = project.executions
    callers = [project.start(command.split(), cwd=scratch.path) for _ in range(HERD)]
    until(lambda: all(caller.how or caller.process.poll() is not None for caller in callers))
    project.release()
    hows = sorted(str(caller.finish().how) for caller in callers)
    assert hows == ["joined"] * (HERD - 1) + ["running"], callers
    assert project.executions == before + 1
    return callers


def recommended(scratch, refused):
    answer = scratch.hook(refused)
    assert answer.returncode == 2
    instead = answer.stderr.split("`")[3]
    assert scratch.hook(instead).returncode == 0
    return instead


@pytest.mark.parametrize("scripts", [{"typecheck": "tsc --noEmit"}, {}], ids=["script", "task"])
def test_a_fresh_typescript_project(project, scratch, scripts):
    need("npm")
    scratch.write({"package.json": {"scripts": scripts}, "a.ts": 'let count: number = "one";\n'})
    options = {"lib": ["es5"], "types": [], "skipLibCheck": True}
    scratch.write({"tsconfig.json": {"compilerOptions": options}})
    gate(project, scratch, "node_modules/.bin/tsc", str(node.package("typescript") / "bin/tsc"))
    scratch.adopt()
    for caller in herd(project, scratch, recommended(scratch, "npx tsc --noEmit")):
        assert caller.status != 0
        assert "a.ts(1,5): error TS2322" in caller.out


def test_pnpm_installs_only_under_the_locks_and_every_launcher_shares(project, scratch):
    node.provide(project, "npm", "pnpm")
    scratch.env = project.env
    scratch.env.pop("CI", None)  # There, pnpm refuses to update a lockfile.
    fields = {"name": "app", "version": "1.0.0", "dependencies": {"lib": "file:lib"}}
    scratch.write({"package.json": fields | {"scripts": {"test": "node --test lib/a.js"}}})
    scratch.write({"lib/package.json": {"name": "lib"}, "lib/a.js": "", "pnpm-lock.yaml": ""})
    scratch.write({".gitignore": "node_modules\n"})
    scratch.adopt()
    refused = scratch.run("pnpm", "test")
    assert "ERR_PNPM_VERIFY_DEPS_BEFORE_RUN" in refused.stderr
    assert not (scratch.path / "node_modules").exists()
    assert scratch.run(*recommended(scratch, "pn install").split()).returncode == 0
    calls = ["pnpm test", "npm run test", "node --run test"]
    callers = [project.run(call.split(), cwd=scratch.path) for call in calls]
    assert [caller.how for caller in callers] == ["running", "reused", "reused"], callers


@pytest.fixture
def mypy_project(project, scratch):
    scratch.write({"src/a.py": "count: int = 1\n"})
    gate(project, scratch, scratch.base / "bin/mypy", need("mypy"))
    scratch.env["PATH"] = f"{scratch.base}/bin:{scratch.env['PATH']}"


def assert_mypy_is_shared(project, scratch, command):
    for caller in herd(project, scratch, command):
        assert caller.status == 0
        assert "Success: no issues found in 1 source file" in caller.out + caller.err
    assert project.run(command.split(), cwd=scratch.path).how == "reused"


def test_a_fresh_nox_project(project, scratch, mypy_project):
    scratch.write({"noxfile.py": NOXFILE})
    scratch.adopt()
    assert_mypy_is_shared(project, scratch, "nox -s typecheck")
    shared_twice = "single-flight run --name=typecheck -- nox -s typecheck"
    assert project.run(shared_twice.split(), cwd=scratch.path).status == 0


def test_a_fresh_make_project(project, scratch, mypy_project):
    need("make")
    scratch.write({"Makefile": "typecheck: ## Check\n\t@mypy src\n"})
    scratch.adopt()
    assert_mypy_is_shared(project, scratch, "make typecheck")
    assert recommended(scratch, "TZ=utc mypy a").startswith("TZ=utc single-flight run --reuse ")


@pytest.mark.parametrize("before", ["plain", "0.2.0"])
def test_a_makefile_still_finds_itself(scratch, before):
    need("make")
    rules = "HERE := $(lastword $(MAKEFILE_LIST))\nhelp:\n\t@grep '^[a-z]*:' Makefile\n"
    rules += "test: # Test\n\t@pytest '$(HERE)' '$(strip $(MAKEFILE_LIST))'\n"
    scratch.write({"Makefile": rules})
    scratch.program("../bin/pytest", 'echo "$@"')
    scratch.env["PATH"] = f"{scratch.base}/bin:{scratch.env['PATH']}"
    calls = [(".", ["help"]), (".", ["test"]), ("..", ["-f", "mon café/Makefile", "test"])]
    plain = [scratch.run("make", *words, folder=folder).stdout for folder, words in calls]
    if before == "0.2.0":
        old = (TESTS / "plugins/make/include-0.2.0.mk").read_text().replace("\n", "\r\n")
        scratch.write({"Makefile": f"include single-flight.mk\n{rules}", "single-flight.mk": old})
    scratch.adopt()
    after = [scratch.run("make", *words, folder=folder) for folder, words in calls]
    assert [done.stdout for done in after] == plain
    assert "running test" in after[-1].stderr


@pytest.mark.parametrize("installed, tools", [(True, {}), (False, {}), (True, {"knip": "*"})])
def test_wrapped_scripts_do_what_they_did(scratch, installed, tools):
    need("npm")
    scratch.program("node_modules/.bin/jest", 'printf "[%s]" "$MODE" "$@"; exit 3')
    scripts = {
        "test": "jest 'a b' \"it's\" *.json",
        "test:all": 'MODE="é $npm_package_name" jest \\$HOME `echo x` || jest "\\"" \'$1\'',
    }
    fields = {"name": "app", "type": "module", "devDependencies": tools}
    scratch.write({"package.json": fields | {"scripts": scripts}})

    def run_all():
        return [scratch.run("npm", "run", "-s", name, "--", "$x; 'y'") for name in scripts]

    plain = run_all()
    scratch.adopt()
    if not installed:
        scratch.uninstall("node", "npm", "sh")
    for before, after in zip(plain, run_all(), strict=True):
        assert (after.returncode, after.stdout) == (3, before.stdout)
        assert ("not installed" in after.stderr) != installed
        assert after.stderr.startswith("single-flight:")
