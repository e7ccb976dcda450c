"""Restoring touches only what we recorded, and our state holds no secret."""

import contextlib
import shutil
import sys
import zipfile

import pytest

BUILD = """
    name=$(cat input.txt); mkdir -p dist/$name dist/empty
    echo $name >dist/$name/page; echo $name >dist/main; chmod 750 dist/main
    ln -sf $name/page dist/latest
"""


def tree(folder):
    """Each path with its mode, and its content or its link's text."""
    return {
        str(path.relative_to(folder)): (
            path.lstat().st_mode,
            str(path.readlink()) if path.is_symlink() else path.is_file() and path.read_bytes(),
        )
        for path in folder.rglob("*")
    }


@pytest.fixture
def build(project):
    return project.task("command", ["sh", "-ec", BUILD], outputs=["dist"])


@pytest.fixture
def dist(project):
    return project.root / "dist"


@pytest.mark.parametrize(
    ("damage", "how"),
    [
        ("rm -r dist", "reused"),
        ("rm dist/one/page", "reused"),
        ("rm dist/latest; rmdir dist/empty", "running"),
        ("echo two >dist/main", "running"),
        ("chmod 600 dist/main", "running"),
        ("ln -sf elsewhere dist/latest", "running"),
    ],
)
def test_a_deleted_output_is_restored_and_a_spoiled_one_reruns(project, build, dist, damage, how):
    project.run(build)
    built = tree(dist)
    project.run(["sh", "-c", damage])
    assert project.run(build).how == how
    assert tree(dist) == built


def test_a_reuse_replaces_another_flights_version_of_its_file(project, dist):
    build = project.task(
        "command", ["sh", "-c", "mkdir -p dist; cp input.txt dist"], outputs=["dist"]
    )
    hows = []
    for source in ("one", "two", "one"):
        project.write("input.txt", source)
        hows.append(project.run(build).how)
    assert (hows[2], (dist / "input.txt").read_text()) == ("reused", "one")
    (dist / "input.txt").unlink()
    assert project.run(build).how == "reused"


@pytest.mark.parametrize(
    ("first", "hows", "left"),
    [
        ("", ["running"] * 3 + ["reused"] * 2, ["cjs", "esm"]),
        ("rm -rf dist;", ["running"] * 5, ["esm"]),
    ],
    ids=["adds", "empties"],
)
def test_builds_that_share_a_folder_leave_what_plain_runs_would(project, dist, first, hows, left):
    def build(kind):
        command = ["sh", "-c", f"{first} mkdir -p dist/$0; echo $0 >dist/$0/main", kind]
        return project.run(project.task("command", command, outputs=["dist"])).how

    assert [build(kind) for kind in ("esm", "cjs", "esm", "cjs", "esm")] == hows
    assert sorted(path.parent.name for path in dist.glob("*/main")) == left
    shutil.rmtree(dist)
    build("cjs")
    assert [path.name for path in dist.iterdir()] == ["cjs"]


@pytest.mark.parametrize("then", ["kept", "edited", "deleted"])
def test_a_file_that_the_user_writes_in_flight_stays_as_they_leave_it(project, dist, then):
    command = ["sh", "-ec", '"$@"; mkdir -p dist; cp input.txt dist', "sh", *project.job()]
    build = project.task("command", command, outputs=["dist"])
    project.run(build)
    project.write("input.txt", "two")
    project.hold()
    caller = project.start(build).says("read two")
    notes = project.write("dist/notes", "kept")
    project.release()
    caller.finish()
    if then == "kept":
        project.write("input.txt", "one")
    elif then == "edited":
        notes.write_text(then)
    else:
        notes.unlink()
    assert project.run(build).how == "running"
    assert (notes.read_text() if notes.exists() else "deleted") == then


def test_globs_restore_all_that_they_name_and_nothing_that_they_leave_out(project, dist):
    wanted = ["a.js", "node_modules/x/i.js", "app/[id]/p.tsx", "app/[...slug]/(g)/p.tsx"]
    script = 'for f; do mkdir -p "$(dirname "dist/$f")"; echo built >"dist/$f"; done'
    outputs = ["dist/**/*.js", "dist/*/[id]/*.tsx", "dist/*/[...slug]/(g)/*", "!dist/cache/**"]
    command = ["sh", "-c", script, "sh", *wanted, "cache/b.js"]
    build = project.task("command", command, outputs=outputs, exclude=["dist"])
    project.run(build)
    shutil.rmtree(dist)
    assert project.run(build).how == "reused"
    assert {path for path, (_, content) in tree(dist).items() if content} == set(wanted)


def test_a_file_that_outputs_leave_out_is_an_input(project):
    project.write("gen/by-hand.txt", "one")
    command = ["sh", "-c", "cp gen/by-hand.txt gen/made"]
    build = project.task("command", command, outputs=["gen", "!gen/*.txt"])
    assert [project.run(build).how for _ in range(2)] == ["running", "reused"]
    project.write("gen/by-hand.txt", "two")
    assert "gen/by-hand.txt changed" in project.run(build).err


def test_nothing_is_restored_behind_an_incremental_builds_back(project):
    command = ["sh", "-c", "cp input.txt out; cp input.txt app.tsbuildinfo"]
    build = project.task("command", command, inputs=["input.txt"], outputs=["out"])
    for source in ("one", "two", "one"):
        project.write("input.txt", source)
        project.run(build)
    assert (project.root / "app.tsbuildinfo").read_text() == "one"


