"""What a decorated function depends on in its process, what it changes, and what it returns."""

import collections
import datetime
import decimal
import json
import sys
import zoneinfo
from pathlib import Path, PurePosixPath

import pytest

from single_flight.model.carrying import pack, unpack
from single_flight.model.encoding import Unstable
from single_flight.output.playback import move_value
from test_decorator import script


def test_the_command_line_counts_however_it_is_reached(project):
    project.write("settings.py", "WORD = None\ndef word(): return WORD")
    body = """
        import argparse, dataclasses, functools, settings
        lazy from settings import word
        TARGET = settings.WORD = sys.argv[1]
        ARGS = argparse.Namespace(word=TARGET)
        @dataclasses.dataclass(slots=True)
        class Box:
            word: str
        class Config:
            word = TARGET
            def get(self): return self.word
        BOX, PARTIAL = Box(TARGET), functools.partial(str, TARGET)
        def helper(): return TARGET
        def parsed():
            parser = argparse.ArgumentParser()
            parser.add_argument("word")
            return parser.parse_args().word
        def imported():
            from settings import WORD
            return WORD
        ways = [
            parsed, imported, lambda: TARGET, lambda: helper(), lambda: word(),
            lambda: settings.WORD, lambda: Config().get(), lambda: BOX.word, lambda: ARGS.word,
            lambda: PARTIAL(), lambda: globals()["TARGET"],
        ]
        print(*{single_flight(reuse=True)(way)() for way in ways})
        """
    callers = [project.run([*script(project, body), word]) for word in ("good", "s3cret", "good")]
    assert [caller.out for caller in callers] == ["good\n", "s3cret\n", "good\n"]
    assert callers[2].err.count("reused") == 11


def test_a_library_that_reads_the_command_line_is_noticed(project):
    body = """
        import optparse
        parse = lambda: optparse.OptionParser()._get_args(None)
        @single_flight(reuse=True)
        def f(): print(*parse())
        f()
        """
    callers = [project.run([*script(project, body), word]) for word in "abab"]
    assert [caller.out for caller in callers] == ["a\n", "b\n", "a\n", "b\n"]
    assert callers[3].how == "reused"


def test_ordinary_globals_share_and_are_not_stored(project):
    body = """
        import enum, logging, pathlib, re
        from rich.console import Console
        lazy import json
        Mode = enum.Enum("Mode", "FAST SLOW")
        LOG, CONSOLE, LOCK = logging.getLogger("x"), Console(), threading.Lock()
        WORD, ROOT, KINDS = re.compile("a+"), pathlib.Path(__file__).parent, {"a", "b", "c"}
        ENV, TOKEN = {**os.environ, "A": "b"}, "-".join(["very", "secret"])
        @single_flight(reuse=True)
        def f():
            with LOCK: LOG.info("%s", [WORD.match("a"), ROOT, KINDS, ENV, TOKEN, Mode.FAST])
            CONSOLE.print(json.dumps(1))
        f()
        """
    callers = [project.run([*script(project, body), n], env={"SHLVL": n}) for n in "12"]
    assert [(c.how, c.out) for c in callers] == [("running", "1\n"), ("reused", "1\n")]
    state = [*project.cache.rglob("*"), *(project.root / ".single-flight").rglob("*")]
    assert not any(b"very-secret" in path.read_bytes() for path in state if path.is_file())


def test_no_caller_is_left_without_a_change(project):
    body = """
        shared = single_flight(reuse=True)
        class Config: pass
        TOTAL, FOUND, given = 0, [], {"rows": []}
        @shared
        def argument(items): items["rows"].append(1)
        @shared
        def rebound():
            global TOTAL
            TOTAL += 1
        @shared
        def filled(): FOUND.append(1)
        @shared
        def attribute(): Config.ready = True
        @shared
        def variable(): os.environ["READY"] = "yes"
        argument(given); rebound(); filled(); FOUND.clear(); filled(); attribute(); variable()
        print(given, TOTAL, FOUND, Config.ready, os.environ["READY"])
        """
    for _ in range(2):
        assert project.run(script(project, body)).out == "{'rows': [1]} 1 [1] True yes\n"


def test_a_closure_that_another_thread_changes_in_flight_counts(project):
    body = """
        def main():
            settings, began, got = {"mode": "old"}, threading.Event(), []
            @single_flight
            def f(): mode = settings["mode"]; began.set(); job(); return mode
            first = threading.Thread(target=f)
            first.start(); began.wait()
            settings["mode"] = "new"
            print(f())
        main()
        """
    project.hold()
    caller = project.start(script(project, body)).says("cannot join")
    project.release()
    assert caller.finish().out.endswith("new\n")


@pytest.mark.parametrize("early", ["import far", ""], ids=["before", "in flight"])
def test_source_outside_the_worktree_counts(project, early):
    body = f"""
        sys.dont_write_bytecode = True
        sys.path.insert(0, {str(project.controls)!r})
        {early}
        @single_flight(reuse=True)
        def f():
            import far
            far.speak()
        f()
        """
    call, said = script(project, body), []
    for word in "aba":
        (project.controls / "far.py").write_text(f"def speak(): print({word!r})")
        said.append(project.run(call).out)
    assert said == ["a\n", "b\n", "a\n"]


def test_common_types_are_carried_and_only_their_paths_move():
    def value(root):
        when = datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC)
        return [
            (1, {2}, frozenset({(3,)}), frozendict(a=b"/one/x"), {(1, None): Path(root, "é")}),
            [PurePosixPath(root), f"{root}/y", 1 << 70, float("inf"), bytearray(b"\xff")],
            [when, when.date(), decimal.Decimal("1.10"), collections.Counter("aab"), range(3)],
            {"builtins.tuple": [1]},
        ]

    carried = move_value(json.loads(json.dumps(pack(value("/one")))), {"/one": "/two"})
    assert repr(unpack(carried)) == repr(value("/two"))
    for lossy in (sys.version_info, datetime.datetime.now(zoneinfo.ZoneInfo("UTC"))):
        with pytest.raises(Unstable):
            pack(lossy)


@pytest.mark.parametrize("interface", ["function", "invoke", "nox"])
def test_the_off_switch_runs_plainly_and_touches_no_state(project, interface):
    caller = project.run(project.task(interface, reuse=True), env={"SINGLE_FLIGHT_DISABLE": "1"})
    assert (caller.status, caller.how, project.executions) == (0, None, 1)
    assert not [*project.cache.rglob("*"), *project.root.glob(".single-flight")]
