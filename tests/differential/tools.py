"""A tiny project for each tool. In a file's text, `@` stands for a digit that edits change."""

from typing import NamedTuple


class Tool(NamedTuple):
    command: list[str]
    fixed: dict[str, str]  # No change touches these.
    sources: dict[str, str]
    spare: dict[str, str]  # These are missing at first. Git ignores those named `local*`.
    outside: dict[str, str]  # Only learned reads cover these.
    link: tuple[str, ...]  # A link, and then its possible targets.
    share: int  # Its part of a run's changes. Cheap tools get more.
    caches: tuple[str, ...] = ()
    product: str = ""  # A file that it builds, in a folder that is named in `outputs`.
    package: str = ""  # From npm.
    interface: str = "command"


def each(names, text):
    """In the text, `NAME` stands for the file's own."""
    return {n: text.replace("NAME", n.rpartition("/")[2].partition(".")[0]) for n in names.split()}


SCRIPT = """\
for file in src/*.txt; do echo "$file"; cat "$file"; done
cat current.txt ../sibling/shared.txt "$HOME/.toolrc"
for file in local.flag local.log src/deep src/deep/c.txt; do test -e $file && echo has $file; done
test -x src/a.txt && echo a can run
test -L src/b.txt && echo b is a link
test -s src/b.txt && echo b has text
find src -name '*.txt' | sort
test -e local.stamp || { echo first run; : >local.stamp; }
! grep -qs 3 src/a.txt
"""
GIT = """\
git diff --cached --name-status -- src
git status --short -- src
git log -1 --format=%s
git grep -c 1 -- src
cat .git/COMMIT_EDITMSG
"""
SHELL = Tool(
    ["sh", "check.sh"],
    fixed={"check.sh": SCRIPT},
    sources=each("src/a.txt src/b.txt data/one.txt data/two.txt", "NAME @\n"),
    spare=each("src/d.txt src/deep/c.txt src/local.txt local.flag local.stamp", "NAME @\n"),
    outside=each("../sibling/shared.txt ../home/.toolrc local.log", "NAME @\n"),
    link=("current.txt", "data/one.txt", "data/two.txt", "src/d.txt"),
    share=20,
)
TASKS = """\
import os
from pathlib import Path
from invoke import task
from single_flight import single_flight

@task
@single_flight(reuse=True, reuse_failures=True)
def check(c):
    print(os.path.exists("host/b.txt"), sorted(map(str, Path("host").glob("*"))), flush=True)
    if os.path.exists("host/a.txt"):
        print(Path("host/a.txt").read_text(), flush=True)
    c.run("sh check.sh", in_stream=False)
"""
MAKEFILE = """\
OBJECTS = $(patsubst src/%.c,build/%.o,$(wildcard src/*.c))
HEADERS = $(wildcard src src/*.h include/*.h ../sibling ../sibling/*.h) include
check: build/app
\t@build/app
build/app: $(OBJECTS) $(HEADERS) main.c
\t@mkdir -p build && gcc -o $@ main.c $(OBJECTS)
build/%.o: src/%.c $(HEADERS)
\t@mkdir -p build && gcc -c -Iinclude -I../sibling -o $@ $<
"""
C = "".join(
    f'#if __has_include("{name}.h")\n#include "{name}.h"\n#else\n#define {name} 9\n#endif\n'
    for name in ("value", "current", "local", "shared")
) + (
    "int printf(const char *, ...);\n__attribute__((constructor)) static void show(void) {\n"
    '  printf("NAME @ %d %d %d %d\\n", value, current, local, shared);\n}\n'
)
TYPED = "from typing import Literal\nvalue: Literal[0, 1, 2] = @\nother: Literal[@]\n"
PYTEST = """\
import importlib, pytest
@pytest.mark.parametrize("name", ["a", "b", "current", "local", "shared"])
def test_value(name):
    value = importlib.import_module(name).value
    print(name, value)
    assert value < 3
"""
EXPORT = "export const value: 0 | 1 | 2 = @;\nconsole.log('NAME', value);\n"
SCRIPTS = each("src/a.ts src/b.ts data/one.ts data/two.ts", EXPORT)
SCRIPT_LINK = ("src/current.ts", "../data/one.ts", "../data/two.ts")
IMPORTS = "import './src/a';\nimport './src/current';\nimport '../sibling/shared';\n"
PYTHON_LINK = ("src/current.py", "../data/one.py", "../data/two.py")

