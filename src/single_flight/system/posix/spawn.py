"""Starts the keeper and its command, and signals them."""

import contextlib
import fcntl
import gc
import importlib
import os
import signal
import stat
import sys
import termios
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
lazy import threading

from single_flight.system.posix.leftovers import become_reader_of as become_reader_of
from single_flight.system.posix.watcher import Watcher as Watcher
from single_flight.system.posix.watcher import inherited
from single_flight.system.signals import HANG_UPS

KEEPER_IS_A_PROCESS = True
WAKE_UP = signal.SIGUSR2
KILL = signal.SIGKILL

_DEFAULT_AGAIN = (
    *HANG_UPS,
    signal.SIGINT,
    signal.SIGPIPE,
    signal.SIGTTIN,
    signal.SIGTTOU,
    signal.SIGXFSZ,
)


def detach(
    keeper: Callable[[], None], own: Sequence[int], shared: Collection[int]
) -> Callable[[], None]:
    """Run `keeper` in a process that is in no caller's group, session or family tree.

    The descriptors in `own` become its alone. Returns what the leader must call as it leaves.
    """
    if sys.platform == "darwin":  # psutil links CoreFoundation, which a fork must not load.
        importlib.import_module("psutil")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # It takes no lock of the host's.
        parent = os.fork()
    if parent:
        with contextlib.suppress(ChildProcessError):
            os.waitpid(parent, 0)
        for fd in own:
            os.close(fd)
        return lambda: None
    try:
        if os.fork() == 0:
            os.setsid()
            gc.disable()  # Collecting the host's files would close numbers that are ours by then.
            _forget_unfinished_imports()
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for number in (signal.SIGHUP, signal.SIGTTOU, signal.SIGPIPE):
                signal.signal(number, signal.SIG_IGN)
            for fd, inheritable in _descriptors():
                if not inheritable and fd not in own and fd not in shared:
                    os.close(fd)
            keeper()
    finally:
        os._exit(0)


def _forget_unfinished_imports() -> None:
    """The threads that were importing are gone, so their modules would stay locked for ever."""
    locks = sys.modules["_frozen_importlib"]._module_locks
    specs = {name: getattr(sys.modules.get(name), "__spec__", None) for name in locks}
    unfinished = tuple(f"{name}." for name in specs if getattr(specs[name], "_initializing", False))
    locks.clear()
    for name in [name for name in sys.modules if f"{name}.".startswith(unfinished)]:
        del sys.modules[name]
        package, _, attribute = name.rpartition(".")
        getattr(sys.modules.get(package), "__dict__", {}).pop(attribute, None)


def on_termination(handler: Callable[[], None]) -> None:
    """Have the keeper call `handler` when it is asked to end."""
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: handler())


def keeper_began() -> float | None:
    """When the keeper began, if that is not when its process did."""
    return None


def let_go_of_leader() -> None:
    """Close what the keeper had only to hand on, so that nobody waits for it to close a pipe."""
    for fd, inheritable in _descriptors():
        if inheritable:
            os.close(fd)
    null = os.open(os.devnull, os.O_RDWR)
    for fd in (0, 1, 2):
        os.dup2(null, fd)


def _descriptors() -> Iterator[tuple[int, bool]]:
    listed = map(int, os.listdir("/dev/fd")) if os.path.isdir("/dev/fd") else range(1024)
    for fd in listed:
        with contextlib.suppress(OSError):
            if fd > 2:
                yield fd, os.get_inheritable(fd)


