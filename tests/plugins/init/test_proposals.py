"""Which options `init` gives to which task."""

import json
import tomllib

import pytest

from single_flight_init import kinds

CHECK = "--reuse --lock=worktree:deps:shared"
SHARED, LEFT = "", None
SCRIPTS = [
    ("typecheck", "tsc --noEmit", CHECK),
    ("lint", "eslint . && prettier --check .", CHECK),
    ("test", "NODE_ENV=test npx vitest run", CHECK),
    ("mypy", "uv run python -m mypy src", CHECK),
    ("build", "tsc -b", SHARED),
    ("typecheck", "tsc", SHARED),
    ("test", "jest -u", SHARED),
    ("test", "pytest --cov", SHARED),
    ("test", "coverage run -m pytest", SHARED),
    ("test", "vitest", LEFT),
    ("test", "react-scripts test", LEFT),
    ("test", "react-scripts test --watchAll=false", SHARED),
    ("test:e2e", "jest", SHARED),
    ("lint", "eslint . > report.txt", SHARED),
    ("lint", "eslint $FLAGS .", SHARED),
    ("lint", "eslint --fix .", SHARED),
    ("lint", "prettier --write .", SHARED),
    ("lint", "ruff check && ruff format", SHARED),
    ("lint", "black .", SHARED),
    ("check", "biome check --write", SHARED),
    ("check", "./check.sh", SHARED),
    ("format", "prettier --check .", SHARED),
    ("lintFix", "eslint .", SHARED),
    ("test", "pnpm install && jest", SHARED),
    ("test", "prisma migrate deploy && jest", "--lock=repo:db"),
    ("db:migrate", "node migrate.js", "--lock=repo:db"),
    ("db", "alembic upgrade head", "--lock=repo:db"),
    ("deps", "pnpm i", "--lock=pnpm-store --lock=worktree:deps"),
    ("check", "python -m pip install -e .", "--lock=worktree:deps"),
    ("dev", "vite --port 5173", "--port=5173"),
    ("dev", "vite", LEFT),
    ("typecheck", "tsc --noEmit -w", LEFT),
    ("test", "jest --watch", LEFT),
    ("test", "jest --watchAll=true", LEFT),
    ("test", "jest --watchAll=false", CHECK),
    ("test", "mocha --reporter spec -b -u tdd", CHECK),
    ("test", "mocha --reporter xunit --reporter-option output=a.xml", SHARED),
    ("migrate:rollback", "knex migrate:rollback", LEFT),
    ("deploy", "tsc --noEmit && ./ship", LEFT),
    ("hello", "node hello.js 'unclosed", LEFT),
]


@pytest.mark.parametrize("name, script, flags", SCRIPTS)
def test_only_a_task_known_to_change_nothing_is_reused(name, script, flags):
    job = kinds.classify(name, kinds.commands_in(script))
    assert (LEFT if job.kind is kinds.Kind.OTHER else " ".join(kinds.flags(job.options))) == flags


def config(scratch):
    return tomllib.loads(scratch.read("single-flight.toml"))


def test_a_pnpm_project(scratch):
    scripts = {"build": "tsc -p build.json", "types": "tsc", "prepare": "tsc", "start": "node ."}
    scratch.write({"package.json": {"scripts": scripts}, "pnpm-lock.yaml": ""})
    scratch.write({"tsconfig.json": {"compilerOptions": {"noEmit": True}}})
    scratch.adopt()
    assert json.loads(scratch.read("package.json"))["scripts"] == scripts | {
        "build": "node single-flight-run --name=build -- tsc -p build.json",
        "types": f"node single-flight-run --name=types {CHECK} -- tsc",
    }
    assert config(scratch)["tasks"] == {
        "install": {"command": ["pnpm", "install"], "lock": ["pnpm-store", "worktree:deps"]}
    }
    assert "`pnpm run build`, `pnpm run types`." in scratch.read("AGENTS.md")
    assert "`single-flight run --lock=worktree:deps:shared -- tsc -p e2e`" in (
        scratch.hook("tsc -p e2e").stderr
    )
    assert f"{CHECK} -- tsc -p e2e --noEmit`" in scratch.hook("tsc -p e2e --noEmit").stderr


@pytest.mark.parametrize(
    "before, after",
    [
        ("packages:\r\n  - web", "\r\nverifyDepsBeforeRun: error\r\n"),
        ("verifyDepsBeforeRun: 'install' # Ours.\n", "verifyDepsBeforeRun: error # Ours.\n"),
        ("verifyDepsBeforeRun: warn\n", "verifyDepsBeforeRun: warn\n"),
    ],
)
def test_pnpms_automatic_install_is_turned_off_for_the_workspace(scratch, before, after):
    scratch.write({"web/package.json": {}, "pnpm-workspace.yaml": before})
    assert scratch.init("--yes", folder="web").returncode == 0
    assert scratch.read("pnpm-workspace.yaml").endswith(after)


