"""Machines that share a folder, as they would a bucket."""

import json
import os
import shutil
import sys
from compression import zstd

import pytest

from single_flight.api import Outcome, Result
from single_flight.testing import StoreConformance
from single_flight_remote import objects
from single_flight_remote.settings import Settings
from single_flight_remote.store import SharedStore
from test_docs import write_examples

BUILD = ["sh", "-c", "mkdir -p out; cp input.txt out/a; ln -s a out/b; echo built in $PWD"]


def uploads(project):
    return sorted(project.folder.glob("état partagé/*/*/*"))


class TestFolder(StoreConformance):
    @pytest.fixture
    def new_store(self, tmp_path):
        return lambda: SharedStore(Settings(tmp_path.as_uri(), writes=True, key=b"key"))


def test_another_machine_reuses_output_and_outputs(project, machine):
    call = project.task("command", BUILD, outputs="out")
    assert "passed; sharing its result" in project.run(call).err
    [upload] = uploads(project)
    laptop = machine()
    caller = project.run(call, **laptop)
    assert (caller.how, caller.out) == ("reused", f"built in {laptop['cwd']}\n"), caller
    assert (laptop["cwd"] / "out/b").read_text() == "one"
    assert uploads(project) == [upload]

    shutil.rmtree(laptop["cwd"] / "out")
    again = project.run([sys.executable, "-v", "-m", "single_flight", *call[1:]], **laptop)
    assert "reused check" in again.err and "fetched" not in again.err
    assert "import 'single_flight_remote.store'" in again.err and "import 'obstore" not in again.err
    [task] = json.loads(project.run(["single-flight", "stats", "--json"], **laptop).out)["tasks"]
    assert (task["saved"]["executions"], task["store_saved"]["executions"]) == (2, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux learns reads")
def test_learned_reads_serve_a_tree_that_differs_unless_one_is_private(project, machine):
    del project.env["SINGLE_FLIGHT_LEARN"]
    project.env["HOME"] = str(project.folder / "home")
    call = project.task("command", ["cat", "input.txt"], reuse=True)
    project.run(call)
    laptop = machine()
    (laptop["cwd"] / "unread.txt").touch()
    assert project.run(call, **laptop).how == "reused"
    for file, name in ((".env.local", ".env.local"), ("../home/.netrc", "~/.netrc")):
        project.write(file, "private")
        caller = project.run(project.task("command", ["cat", file], reuse=True))
        assert f"not shared: it read {name}" in caller.err
    assert len(uploads(project)) == 1


def test_a_function_shares_its_value_through_the_docs_recipe(project, machine):
    [line] = write_examples(project, "docs/guide/sharing.md")
    project.write("tests/test_it.py", "def test_it(): pass")
    project.write(
        "value.py",
        """
        import os
        from single_flight import single_flight
        print(single_flight(reuse=True)(lambda: {"in": os.getcwd()})()["in"])
        """,
    )
    project.commit()
    assert project.run(line.split()[-3:], env={"GITHUB_RUN_ID": "1"}).status == 0
    project.run([sys.executable, "value.py"])
    laptop = machine(SINGLE_FLIGHT_STORE_WRITE=None)
    assert project.run(line.split()[-3:], **laptop).how == "reused"
    caller = project.run([sys.executable, "value.py"], **laptop)
    assert (caller.how, caller.out) == ("reused", f"{laptop['cwd']}\n")


def test_secrets_and_failures_stay_local(project, machine):
    project.env["API_TOKEN"] = "hunter2-hunter2"
    cases = {
        "exit 1": "",
        "printf hunter2-; printf x >&2; echo hunter2": "its output holds the value of API_TOKEN",
        "echo $API_TOKEN > out/a": "its outputs hold the value of API_TOKEN",
        "ln -s ../input.txt out/a": "its result has the link out/a, which leads out",
    }
    for script, words in cases.items():
        call = project.task("command", ["sh", "-c", f"mkdir out; {script}"], outputs="out")
        caller = project.run(call)
        assert words in caller.err and "sharing" not in caller.err, caller
        shutil.rmtree(project.root / "out")
    call = project.task("command", ["true"], reuse=True, inputs="input.txt")
    env_file = project.write(".env", "A=b")
    assert "not shared: it may have read .env" in project.run(call).err
    env_file.unlink()
    project.run(call, env={"SINGLE_FLIGHT_FRESH": "1", "SINGLE_FLIGHT_STORE_WRITE": None})
    assert uploads(project) == []

    project.run(call, env={"SINGLE_FLIGHT_FRESH": "1", "CODEX_SANDBOX": "1"})
    [upload] = uploads(project)
    record = json.loads(zstd.decompress(upload.read_bytes()[64 : int(upload.name.split("-")[-1])]))
    assert (record["identity"], record["sandbox"], record["outcome"]["reads"]) == ("", "", [])


def test_the_newest_valid_result_serves(project, machine):
    project.env["SINGLE_FLIGHT_STORE_KEY"] = "the team's key"
    call = project.task("command", BUILD, outputs="out")
    project.run(call)
    project.run(call, **machine(SINGLE_FLIGHT_FRESH="1"))
    project.run(call, **machine(SINGLE_FLIGHT_FRESH="1", SINGLE_FLIGHT_STORE_KEY=None))
    _unsigned, cut, oldest = uploads(project)
    os.truncate(cut, cut.stat().st_size - 1)
    caller = project.run(call, **machine())
    assert caller.how == "reused" and f"in {project.root}," in caller.err, caller
    oldest.unlink()
    cut.unlink()
    caller = project.run(call, **machine())
    assert caller.how == "running" and "is not signed with this" in caller.err


def test_no_part_of_an_object_can_be_changed(tmp_path):
    store = SharedStore(Settings(tmp_path.as_uri(), writes=True, key=b"key"))
    result = Result("id", [("assumed", "", "0")], Outcome(), "a", 9, "/", 4, "")
    store.put(result, [b"body"])
    [path] = tmp_path.glob("*/*/*")
    whole = path.read_bytes()

    def fetch(identity="id"):
        [found] = store.results(identity)
        with store.open(found) as body:
            return body.read()

    assert fetch() == b"body"
    for at in (0, 40, 70, -70, -40, -1):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at:][1:])
        with pytest.raises(objects.Invalid):
            fetch()
    path.write_bytes(whole)
    path.parent.rename(tmp_path / objects.folder_of("other"))
    with pytest.raises(objects.Invalid):
        fetch("other")
    store.put(result, [bytes(8 << 20)])
    with pytest.raises(objects.Invalid, match="too large"):
        fetch()