class Child:
    """A command in the process group of a watcher, so that it does not outlive a killed keeper."""

    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher
        self._group = watcher.group
        self._terminal: int | None = None
        self._terminal_is_input = False
        self.pid = 0

    def control(self, terminal: int, is_input: bool) -> None:
        """Make a terminal the command's `/dev/tty`, with the command in its background."""
        self._terminal, self._terminal_is_input = terminal, is_input
        with contextlib.suppress(OSError):
            fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)

    def bring_forward(self) -> None:
        with contextlib.suppress(OSError):
            if self._terminal is not None:
                os.tcsetpgrp(self._terminal, self._group)
        self.send(signal.SIGCONT)

    def wants_terminal(self) -> bool:
        """A group in the background is stopped when it reads its terminal or sets its modes."""
        with contextlib.suppress(OSError):
            stop = os.waitid(os.P_PID, self._group, os.WSTOPPED | os.WNOHANG)
            return bool(stop and stop.si_status in (signal.SIGTTIN, signal.SIGTTOU))
        return False

    def start(
        self,
        argv: Sequence[str],
        folder: str,
        env: Mapping[str, str],
        outputs: Sequence[int],
        enter: Callable[[], None] | None,
    ) -> None:
        """Start the command. It inherits the locks, so they last for as long as it does.

        Its process calls `enter` before it becomes the command.
        """
        os.chdir(folder)
        os.environ["PATH"] = env.get("PATH", os.defpath)
        streams = {1: outputs[0], 2: outputs[1]}
        if self._terminal is not None and self._terminal_is_input:
            streams[0] = self._terminal
        # A folder's descriptor would lead out of any sandbox that the command sets up.
        with inherited(
            [fd for fd in self._watcher.locks if not stat.S_ISDIR(os.fstat(fd).st_mode)]
        ):
            if enter:
                self.pid = _fork_and_exec(argv, env, streams, self._group, enter)
                return
            self.pid = os.posix_spawnp(
                argv[0],
                list(argv),
                env,
                file_actions=[(os.POSIX_SPAWN_DUP2, fd, to) for to, fd in streams.items()],
                setpgroup=self._group,
                setsigmask=(),
                setsigdef=_DEFAULT_AGAIN,
            )

    def wait(self) -> tuple[int, float, int]:
        """Its exit code, which is negative for a signal, its CPU seconds and its peak memory."""
        _, status, usage = os.wait4(self.pid, 0)
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, peak

    def send(self, number: int) -> None:
        with contextlib.suppress(OSError):
            os.killpg(self._group, number)
            if number != signal.SIGWINCH:
                os.killpg(self._group, signal.SIGCONT)

    def resized(self) -> None:
        self.send(signal.SIGWINCH)

    def retire(self) -> None:
        """Let whatever the command left behind live on, as a daemon would without us."""
        with contextlib.suppress(OSError):
            if self._terminal is not None:
                os.tcsetpgrp(self._terminal, os.getpgrp())
        self._watcher.dismiss()


def _fork_and_exec(
    argv: Sequence[str],
    env: Mapping[str, str],
    streams: dict[int, int],
    group: int,
    enter: Callable[[], None],
) -> int:
    """As `posix_spawnp` does above, which has no room for code of ours."""
    failures, report = os.pipe()
    if not (pid := os.fork()):
        try:
            os.setpgid(0, group)
            for to, fd in streams.items():
                os.dup2(fd, to)
            with contextlib.suppress(Exception):  # The tracer reports that as a gap.
                enter()
            for number in _DEFAULT_AGAIN:
                signal.signal(number, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_SETMASK, ())
            os.execvpe(argv[0], list(argv), env)
        except OSError as error:
            os.write(report, bytes([error.errno or 0]))
        finally:
            os._exit(127)
    os.close(report)
    with open(failures, "rb") as pipe:
        if failure := pipe.read():
            raise OSError(failure[0], os.strerror(failure[0]))
    return pid


def tell_of_resize(pid: int) -> None:
    with contextlib.suppress(OSError):
        os.killpg(os.getpgid(pid), signal.SIGWINCH)


def wake_main_thread() -> None:
    """Have the handler of `WAKE_UP` run, even if the main thread is in a system call."""
    signal.pthread_kill(threading.main_thread().ident or 0, WAKE_UP)
