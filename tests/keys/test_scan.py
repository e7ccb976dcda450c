"""A tree that is large enough for its scan to be spread over the cores."""

import os
import random
from array import array

import pytest

from single_flight.system import files
from single_flight.tree import scan


@pytest.mark.parametrize("seed", range(5))
def test_each_path_gets_its_own_signature_wherever_the_list_is_cut(project, large, seed):
    chance = random.Random(seed)
    paths = chance.choices([*map(str, large), "missing", "input.txt"], k=chance.randrange(3000))
    listed = os.fsencode("".join(f"{path}\0" for path in paths))
    expected = [files.signature(project.root / path) for path in paths]
    assert list(array("q", scan.signatures(str(project.root), listed))) == expected


def test_a_scan_sees_every_kind_of_edit(project, large):
    call = project.task("command", reuse=True)
    assert [project.run(call).how for _ in range(3)] == ["running", "reused", "reused"]
    for edit, said in [
        (lambda: large[0].write_text("edited"), f"{large[0].name} changed"),
        (lambda: large[-1].write_text("edited"), f"{large[-1].name} changed"),
        (lambda: project.write("src/5/new.txt", ""), "src/5/new.txt was added"),
        (large[300].unlink, f"{large[300].name} was removed"),
    ]:
        edit()
        assert said in project.run(call).err
        assert project.run(call).how == "reused"


def test_a_scan_does_not_serve_the_check_after_the_flight(project, large):
    call = project.task("command", reuse=True)
    project.run(call), project.run(call)
    project.write("input.txt", "two")
    project.hold()
    leader = project.start(call).says("read two")
    large[0].write_text("edited")
    project.release()
    assert f"{large[0].name} changed during the flight" in leader.finish().err


def test_a_scan_does_not_hide_what_a_key_command_writes(project, large):
    def configure(more):
        task = f"[tasks.check]\ncommand = ['cat', 'input.txt']\nreuse = true\n{more}"
        project.write("single-flight.toml", task)

    call, source = ["single-flight", "run", "check"], project.folder / "source"
    configure(f"key = 'cmp -s {source} input.txt || cp {source} input.txt'")
    source.write_text("one")
    assert [project.run(call).how for _ in range(3)] == ["running", "reused", "reused"]
    source.write_text("two")
    assert project.run(call).out == "two"
