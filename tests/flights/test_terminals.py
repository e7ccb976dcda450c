"""Callers in a real terminal: a shell in tmux, on a socket of the test's own."""

import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile

import pytest

from harness import is_running, need, until

both_kinds = pytest.mark.parametrize("interface", ["function", "command"])
MERGE = {"stderr": subprocess.STDOUT}


class Terminal:
    def __init__(self, project, socket):
        self._project = project
        self._tmux = [need("tmux"), "-f", os.devnull, "-S", socket]
        # dash has job control and leaves the terminal's modes alone, so it hides no fault of ours.
        shell = ["env", f"PATH={project.env['PATH']}", "PS1=ready> ", need("dash"), "-i"]
        self.tmux("new-session", "-d", "-x", "120", "-y", "40", *shell)
        self.shows("ready>")

    def tmux(self, *words):
        project = self._project
        return subprocess.check_output(
            [*self._tmux, *words], cwd=project.root, env=project.env, text=True
        )

    def type(self, text):
        self.tmux("send-keys", "-l", f"{text}\r")
        return self

    def call(self, argv):
        self._project.controls.joinpath("call").write_text(f"exec {shlex.join(argv)}")
        return self.type("sh ../.cache/controls/call")

    def screen(self):
        return self.tmux("capture-pane", "-p", "-e", "-J")

    def shows(self, pattern):
        until(lambda: re.search(pattern, self.screen()), lambda: f"{pattern} in {self.screen()}")
        return self

    def status(self):
        self.shows(r"ready>\s*\Z").type("echo status=$?").shows(r"status=\d+\s+ready>\s*\Z")
        return int(re.findall(r"status=(\d+)", self.screen())[-1])

    def modes(self):
        tty, flags = self.tmux("display", "-p", "#{pane_tty} #{cursor_flag}#{alternate_on}").split()
        fd = os.open(tty, os.O_RDONLY | os.O_NOCTTY)
        with open(fd) as file:
            return subprocess.check_output(["stty", "-g"], stdin=file), flags


@pytest.fixture
def terminal(project):
    with tempfile.TemporaryDirectory() as folder:  # A socket's path must be short.
        made = Terminal(project, f"{folder}/tmux")
        yield made
        made.tmux("kill-server")


def script(project, interface, text, **options):
    job = f"subprocess.call({project.job()!r})"
    project.write("script.py", f"import os, signal, subprocess, sys\n{text.replace('JOB', job)}")
    # A terminal's own variables would keep a caller on a pipe from sharing.
    return project.task(interface, [sys.executable, "script.py"], ignore_env="*", **options)


@both_kinds
def test_colour_and_progress_reach_a_terminal_and_no_codes_reach_a_pipe(
    project, terminal, interface
):
    text = r"""
if sys.stdout.isatty() and sys.stderr.isatty():
    print("\x1b[31mred\x1b[0m")
print("10%", end="", flush=True)
subprocess.call(ARGV, stdout=-3, stderr=-3)
print("\r\x1b[K100%")
""".replace("ARGV", repr(project.job()))
    call = script(project, interface, text, reuse=True)
    project.hold()
    terminal.call(call).shows(r"\x1b\[31mred").shows("10%")
    follower = project.start(call, **MERGE).says("10%")
    project.release()
    assert terminal.status() == 0
    assert "100%" in terminal.screen() and "10%" not in terminal.screen()
    for caller in (follower.finish(), project.run(call, **MERGE)):
        assert caller.out_bytes.partition(b"\n")[2] == b"red\n10%\r100%\n"
    terminal.call(call).shows(r"reused .*\n\x1b\[31mred")


@both_kinds
def test_the_task_has_the_windows_size_and_hears_of_a_new_one(project, terminal, interface):
    text = "tell = lambda *_: os.write(1, b'%dx%d\\n' % os.get_terminal_size(1))\n"
    text += "signal.signal(signal.SIGWINCH, tell)\ntell()\nJOB"
    project.hold()
    terminal.call(script(project, interface, text)).shows("120x40")
    terminal.tmux("resize-window", "-x", "90", "-y", "30")
    terminal.shows("90x30")


