"""Drives real callers in a scratch project. Tests order events with gates, never with sleeps."""

import contextlib
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig
import textwrap
import time
from pathlib import Path

import psutil
import pytest

TESTS = Path(__file__).parent
REPOSITORY = TESTS.parent
WINDOWS = sys.platform == "win32"
BIN = Path(sysconfig.get_path("scripts"))
INTERFACES = ("function", "invoke", "nox", "make", "command")
if WINDOWS:
    INTERFACES = tuple(each for each in INTERFACES if each != "make")
# Seconds. It only turns a hang into a failure, and orders nothing.
HUNG = int(os.environ.get("PATIENCE", 120))

# `nohup` and `&` ignore signals, and callers would inherit that. They do not inherit a handler.
for _number in () if WINDOWS else (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP):
    if signal.getsignal(_number) == signal.SIG_IGN:
        signal.signal(_number, lambda *_: None)


def need(program):
    """The path of a program. Without it a test is skipped, but never in CI."""
    path = shutil.which(program, path=f"{BIN}{os.pathsep}{os.environ['PATH']}")
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return path


def until(condition, what="the condition"):
    deadline = time.monotonic() + HUNG
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up on {what() if callable(what) else what}"
        time.sleep(0.01)
    return value


def is_running(pid):
    with contextlib.suppress(psutil.Error):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def pass_without_threads(project, tests):
    """Run tests that fork in a pytest of their own, since a worker of xdist has a second thread."""
    argv = [sys.executable, "-m", "pytest", "-q", "-Werror", "-p", "no:cacheprovider", tests]
    caller = project.start([*argv, f"--basetemp={project.folder / 'suite'}"], cwd=REPOSITORY)
    assert caller.process.wait(5 * HUNG) == 0, caller.out + caller.err
    if "skipped" in caller.out:
        pytest.skip(caller.out)


def flags(options):
    """Options as command-line flags."""
    words = []
    for name, value in options.items():
        flag = name.replace("_", "-")
        for item in value if isinstance(value, list) else [value]:
            words.append(
                {"True": f"--{flag}", "False": f"--no-{flag}"}.get(str(item), f"--{flag}={item}")
            )
    return words


class Caller:
    """A process in a group of its own, whose output can be read while it runs."""

    def __init__(self, argv, files, **popen):
        self._out, self._err = files.with_suffix(".out"), files.with_suffix(".err")
        with open(self._out, "wb") as out, open(self._err, "wb") as err:
            streams = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": err}
            self.process = subprocess.Popen(argv, start_new_session=True, **streams | popen)
        self.pid = self.process.pid

    @property
    def out_bytes(self):
        return self._out.read_bytes()

    @property
    def out(self):
        text = self.out_bytes.decode(errors="replace")
        return text.replace("\r", "") if WINDOWS else text

    @property
    def err(self):
        return self._err.read_text(errors="replace")

    @property
    def status(self):
        return self.process.returncode

    @property
    def how(self):
        """The last of reused, joined and running that it has said."""
        said = re.findall(r"^single-flight: (reused|joined|running) ", self.err, re.MULTILINE)
        return said[-1] if said else None

    def says(self, text):
        """Wait until it has written the text to either stream."""

        def said():
            ended = self.process.poll() is not None
            found = text in self.out or text in self.err
            assert found or not ended, f"it ended without saying {text!r}: {self}"
            return found

        until(said, lambda: f"{text!r} from {self}")
        return self

    def finish(self):
        until(lambda: self.process.poll() is not None, lambda: f"the end of {self}")
        return self

    def __repr__(self):
        return f"<{self.process.args} status {self.status}\n{self.out[-2000:]}{self.err[-3000:]}>"


