"""A result serves a clone on another machine: at another path, home, user and virtualenv."""

import os
import venv

import pytest

from harness import BIN

SHOW = "import os, sys, tiny; print(open('input.txt').read(), os.getcwd(), tiny.__file__)"


class Machine:
    def __init__(self, project, name, venv_folder):
        self.project, top = project, project.folder / name
        self.home, self.root = top / f"home-{name}", top / f"home-{name}/work/{name}-clone"
        self.venv = top / venv_folder
        self.root.parent.mkdir(parents=True)
        project.git("clone", "-q", project.root, self.root)
        venv.create(self.venv, symlinks=True)
        self.package = next(self.venv.glob("lib/*/site-packages")) / "tiny.py"
        self.package.write_text("")
        (self.package.parent / "tiny-1.0.dist-info").mkdir()
        self.env = {
            **dict.fromkeys(("USER", "LOGNAME", "HOSTNAME"), name),
            "HOME": str(self.home),
            "VIRTUAL_ENV": str(self.venv),
            "PATH": os.pathsep.join([f"{self.venv}/bin", str(BIN), "/usr/bin", "/bin"]),
            "SINGLE_FLIGHT_HOME": str(top / "state"),
            "SINGLE_FLIGHT_STORE": (project.folder / "store").as_uri(),
            "SINGLE_FLIGHT_STORE_WRITE": "1",
        }

    def run(self, argv, **env):
        return self.project.run(argv, cwd=self.root, env=self.env | env)


def machines(project, learn):
    project.env["SINGLE_FLIGHT_LEARN"] = learn
    (project.folder / "store").mkdir()
    project.commit()
    return Machine(project, "one", "env"), Machine(project, "two", "tools/other")


@pytest.mark.parametrize(
    ("interface", "learn"),
    [
        ("command", "0"),
        ("command", "1"),
        ("make", "1"),
        ("invoke", "1"),
        ("nox", "1"),
        ("function", "0"),
    ],
)
def test_another_machine_reuses_with_its_own_paths(project, interface, learn):
    check = project.task(interface, ["python", "-c", SHOW], reuse=True)
    one, two = machines(project, learn)
    assert one.run(check).status == 0
    reuse = two.run(check)
    assert reuse.how == "reused", reuse
    assert f"one {two.root} {two.package}\n" in reuse.out


@pytest.mark.parametrize("learn", ["0", "1"])
def test_another_program_on_path_is_a_miss_and_explain_shows_it(project, learn):
    project.write(
        "single-flight.toml", '[tasks.check]\ncommand = "env cat input.txt; ls"\nreuse = true'
    )
    one, two = machines(project, learn)
    check, identity = ["single-flight", "run", "check"], ["single-flight", "explain", "check"]
    assert one.run(check).status == 0
    parts = [
        each.run([*identity, "--identity"], TZ=tz).out for each, tz in ((one, "A"), (two, "B"))
    ]
    differing = {*parts[0].splitlines()} - {*parts[1].splitlines()}
    assert {line.partition(":")[0] for line in differing} == {"identity", "variable TZ"}
    extra = two.home / "bin"
    extra.mkdir()
    (extra / "cat").write_text("#!/bin/sh\necho other\n")
    (extra / "cat").chmod(0o755)
    assert "other" in two.run(check, PATH=f"{extra}:{two.env['PATH']}").out