def test_a_commands_answer_is_not_stored_where_the_system_gives_no_sign_of_it(project, terminal):
    call = script(project, "command", "print('hello', input('name? ').upper())", reuse=True)
    deaf = "from single_flight.system.spawn import InputWatch as W; W.arrived = lambda _: False"
    main = f"{deaf}; from single_flight.cli import main; main()"
    terminal.call([sys.executable, "-c", main, *call[1:]]).shows(r"name\?").type("ada")
    terminal.shows("hello ADA").shows("not stored: it was given input")


def test_a_prompt_works_and_its_answer_is_not_stored(project, terminal, interface):
    call = script(project, interface, "print('hello', input('name? ').upper())", reuse=True)
    terminal.call(call).shows(r"name\?").type("ada").shows("hello ADA")
    terminal.shows("not stored: it was given input")
    assert terminal.status() == 0


def test_a_password_is_not_shown(project, terminal):
    text = "import getpass\nprint(len(getpass.getpass()), 'letters')"
    terminal.call(script(project, "command", text)).shows("Password:").type("hunter")
    assert "hunter" not in terminal.shows("6 letters").screen()


@pytest.mark.parametrize(
    ("interface", "line", "read"),
    [
        ("command", "echo refs | {} >&2", "open('/dev/tty').readline()"),
        ("command", "{} </dev/null 2>&1 | cat", "__import__('getpass').getpass('ready? ')"),
        ("command", "{} | cat", "input()"),
        ("command", "true | single-flight run -- {}", "open('/dev/tty').readline()"),
        ("command", "{} | cat", "__import__('select').select([0], [], []) and input()"),
        ("function", "{} </dev/null | cat", "open('/dev/tty').readline()"),
    ],
)
def test_a_prompt_works_in_a_hook_or_a_pipeline(project, terminal, interface, line, read):
    before = terminal.modes()
    text = f"print('name?', flush=True)\nprint('hello', ({read}).upper())"
    call = line.format(shlex.join(script(project, interface, text, reuse=True)))
    terminal.call(["sh", "-c", call]).shows(r"name\?")
    if "getpass" in read:
        terminal.shows(r"ready\?")
    terminal.type("ada").shows("hello ADA").shows("not stored: it was given input")
    assert (terminal.status(), terminal.modes()) == (0, before)
    assert "getpass" not in read or "ada" not in terminal.screen()


def test_a_task_that_asks_nothing_leaves_the_keys_to_its_pipeline(project, terminal):
    call = shlex.join(script(project, "command", "JOB", reuse=True))
    pager = 'read line; echo "$line"; read key </dev/tty; echo "pager got $key"; cat'
    project.hold()
    terminal.call(["sh", "-c", f"{call} | ({pager})"]).shows("read one")
    terminal.type("q").shows("pager got q")
    project.release()
    assert terminal.status() == 0 and "not stored" not in terminal.screen()


def test_a_daemon_goes_on_printing_to_its_terminal(project, terminal):
    daemon = f"({shlex.join(project.job())} && seq 99999 && touch ../printed) &"
    project.hold()
    assert (
        terminal.call(project.task("command", ["sh", "-c", daemon])).shows("running").status() == 0
    )
    project.release()
    until((project.folder / "printed").exists)


def test_a_breakpoint_works_in_a_function(project, terminal):
    body = "@single_flight\ndef check(answer):\n    breakpoint()\n    print('went on')\ncheck(21)"
    project.write("check.py", f"from single_flight import single_flight\n{body}")
    terminal.call([sys.executable, "check.py"]).shows(r"\(Pdb\)")
    terminal.type("p answer * 2").shows(r"(?s)\n42.*\(Pdb\)").type("c").shows("went on")
    assert terminal.status() == 0