TOOLS = {
    "shell": SHELL,
    "git": SHELL._replace(fixed={"check.sh": GIT + SCRIPT}, share=14),
    "invoke": SHELL._replace(
        command=["invoke", "check"],
        fixed={"check.sh": SCRIPT, "tasks.py": TASKS},
        sources=SHELL.sources | each("host/a.txt host/b.txt", "NAME @\n"),
        share=8,
        caches=("__pycache__",),
        interface="invoke",
    ),
    "ruff": Tool(
        ["ruff", "check", "--output-format=concise", "src"],
        fixed={"ruff.toml": "lint.select = ['F', 'EXE']\n"},
        sources=each("src/a.py src/b.py data/one.py data/two.py", "x0 = x1 = 0\nprint(x@)\n"),
        spare=each("src/deep/c.py src/local.py", "print(x@)\n")
        | {"src/ruff.toml": "line-length = 1@\nlint.select = ['E501']\n"}
        | {"src/.ignore": "a.py\n#@\n"},
        outside={"../home/.config/git/ignore": "b.py\n#@\n"},
        link=PYTHON_LINK,
        share=18,
        caches=(".ruff_cache",),
    ),
    "esbuild": Tool(
        ["esbuild", "main.ts", "--bundle", "--outdir=dist", "--log-level=error"],
        fixed={"main.ts": IMPORTS},
        sources=SCRIPTS,
        spare=each("src/a.tsx src/a.js src/a/index.ts src/local.ts", "console.log('NAME @');\n")
        | {"tsconfig.json": '{"compilerOptions": {"alwaysStrict": true}, "n": @}'},
        outside={"../sibling/shared.ts": EXPORT},
        link=SCRIPT_LINK,
        share=14,
        caches=("dist",),
        product="dist/main.js",
        package="esbuild",
    ),
    "make": Tool(
        ["make", "check"],
        fixed={
            "Makefile": MAKEFILE,
            "main.c": "int main(void) { return 0; }\n",
            "include/keep": "",
        },
        sources=each("src/a.c src/b.c", C)
        | {"include/value.h": "#define value @\n"}
        | each("data/one.h data/two.h", "#define current @\n"),
        spare={"src/c.c": C} | each("src/value.h include/local.h", "#define NAME @\n"),
        outside={"../sibling/shared.h": "#define shared @\n"},
        link=("include/current.h", "../data/one.h", "../data/two.h"),
        share=10,
        caches=("build",),
        product="build/app",
    ),
    "pytest": Tool(
        ["pytest", "-qs", "--tb=no", "tests"],
        fixed={
            "pytest.ini": "[pytest]\npythonpath = src ../sibling\n",
            "tests/test_values.py": PYTEST,
        },
        sources=each("src/a.py src/b.py data/one.py data/two.py", "value = @\n"),
        spare=each("src/local.py src/a/__init__.py", "value = @\n")
        | each("tests/test_new.py tests/conftest.py", "print('NAME @')\n"),
        outside={"../sibling/shared.py": "value = @\n"},
        link=PYTHON_LINK,
        share=6,
        caches=(".pytest_cache", "__pycache__"),
    ),
    "tsc": Tool(
        ["tsc", "--pretty", "false"],
        fixed={
            "main.ts": IMPORTS,
            "tsconfig.json": '{"include": ["main.ts", "src"], "compilerOptions":'
            ' {"noEmit": true, "incremental": true, "lib": ["es5"], "skipLibCheck": true}}',
            "src/console.d.ts": "declare const console: { log(...all: unknown[]): void };\n",
        },
        sources=SCRIPTS,
        spare=each("src/deep/c.ts src/a/index.ts src/local.ts", EXPORT),
        outside={"../sibling/shared.ts": EXPORT},
        link=SCRIPT_LINK,
        share=5,
        caches=("tsconfig.tsbuildinfo",),
        package="typescript",
    ),
    "mypy": Tool(
        ["mypy", "src"],
        fixed={
            "mypy.ini": "[mypy]\nmypy_path = ../sibling\nfast_module_lookup = True\n",
            "src/main.py": "import a, current, shared\n"
            "reveal_type((a.other, current.other, shared.other))\n",
        },
        sources=each("src/a.py src/b.py data/one.py data/two.py", TYPED),
        spare=each("src/a.pyi src/deep/c.py src/local.py", TYPED),
        outside={"../sibling/shared.py": TYPED},
        link=PYTHON_LINK,
        share=3,
        caches=(".mypy_cache",),
    ),
    "vitest": Tool(
        ["vitest", "run", "--globals", "--reporter=tap-flat", "--pool=threads", "--maxWorkers=1"],
        fixed={
            "package.json": '{"type": "module"}',
            "node_modules/keep": "",
            "main.test.ts": "test.each(['./src/a', './src/current', '../sibling/shared'])("
            "'%s', async (name) => expect((await import(name)).value).toBe(0));\n",
        },
        sources=each("src/a.ts src/b.ts data/one.ts data/two.ts", "export const value = @;\n"),
        spare=each("src/new.test.ts src/local.test.ts", "test('NAME @', () => {});\n")
        | {"src/a.js": "export const value = @;\n"},
        outside={"../sibling/shared.ts": "export const value = @;\n"},
        link=SCRIPT_LINK,
        share=2,
        caches=(".vite", ".vitest-cache"),
        package="vitest",
    ),
}