@pytest.mark.parametrize("more", ["", "chmod -R u+w dist"], ids=["plain", "chmod -R"])
@pytest.mark.parametrize("path", ["dist/notes", "dist/two/notes"])
def test_a_users_own_file_in_dist_is_never_removed(project, path, more):
    build = project.task("command", ["sh", "-ec", BUILD + more], outputs=["dist"])
    project.run(build)
    notes = project.write(path, "mine")
    for source in ("two", "one", "two"):
        project.write("input.txt", source)
        assert project.run(build).status == 0
        assert (project.root / "dist/main").read_text() == f"{source}\n"
        assert notes.read_text() == "mine"


@pytest.mark.parametrize("outputs", ["dist", "dist/**/page"])
def test_a_restore_never_writes_through_a_link(project, dist, outputs):
    script = "test -L dist/sub || { mkdir -p dist/sub; echo built >dist/sub/page; }"
    build = project.task("command", ["sh", "-c", script], outputs=[outputs], exclude=["dist"])
    project.run(build)
    shutil.rmtree(dist / "sub")
    precious = project.write("../elsewhere/page", "mine")
    (dist / "sub").symlink_to(precious.parent)
    assert project.run(build).how == "running"
    assert precious.read_text() == "mine"


def test_a_restore_waits_for_the_tasks_locks(project, dist):
    build = project.task("command", ["sh", "-ec", BUILD], outputs=["dist"], lock=["worktree:d"])
    project.run(build)
    shutil.rmtree(dist)
    project.hold()
    project.start(project.task("command", name="other", lock=["worktree:d"])).says("read one")
    restorer = project.start(build).says("waiting")
    assert not dist.exists()
    project.release()
    assert restorer.finish().how == "reused"
    assert (dist / "main").exists()


@pytest.mark.parametrize("content", ["built", "$PWD"])
def test_outputs_go_to_an_equal_worktree_unless_they_hold_their_path(project, content):
    build = project.task("command", ["sh", "-c", f"echo {content} >out"], outputs=["out"])
    other = project.worktree("other")
    project.run(build)
    assert project.run(build, cwd=other).how == ("reused" if content == "built" else "running")
    assert (other / "out").read_text() == content.replace("$PWD", str(other)) + "\n"
    assert project.run(build).how == "reused"


def test_an_equal_worktree_that_joins_a_build_gets_its_outputs(project, dist):
    command = ["sh", "-ec", f'"$@"; {BUILD}', "sh", *project.job()]
    build, other = project.task("command", command, outputs=["dist"]), project.worktree("other")
    project.hold()
    project.start(build).says("read one")
    second = project.start(build, cwd=other).says("joined")
    project.release()
    assert (second.finish().status, second.out) == (0, "read one\ndone\n")
    assert tree(other / "dist") == tree(dist)
    assert project.executions == 1


def test_a_make_file_target_is_its_own_output(project):
    project.include()
    rule = "$(call single_flight,out.txt,--reuse): input.txt\n\tcp input.txt $@\n"
    project.write("Makefile", f"include single-flight.mk\n{rule}")
    seen = []
    for source in ("one", "two", "one"):
        project.write("input.txt", source)
        seen.append((project.run(["make", "out.txt"]).how, (project.root / "out.txt").read_text()))
    assert seen == [("running", "one"), ("running", "two"), ("reused", "one")]


def test_a_real_wheel_build(project, dist):
    backend = '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
    command = [sys.executable, "-m", "build", "--wheel", "--no-isolation"]
    call = project.task("command", command, outputs=["dist"])

    def build(version, source):
        project.write("pyproject.toml", f'{backend}[project]\nname = "demo"\nversion = "{version}"')
        project.write("demo.py", source)
        caller = project.run(call)
        assert caller.status == 0, caller
        with zipfile.ZipFile(dist / f"demo-{version}-py2.py3-none-any.whl") as wheel:
            assert wheel.read("demo.py").decode() == source
        return caller.how

    assert build(1, "A = 1") == "running"
    first = tree(dist)
    shutil.rmtree(dist)
    assert (build(1, "A = 1"), tree(dist)) == ("reused", first)
    assert build(2, "A = 2") == "running"
    assert (build(1, "A = 1"), len(tree(dist))) == ("running", 2)
    (dist / next(iter(first))).write_text("spoiled")
    assert build(1, "A = 1") == "running"


def test_a_secret_in_the_environment_is_nowhere_in_our_state(project, interface):
    secret = "hunter2-0123456789"
    call = project.task(interface, reuse_failures=True, key="echo $API_KEY", lock=["db"])
    env = {"API_KEY": secret, "DATABASE_URL": f"postgres://me:{secret}@db/app"}

    def check():
        folders = (project.cache, project.root / ".single-flight")
        paths = [path for folder in folders for path in (folder, *folder.rglob("*"))]
        assert len(paths) > 10
        for path in paths:
            assert secret not in path.name
            with contextlib.suppress(FileNotFoundError):  # A keeper is at work.
                assert path.name == ".gitignore" or not path.stat().st_mode & 0o077, path
                assert path.is_dir() or secret.encode() not in path.read_bytes(), path

    project.hold()
    leader = project.start(call, env=env).says("read one")
    check()
    project.release()
    leader.finish()
    project.write("input.txt", "broken")
    assert secret not in project.run(call, env=env | {"API_KEY": f"{secret}x"}).err
    check()
