"""One git repository in which every tool is set up to run the same job over the files in `src`."""

import contextlib
import json
import random
import shutil
import subprocess
import time

from measure import QUIET, adopt_orphans, end_descendants, user_environment
from tools import NO_TELEMETRY

US, ASSUMED = "single-flight", "assumed"
_JOB = ["sh", "job.sh"]
_GIT = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0"]


def reading(count=None):
    """A job that lists and reads so many of the files, or all. A package has 400."""
    paths = ["src"]
    if count:
        paths = ["src/edited.py", *(f"src/package{number}" for number in range(count // 400))]
    return f"find {' '.join(paths)} -type f -exec cat {{}} + >/dev/null"


class Arena:
    def __init__(self, folder, tools, files, job="", outputs=()):
        """The repository is made once, with so many generated `files`."""
        self.folder, self.root, self.tools = folder, folder / "project", tools
        self.outputs = outputs
        self.env = user_environment(**NO_TELEMETRY, HOME=str(folder / "home"))
        self.env["SINGLE_FLIGHT_HOME"] = str(folder / "cache")
        self.env["PATH"] = f"{tools}/venv/bin:{tools}/bin:{self.env['PATH']}"
        self.calls = {
            US: self.ours(),
            ASSUMED: self.ours("--no-learn", "--name=assumed"),
            "turbo": ["turbo", "run", "check"],
            "nx": ["node_modules/.bin/nx", "run", "app:job"],
            "wireit": ["npm", "run", "--silent", "wired"],
            "go-task": ["task", "check"],
            "Vite Task": ["vp", "run", "--cache", "check"],
            "plain": _JOB,
            "command line": self.ours(),
            "decorator": ["python", "check.py"],
            "invoke": ["invoke", "check"],
            "nox": ["nox", "-s", "check"],
            "make": ["make", "check"],
            "invoke, empty task": ["invoke", "--collection", "empty", "check"],
            "nox, empty session": ["nox", "-f", "empty_nox.py", "-s", "check"],
        }
        if not (self.root / ".git").exists():
            self._make(files)
        self._set_job(job)

    def ours(self, *flags):
        kept = [f"--outputs={path}" for path in self.outputs] or ["--reuse"]
        return ["single-flight", "run", *kept, *flags, "--", *_JOB]

    def _set_job(self, job):
        (self.root / "job.sh").write_text(f'echo >> "{self.folder}/count"\n{job}\n')

    def _make(self, files):
        shutil.rmtree(self.folder, ignore_errors=True)
        (self.folder / "home").mkdir(parents=True)
        generate(self.root / "src", files)
        (self.root / "src/edited.py").touch()
        (self.root / "node_modules").mkdir()  # Not one link, since tools keep caches in it.
        for module in (self.tools / "node_modules").iterdir():
            (self.root / "node_modules" / module.name).symlink_to(module)
        (self.root / ".venv").symlink_to(self.tools / "venv")
        self._configure(" ".join(_JOB), [f"{path}/**" for path in self.outputs])
        for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "all"]):
            subprocess.run([*_GIT, *words], cwd=self.root, env=self.env, check=True)

    @contextlib.contextmanager
    def doing(self, job):
        """Starts without our earlier results, which may be another build's."""
        adopt_orphans()
        for state in (self.root / ".single-flight", self.folder / "cache"):
            shutil.rmtree(state, ignore_errors=True)
        for added in self.root.glob("src/new*"):
            added.unlink()
        include = subprocess.check_output([US, "make-include"], env=self.env)
        (self.root / "single-flight.mk").write_bytes(include)
        self._set_job(job)
        try:
            yield self
        finally:
            end_descendants()

    @property
    def executions(self):
        count = self.folder / "count"
        return count.stat().st_size if count.exists() else 0

    def time(self, call):
        """`call` is a name among `calls`, or a command."""
        argv = self.calls[call] if isinstance(call, str) else call
        began = time.perf_counter()
        subprocess.run(argv, cwd=self.root, env=self.env, check=True, **QUIET)
        return time.perf_counter() - began

    def edit(self):
        """Changes a file, and gives a word that only this edit holds."""
        word = f"edit{time.time_ns()}"
        (self.root / "src/edited.py").write_text(f"# {word}\n")
        return word

    def add(self):
        (self.root / f"src/new{time.time_ns()}.ts").write_text("// new\n")

    def _configure(self, job, outputs):
        words, sources = job.split(), ["src/**/*", "job.sh"]
        ours = "from single_flight import single_flight\n{}\n@single_flight(reuse=True)\n"
        session = "import nox\n@nox.session(python=False)"
        inputs, kept = ([f"{{projectRoot}}/{glob}" for glob in each] for each in (sources, outputs))
        target = {"command": job, "cache": True, "inputs": inputs, "outputs": kept}
        ignored = ".turbo .nx .wireit .task .single-flight node_modules .venv dist __pycache__"
        generates = [f"{glob}/*" for glob in outputs]
        files = {
            ".gitignore": "\n".join(ignored.split()),
            "package.json": {
                "name": "app",
                "packageManager": "npm@11.0.0",
                "scripts": {"check": job, "wired": "wireit"},
                "wireit": {"wired": {"command": job, "files": sources, "output": outputs}},
            },
            "package-lock.json": {"name": "app", "lockfileVersion": 3, "packages": {}},
            "turbo.json": {"tasks": {"check": {"outputs": outputs}}},
            "nx.json": {"analytics": False},
            "project.json": {"name": "app", "targets": {"job": target}},
            "Taskfile.yml": {
                "version": "3",
                "tasks": {"check": {"cmds": [job], "sources": sources, "generates": generates}},
            },
            "check.py": ours.format("import subprocess")
            + f"def check(): subprocess.run({words})\ncheck()\n",
            "tasks.py": ours.format("from invoke import task\n@task")
            + f"def check(c): c.run({job!r})\n",
            "empty.py": "from invoke import task\n@task\ndef check(c): pass\n",
            "noxfile.py": ours.format(session) + f"def check(s): s.run(*{words})\n",
            "empty_nox.py": f"{session}\ndef check(s): pass\n",
            "Makefile": "include single-flight.mk\n.PHONY: check\n"
            f"$(call single_flight,check,--reuse): ; @{job}\n",
        }
        for name, content in files.items():
            text = content if isinstance(content, str) else json.dumps(content)
            (self.root / name).write_text(text)


def generate(top, count):
    """Files of 0.2 to 4 kB, twenty to a folder, three folders deep."""
    chance = random.Random(count)
    for number in range(count):
        folder = top / f"package{number // 400}" / f"module{number // 20}"
        if number % 20 == 0:
            folder.mkdir(parents=True)
        text = chance.randbytes(chance.randrange(100, 2000)).hex()
        (folder / f"file{number}.ts").write_text(f"// {text}\n")