def test_ctrl_c_stops_the_flight(project, terminal, interface):
    before = terminal.modes()
    project.hold()
    terminal.call(project.task(interface, reuse=True)).shows("read one")
    terminal.tmux("send-keys", "C-c")
    assert terminal.status() != 0
    assert not is_running(project.started())
    assert (terminal.modes(), project.executions) == (before, 1)


@both_kinds
def test_ctrl_z_gives_the_terminal_back_and_fg_goes_on(project, terminal, interface):
    before = terminal.modes()
    call = script(project, interface, "print('hello', input('name? ').upper())")
    terminal.call(call).shows(r"name\?").tmux("send-keys", "C-z")
    terminal.shows("Stopped")
    assert terminal.modes() == before
    project.start(project.task("command")).says("is suspended")
    terminal.type("fg").shows(r"fg\s+sh ").type("ada").shows("hello ADA")
    assert (terminal.status(), terminal.modes()) == (0, before)


@pytest.mark.parametrize(
    ("interface", "end"),
    [
        *[("command", end) for end in ("killed task", "timeout", "SIGTERM", "SIGHUP", "keeper")],
        *[("function", end) for end in ("killed task", "timeout")],
    ],
)
def test_the_terminal_is_restored_however_the_flight_ends(project, terminal, interface, end):
    before = terminal.modes()
    text = "import tty\ntty.setcbreak(0)\nprint('\\x1b[?1049h\\x1b[?25l', flush=True)\n"
    options = {"timeout": 1} if end == "timeout" else {"join": False}
    project.hold()
    terminal.call(script(project, interface, f"{text}sys.exit(JOB % 256 and 137)", **options))
    if end != "timeout":
        terminal.shows("read one")
        assert terminal.modes()[0] != before[0] and terminal.modes()[1] == "01"
        *_, keeper = sorted(project.keepers(), key=lambda process: process.create_time())
        if end == "killed task":
            os.kill(project.started(), signal.SIGKILL)
        elif end == "keeper":
            keeper.kill()
        else:
            leader = next(p for p in project.processes() if p != keeper and "run" in p.cmdline())
            leader.send_signal(getattr(signal, end))
    terminal.shows(r"(?s)running check.*ready>")
    assert terminal.status() != 0
    assert terminal.modes() == before


def test_closing_the_terminal_harms_no_follower(project, terminal):
    call = script(project, "command", "JOB")
    project.hold()
    terminal.call(call).shows("read one")
    follower = project.start(call, **MERGE).says("read one")
    (leader,) = [p for p in project.processes() if "run" in p.cmdline() and p.terminal()][:1]
    terminal.tmux("respawn-pane", "-k", "cat")
    until(lambda: not is_running(leader.pid))
    project.release()
    assert (follower.finish().status, project.executions) == (0, 1)


def test_a_query_is_answered_for_the_leader_and_never_replayed(project, terminal):
    text = "import tty\ntty.setcbreak(0)\nos.write(1, b'\\x1b[6n')\nprint(os.read(0, 99)[-1:])"
    terminal.call(script(project, "command", text)).shows("b'R'").status()

    call = script(project, "command", r"print('\x1b[6n\x1b[c\x1b]11;?\x07asked')", reuse=True)
    assert "\x1b[6n" in project.run(call).out
    terminal.call(call).shows(r"reused .*\nasked")
    assert terminal.status() == 0
    assert "^[" not in terminal.screen().partition("reused")[2]


def test_typing_at_the_shell_spoils_no_flight_in_the_background(project, terminal):
    call = script(project, "command", "JOB", reuse=True)
    project.hold()
    terminal.type(f"{shlex.join(call)} &").shows("read one").type("echo $((6 * 7))").shows("42")
    project.release()
    terminal.type("wait; echo $((7 * 7))").shows("49")
    assert "reused" in project.run(call, **MERGE).out
