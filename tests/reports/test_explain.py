import json
import subprocess
import sys
import sysconfig

import pytest

from harness import need


def changes(found):
    return {(each["kind"], each["name"], each["change"]) for each in found["differences"]}


def install(project, name):
    (project.root / f".venv/lib/python3.11/site-packages/{name}.dist-info").mkdir(parents=True)
    (project.root / ".venv/pyvenv.cfg").touch()


def test_it_foretells_each_call_and_names_what_differs(project, report, interface):
    call = project.task(interface, reuse=True)
    project.write("old.txt", "old")
    install(project, "tool-1.0")
    project.run(call, env={"MODE": "secret-one"})
    project.env["MODE"] = "secret-one"
    found = report("explain", "check")
    assert (found["action"], found["differences"]) == ("reuse", [])
    assert (found["last"]["verdict"], found["last"]["stored"]) == ("passed", True)

    project.write("input.txt", "two")
    (project.root / "old.txt").rename(project.root / "new.txt")
    next(project.root.glob(".venv/**/tool-1.0.dist-info")).rmdir()
    install(project, "tool-2.0")
    found = report("explain", "check", env={"MODE": "secret-two"})
    [package] = [each for each in found["differences"] if each["kind"] == "toolchain"]
    assert package["name"].startswith("tool") and (package["was"], package["now"]) == ("1.0", "2.0")
    assert changes(found) - {("toolchain", package["name"], "changed")} == {
        ("file", "input.txt", "changed"),
        ("file", "new.txt", "added"),
        ("file", "old.txt", "removed"),
        ("variable", "MODE", "changed"),
    }
    assert found["action"] == "run" and "secret" not in json.dumps(found)
    assert project.executions == 1


def test_an_older_result_is_found_and_its_age_in_the_store_is_left_alone(project, report):
    call = project.task("make", reuse=True)
    for text in ("one", "two"):
        project.write("input.txt", text)
        project.run(call)
    project.write("input.txt", "one")
    before = {path: path.stat().st_mtime_ns for path in project.cache.glob("store/*/*")}
    found = report("explain", "check")
    assert (found["action"], changes(found)) == ("reuse", {("file", "input.txt", "changed")})
    assert before == {path: path.stat().st_mtime_ns for path in project.cache.glob("store/*/*")}
    assert project.run(call).how == "reused"


@pytest.mark.parametrize("interface", ["function", "make", "command"])
def test_a_first_flight_is_joined_and_after_an_edit_waited_for(project, report, interface):
    project.hold()
    project.start(project.task(interface)).says("read one")
    assert report("explain", "check")["action"] == "join"
    project.write("input.txt", "two")
    found = report("explain", "check")
    assert found["action"] == "wait"
    assert "task check, held by check" in found["reason"]
    assert "input.txt changed" in found["reason"]


def test_a_configured_task_needs_no_flight_and_its_key_command_is_not_run(project, report):
    asked = project.controls / "asked"
    config = f"[tasks.lint]\ncommand = ['true']\nreuse = true\nkey = 'echo >> {asked}'\n"
    project.write("single-flight.toml", config)
    found = report("explain", "lint")
    assert (found["action"], found["reason"], found["last"]) == ("run", "no earlier result", None)
    assert not asked.exists()
    project.run(["single-flight", "run", "lint"])
    asked.unlink()
    found = report("explain", "lint")
    assert (found["action"], found["assumed"]) == ("reuse", ["its key option"])
    assert changes(report("explain", "lint", "--", "-v")) == {("call", "argument -v", "added")}
    assert not asked.exists()


def test_what_a_makefile_exports_is_no_difference(project, report):
    call = project.task("make", reuse=True)
    makefile = project.root / "Makefile"
    exports = "export FLAVOUR := hush-hush\nexport PATH := $(CURDIR)/bin:$(PATH)\n"
    makefile.write_text(exports + makefile.read_text())
    project.write("bin/tool", "#!/bin/sh\n").chmod(0o755)
    project.run([*call, "LEVEL=3"])
    found = report("explain", "check")
    assert (found["action"], found["differences"]) == ("reuse", [])
    assert "FLAVOUR" in " ".join(found["assumed"])