class Project:
    """A git repository with an `input.txt`, its own state, and the controls of `job.py`."""

    def __init__(self, folder):
        self.folder = folder
        self.root = folder / "project"
        self.controls = folder / ".cache/controls"  # In a cache, so that no gate is a learned read.
        self.cache = folder / "cache"
        self.callers = []
        for each in (self.root, self.controls, folder / "home"):
            each.mkdir(parents=True)
        unwanted = ("SINGLE_FLIGHT_", "PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE", "PYTEST_")
        unwanted += ("MAKE", "MFLAGS", "GIT_", "NOX", "FORCE_COLOR")
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(unwanted)} | {
            "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
            "SINGLE_FLIGHT_HOME": str(self.cache),
            "SINGLE_FLIGHT_TEST": str(folder),  # Marks every process that the test starts.
            "SINGLE_FLIGHT_LEARN": "0",  # As on every system. The tests of tracing take this out.
            "GIT_CONFIG_GLOBAL": os.devnull,
        }
        self.write("input.txt", "one")
        if not WINDOWS or shutil.which("git"):  # Wine has none.
            self.git("init", "-q", "-b", "main")
            self.commit()

    def write(self, path, text):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text), encoding="utf-8")
        return file

    def pad(self):
        """Add files until their paths are long enough, together, for callers to share a scan."""
        return [self.write(f"src/{n // 50}/{'long-' * 15}{n}.txt", str(n)) for n in range(600)]

    def git(self, *words, cwd=None):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        settings = ["-c", "protocol.file.allow=always", "-c", "maintenance.auto=false"]
        argv = ["git", *identity, *settings, *words]
        return subprocess.check_output(argv, cwd=cwd or self.root, env=self.env, text=True)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "work")

    def worktree(self, name):
        """Commit, and return the folder of another worktree of that commit."""
        self.commit()
        self.git("worktree", "add", "-q", "--detach", str(self.folder / name))
        return self.folder / name

    def start(self, argv, cwd=None, env=None, **popen):
        """Start a caller. A variable that `env` sets to None is unset."""
        env = {k: v for k, v in (self.env | (env or {})).items() if v is not None}
        files = self.controls / f"caller-{len(self.callers)}"
        argv = [str(word) for word in argv]
        self.callers.append(Caller(argv, files, cwd=cwd or self.root, env=env, **popen))
        return self.callers[-1]

    def run(self, argv, **keywords):
        return self.start(argv, **keywords).finish()

    def job(self, label="job"):
        """The command line of `job.py`."""
        return [sys.executable, "-S", str(TESTS / "job.py"), str(self.controls), label]

    def task(self, interface, command=None, name="check", **options):
        """Define a task that runs a command, the job by default. Returns what calls it."""
        command = [str(word) for word in command or self.job()]
        keywords = ", ".join(f"{key}={value!r}" for key, value in options.items())
        decorator = f"from single_flight import single_flight\n{{}}@single_flight({keywords})\n"
        if interface == "function":
            # A bare -1, for SIGHUP, would read as the common way to say "failed".
            leave = "sys.exit(129 if code == -1 else code)"
            body = (
                f"def {name}():\n    code = subprocess.call({command!r})\n    {leave}\n{name}()\n"
            )
            self.write(f"{name}.py", decorator.format("import subprocess, sys\n") + body)
            return [sys.executable, f"{name}.py"]
        if interface == "invoke":
            script = subprocess.list2cmdline(command) if WINDOWS else shlex.join(command)
            body = f"def {name}(c):\n    c.run({script!r})\n"
            self.write("tasks.py", decorator.format("from invoke import task\n@task\n") + body)
            return ["invoke", name]
        if interface == "nox":
            body = f"def {name}(session):\n    session.run(*{command!r}, stderr=None)\n"
            host = "import nox\n@nox.session(python=False)\n"
            self.write("noxfile.py", decorator.format(host) + body)
            return ["nox", "-s", name]
        if interface == "make":
            self.include()
            rule = f"$(call single_flight,{name},{shlex.join(flags(options))}):"
            recipe = shlex.join(command).replace("$", "$$")
            self.write(
                "Makefile", f"include single-flight.mk\n.PHONY: {name}\n{rule}\n\t@{recipe}\n"
            )
            return [need("make"), name]
        return ["single-flight", "run", f"--name={name}", *flags(options), "--", *command]

    def include(self):
        shutil.copy(REPOSITORY / "plugins/single_flight_make/single-flight.mk", self.root)

    def hold(self, label=None):
        """Make jobs wait after they start: all of them, or those with a label."""
        (self.controls / (f"gate-{label}" if label else "gate")).touch()

    def release(self, label=None):
        (self.controls / (f"gate-{label}" if label else "gate")).unlink()

    @property
    def journal(self):
        """Each start and end of a job, as (event, pid, label)."""
        path = self.controls / "journal"
        rows = [row.split(" ", 2) for row in path.read_text().splitlines()] if path.exists() else []
        return [(event, int(pid), label) for event, pid, label in rows]

    @property
    def executions(self):
        return sum(event == "start" for event, _, _ in self.journal)

    def started(self, count=1):
        """Wait until so many jobs have started, and return the last one's pid."""
        until(lambda: self.executions >= count, lambda: f"job {count}: {self.callers[-3:]}")
        return [pid for event, pid, _ in self.journal if event == "start"][count - 1]

    def processes(self):
        """Every living process that this test started, at any depth."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error, OSError):
                if process.environ().get("SINGLE_FLIGHT_TEST") == str(self.folder):
                    found.append(process)
        return found

    def keepers(self):
        """A keeper leads a session of its own, as otherwise only callers do."""
        callers, found = {caller.pid for caller in self.callers}, []
        for process in self.processes():
            with contextlib.suppress(OSError):
                if os.getsid(process.pid) == process.pid and process.pid not in callers:
                    found.append(process)
        return found

    def close(self):
        for process in self.processes():
            with contextlib.suppress(psutil.Error):
                process.kill()
        for caller in self.callers:
            caller.process.kill()
            caller.process.wait()
            for pipe in (caller.process.stdin, caller.process.stdout, caller.process.stderr):
                with contextlib.suppress(OSError):
                    pipe and pipe.close()