@pytest.mark.parametrize(
    "lockfile, typed, instead",
    [
        ("package-lock.json", "npm add left-pad", "deps -- npm add left-pad`"),
        ("package-lock.json", "npm rm left-pad", "deps -- npm rm left-pad`"),
        ("yarn.lock", "yarn up left-pad", "deps -- yarn up left-pad`"),
    ],
)
def test_other_ways_to_change_the_dependencies_are_guarded(scratch, lockfile, typed, instead):
    scratch.write({"package.json": {}, lockfile: ""})
    scratch.adopt()
    assert instead in scratch.hook(typed).stderr


def test_project_references_are_built_because_no_emit_would_check_nothing(scratch):
    scratch.write({"package.json": {"devDependencies": {"typescript": "*"}}, "yarn.lock": ""})
    scratch.write({"tsconfig.json": {"files": [], "references": [{"path": "app"}]}})
    scratch.write({"app/tsconfig.json": {"compilerOptions": {"noEmit": True}}})
    scratch.adopt()
    task = config(scratch)["tasks"]["typecheck"]
    assert (task["command"], task["reuse"]) == (["yarn", "run", "tsc", "-b"], True)


def test_a_script_that_watches_on_a_terminal_is_left_to_people(scratch):
    scratch.write({"package.json": {"scripts": {"test": "vitest"}}})
    scratch.adopt()
    assert json.loads(scratch.read("package.json"))["scripts"] == {"test": "vitest"}
    assert f"`single-flight run {CHECK} -- npm test a`" in scratch.hook("npm test a").stderr


MAKEFILE = """\
PYTHON ?= python
.PHONY: types test twice

types: ## Check the types
\t@$(PYTHON) -m mypy src

test: install
\tpytest

install:
\tpip install -e .

lint: FLAGS = -q
lint:
\tpylint src

docs:
\tmkdocs build

define TEMPLATE
check:
\tpyright
endef
"""


def test_only_plain_make_rules_are_wrapped(scratch):
    scratch.write({"Makefile": MAKEFILE, "docs/index.md": ""})
    assert "a variable of its own or one that it inherits: make lint" in scratch.adopt()
    assert scratch.read("Makefile").split("\n\n", 1)[1] == (
        MAKEFILE.replace("the types\n", f"the types\n$(call single_flight,types,{CHECK}):\n")
        .replace("\ntest:", "\n$(call single_flight,test):")
        .replace("\ninstall:", "\n$(call single_flight,install,--lock=worktree:deps):")
    )
    assert scratch.read("single-flight.mk") == scratch.run("single-flight", "make-include").stdout
    assert config(scratch)["guard"]["mypy"] == kinds.check([]).options
    assert "`make types`, `make test`, `make install`." in scratch.read("AGENTS.md")


def test_a_make_rule_that_may_inherit_a_variable_is_not_wrapped(scratch):
    rules = "test:\n\tpytest $(ARGS)\nci: ARGS += -x\nci: all\nall: test\ntypes:\n\tmypy\n"
    scratch.write({"Makefile": rules})
    scratch.adopt()
    wrapped = rules.replace("types:", f"$(call single_flight,types,{CHECK}):")
    assert scratch.read("Makefile").split("\n\n", 1)[1] == wrapped


def test_a_make_suite_keeps_its_variables_and_takes_turns_at_its_database(scratch):
    rules = "test: export TZ=utc\ntest:\n\tpytest\ne2e:\n\tjest\n"
    scratch.write({"Makefile": rules, "package.json": {"dependencies": {"pg": "*"}}})
    scratch.write({"pyproject.toml": '[dependency-groups]\ndev = ["pytest"]\n', "uv.lock": ""})
    scratch.adopt()
    assert "test" not in config(scratch)["tasks"]
    assert "$(call single_flight,e2e,--lock=repo:db):" in scratch.read("Makefile")


def test_a_makefile_that_an_image_may_copy_alone_is_shared_by_the_guard(scratch):
    scratch.write({"Makefile": "test:\n\tjest\n", "Dockerfile": "COPY Makefile .\nRUN make\n"})
    assert "a Dockerfile runs make" in scratch.adopt()
    assert scratch.read("Makefile") == "test:\n\tjest\n"
    assert f"{CHECK} -- make test`" in scratch.hook("make test").stderr