def test_a_function_of_another_interpreter(project, report):
    venv = project.folder / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    [packages] = venv.glob("lib/*/site-packages")
    ours = sysconfig.get_path("purelib")
    (packages / "ours.pth").write_text(f"import site; site.addsitedir({ours!r})")
    (packages / "tool-1.0.dist-info").mkdir()
    project.task("function", reuse=True)
    assert project.run([venv / "bin/python", "check.py"]).status == 0
    assert report("explain", "check")["action"] == "reuse"
    (packages / "tool-1.0.dist-info").rename(packages / "tool-1.1.dist-info")
    [package] = report("explain", "check")["differences"]
    assert (package["was"], package["now"]) == ("1.0", "1.1")


def test_no_argument_or_value_is_recorded_but_a_named_file_is_watched(project, report):
    outside = project.folder / "settings.ini"
    outside.write_text("one")
    call = project.task("command", ["true", "--token=hush-hush", outside], reuse=True)
    project.run([*call[:2], "--key=echo hush-hush", *call[2:]], env={"TOKEN": "hush-hush"})
    kept = [*project.cache.rglob("*"), *project.root.glob(".single-flight/**/*")]
    assert not [path for path in kept if path.is_file() and b"hush" in path.read_bytes()]
    assert report("explain", "check", env={"TOKEN": "hush-hush"})["action"] == "reuse"
    outside.write_text("two")
    found = report("explain", "check", env={"TOKEN": "hush-hush"})
    assert changes(found) == {("toolchain", str(outside), "changed")}


def test_outputs_that_cannot_be_restored_mean_a_run(project, report):
    project.run(project.task("command", ["sh", "-c", "echo built > out.bin"], outputs="out.bin"))
    (project.root / "out.bin").unlink()
    assert report("explain", "check")["action"] == "reuse"
    assert not (project.root / "out.bin").exists()
    project.write("out.bin", "the user's own")
    assert "out.bin is not as a flight left it" in report("explain", "check")["reason"]


@pytest.mark.parametrize(
    ("options", "reason"),
    [({}, "reuse is off"), ({"join": False}, "join is off"), ({"reuse": True}, "failed last time")],
)
def test_other_reasons_to_run(project, options, reason):
    project.write("input.txt", "broken")
    project.run(project.task("command", **options))
    said = project.run(["single-flight", "explain", "check"]).out
    assert said.startswith("A call of check would run: ") and reason in said
    assert ("Nothing differs" in said) == options.get("join", True)


def test_a_node_package_that_was_upgraded(project, report):
    def install(version):
        package = {"name": "left-pad", "version": version}
        project.write("node_modules/left-pad/package.json", json.dumps(package))

    project.write("package.json", "{}")
    install("1.0.0")
    project.run(project.task("command", reuse=True))
    assert report("explain", "check")["action"] == "reuse"
    install("1.1.0")
    found = [(d["name"], d["was"], d["now"]) for d in report("explain", "check")["differences"]]
    assert ("left-pad", "1.0.0", "1.1.0") in found


@pytest.mark.parametrize("inside", [True, False])
def test_a_package_script(project, report, inside):
    run = ["single-flight", "run", "--reuse", "--inputs=input.txt", "--"]
    script = " ".join([*run, "true"] if inside else ["true"])
    project.write("package.json", json.dumps({"scripts": {"lint": script}}))
    project.env["npm_config_update_notifier"] = "false"
    assert project.run([*([] if inside else run), need("npm"), "run", "lint"]).how == "running"
    found = report("explain", "lint")
    assert (found["action"], found["differences"]) == ("reuse", [])
    assert changes(report("explain", "lint", env={"MODE": "1"})) == {("variable", "MODE", "added")}


def test_a_target_in_a_folder_is_known_there_by_its_own_name(project, report):
    project.include()
    rule = "include ../single-flight.mk\n.PHONY: lint\n$(call single_flight,lint,--reuse):\n\t@:\n"
    web = project.write("web/Makefile", rule).parent
    project.run(["make", "lint"], cwd=web)
    assert report("explain", "lint", cwd=web)["task"] == "web:lint"
    assert report("explain", "web:lint")["action"] == "reuse"
